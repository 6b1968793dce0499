"""The General Equivalence Mappings of CMS: `source target flags`, undotted."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from icdesk.db.codesets.codes import System
from icdesk.db.crosswalks.clusters import Stem
from icdesk.db.crosswalks.entries import Target
from icdesk.db.crosswalks.rows import Map, Row
from icdesk.db.errors import IcdeskError
from icdesk.engine.codesets.systems import profile
from icdesk.engine.crosswalks.formats.map_file import MapFile
from icdesk.engine.crosswalks.formats.parsed_map import FileRow, ParsedMap
from icdesk.engine.crosswalks.formats.table_rows import is_no_map, targets_in_cell
from icdesk.engine.crosswalks.formats.writer import MapExport, Writer
from icdesk.engine.files.output import text_output

_GAP = r'[\s,;|"]'
_LINE = re.compile(
    rf"{_GAP}*([\w.:-]+[+†*]?){_GAP}+([\w.:&-]+[+†*]?){_GAP}+([01])([01])([01])(\d)(\d){_GAP}*"
)
_LINES_SAMPLED = 10


def write(path: Path, export: MapExport) -> None:
    """In the order, the column widths and the line ends of the published files."""
    map_ = export.map
    by_source = sorted(
        (_undotted(Stem(row.source.value), map_.source.system), "".join(_lines(map_, row)))
        for row in export.rows
    )
    with text_output(path) as file:
        file.writelines(lines for _, lines in by_source)


WRITER = Writer(
    write,
    cannot_hold="A GEM holds no titles, relations, statuses, signers or comments.",
    undecided_left_out="which a GEM cannot say (csv, xlsx and sssom can)",
    has_combinations=True,
)


def _undotted(stem: Stem, system: System) -> str:
    return str(stem if profile(system).is_local else stem.undotted())


def _flags(target: Target) -> str:
    """Approximate, no map, combination, scenario and choice list, a digit each."""
    return f"{target.approximate:d}0{bool(target.scenario):d}{target.scenario}{target.choice_list}"


def _lines(map_: Map, row: Row) -> Iterator[str]:
    source_system, target_system = map_.source.system, map_.target.system
    target_profile = profile(target_system)
    source_width, target_width = (
        profile(source_system).gem_code_width,
        target_profile.gem_code_width,
    )
    source = _undotted(Stem(row.source.value), source_system).ljust(source_width)
    targets = [(_undotted(target.stem, target_system), _flags(target)) for target in row.targets]
    no_map = (target_profile.gem_no_map_word, target_profile.gem_no_map_flags)
    for target, flags in targets or [no_map]:
        line = f"{source} {target.ljust(target_width)} {flags}\r\n"
        found = _LINE.fullmatch(line)
        if not found or found.groups()[:2] != (source.rstrip(), target):
            raise IcdeskError(
                f"A GEM cannot hold {row.source.value}: it takes no code with a space or an odd "
                "sign, and at most 9 scenarios and 9 choice lists. Export csv."
            )
        yield line


def read(file: MapFile) -> ParsedMap | None:
    text = file.contents
    if not isinstance(text, str):
        return None
    lines = [(n, line) for n, line in enumerate(text.splitlines(), 1) if line.strip(" \t,;|")]
    # Under a header, three cells of this shape are a table. Spaces alone separate no table.
    is_spaced = any(
        _LINE.fullmatch(x) and not re.search("[\t,;|]", x) for _, x in lines[:_LINES_SAMPLED]
    )
    if not lines or not (is_spaced or _LINE.fullmatch(lines[0][1])):
        return None
    links = [_link(f"{file.member.name}, line {n}", line, file.target) for n, line in lines]
    return ParsedMap("GEM", links, missing_columns=frozenset(["relation"]))


def _link(place: str, line: str, system: System) -> FileRow:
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
    (plain,) = targets_in_cell(code, system)
    target = replace(
        plain, approximate=bool(approximate), scenario=scenario, choice_list=choice_list
    )
    return FileRow(place, source, () if no_map or is_no_map(code) else (target,))
