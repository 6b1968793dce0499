"""The General Equivalence Mappings of CMS: `source target flags`, undotted."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from icdesk.db.codesets.codes import System
from icdesk.db.crosswalks.rows import Map, Row
from icdesk.db.errors import IcdeskError
from icdesk.engine.crosswalks.formats.cells import is_no_map
from icdesk.engine.crosswalks.formats.links import Link, Listing, MapFile, cluster
from icdesk.engine.crosswalks.formats.table_writer import targets_in
from icdesk.engine.files.output import text_output

_GAP = r'[\s,;|"]'
_LINE = re.compile(
    rf"{_GAP}*([\w.:-]+[+†*]?){_GAP}+([\w.:&-]+[+†*]?){_GAP}+([01])([01])([01])(\d)(\d){_GAP}*"
)
_HEAD = 10
_NINE = (System.ICD9CM, System.ICD9PCS)
# By the target's system. CMS leaves the no-map flag off beside NoI9.
_NO_MAP = {System.ICD10PCS: ("NoPCS", "11000"), System.ICD9PCS: ("NoI9", "10000")}


def write(path: Path, map_: Map, rows: Iterable[Row]) -> None:
    """In the order, the column widths and the line ends of the published files."""
    by_source = sorted(
        (_undotted(row.source.value, map_.source.system), "".join(_lines(map_, row)))
        for row in rows
    )
    with text_output(path) as file:
        file.writelines(lines for _, lines in by_source)


def _undotted(code: str, system: System) -> str:
    if system is System.OTHER:
        return code
    stem, mark, extensions = code.partition("&")
    return stem.replace(".", "") + mark + extensions


def _lines(map_: Map, row: Row) -> Iterator[str]:
    systems = (map_.source.system, map_.target.system)
    source_width, target_width = (5 if system in _NINE else 7 for system in systems)
    source = _undotted(row.source.value, systems[0]).ljust(source_width)
    targets = [
        (
            _undotted(t.code + t.extension, systems[1]),
            f"{t.approximate:d}0{bool(t.scenario):d}{t.scenario}{t.choice_list}",
        )
        for t in targets_in(row)
    ]
    for target, flags in targets or [_NO_MAP.get(systems[1], ("NoDx", "11000"))]:
        line = f"{source} {target.ljust(target_width)} {flags}\r\n"
        found = _LINE.fullmatch(line)
        if not found or found.groups()[:2] != (source.rstrip(), target):
            raise IcdeskError(
                f"A GEM cannot hold {row.source.value}: it takes no code with a space or an odd "
                "sign, and at most 9 scenarios and 9 choice lists. Export csv."
            )
        yield line


def read(file: MapFile) -> Listing | None:
    text = file.contents
    if not isinstance(text, str):
        return None
    lines = [(n, line) for n, line in enumerate(text.splitlines(), 1) if line.strip(" \t,;|")]
    # Under a header, three cells of this shape are a table. Spaces alone separate no table.
    is_spaced = any(_LINE.fullmatch(x) and not re.search("[\t,;|]", x) for _, x in lines[:_HEAD])
    if not lines or not (is_spaced or _LINE.fullmatch(lines[0][1])):
        return None
    links = [_link(f"{file.member.name}, line {n}", line, file.target) for n, line in lines]
    return Listing("GEM", links, unsaid=frozenset(["relation"]))


def _link(place: str, line: str, system: System) -> Link:
    found = _LINE.fullmatch(line)
    if found is None:
        raise IcdeskError(
            f"{place} is not a source, a target and five flags. "
            "Mend or delete the line or, if the file is cut short, get it again."
        )
    source, code, *flags = found.groups()
    approximate, no_map, combination, scenario, choice_list = map(int, flags)
    if not bool(combination) == bool(scenario) == bool(choice_list):
        raise IcdeskError(
            f"{place}: the combination flag, the scenario and the choice list must be "
            "all zero or none zero. Mend the flags."
        )
    (stem,) = cluster(code, system)
    target = replace(
        stem, approximate=bool(approximate), scenario=scenario, choice_list=choice_list
    )
    return Link(place, source, () if no_map or is_no_map(code) else (target,))
