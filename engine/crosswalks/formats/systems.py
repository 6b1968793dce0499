"""The names that other formats give to code systems."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from urllib.parse import quote

from icdesk.db.codesets.codes import CodeSet, System
from icdesk.db.errors import IcdeskError
from icdesk.engine.crosswalks.formats.editions import Edition
from icdesk.engine.crosswalks.formats.map_file import MapFile
from icdesk.engine.crosswalks.formats.parsed_map import ParsedMap
from icdesk.engine.crosswalks.formats.remarks import Remark
from icdesk.engine.crosswalks.formats.table_rows import pair_in, parse_rows
from icdesk.engine.files.column_words import header_key
from icdesk.engine.files.tables import TableRow

NAMESPACE = "https://icdesk.invalid/"
"""For what only icdesk names. Both standards want a URL, and this one can never be anybody's."""

_URIS = {
    System.ICD9CM: "http://hl7.org/fhir/sid/icd-9-cm",
    System.ICD9PCS: "http://hl7.org/fhir/sid/icd-9-cm",
    System.ICD10CM: "http://hl7.org/fhir/sid/icd-10-cm",
    System.ICD10PCS: "http://www.cms.gov/Medicare/Coding/ICD10",
    System.ICD10AM: "http://hl7.org/fhir/sid/icd-10-am",
    System.ICD10: "http://hl7.org/fhir/sid/icd-10",
    System.ICD11: "http://id.who.int/icd/release/11/mms",
}
_GERMAN_URI = "http://fhir.de/CodeSystem/bfarm/icd-10-gm"
# The first that matches a name without its punctuation. The numbers end HL7's OIDs.
_NAMES = {
    System.OTHER: "icdeskinvalid",
    System.ICD9PCS: "icd9(pcs|proc)|1138836104$",
    System.ICD9CM: "icd9|1138836103$",
    System.ICD10CM: "icd10(cm|us)|113883690$",
    System.ICD10PCS: "icd10pcs|codingicd10|11388364$",
    System.ICD10AM: "icd10am",
    System.ICD10: "icd10|11388363$",
    System.ICD11: "icd(release)?11",
}


def uri_of(code_set: CodeSet, edition: Edition = Edition.STANDARD) -> str:
    if edition is Edition.GERMAN:
        return _GERMAN_URI
    if edition is Edition.STANDARD and code_set.system in _URIS:
        return _URIS[code_set.system]
    return f"{NAMESPACE}codes/{quote(code_set.name, safe='')}"


@lru_cache(maxsize=256)
def system_named(name: str, given: System) -> System:
    """The system behind a URI, a prefix or a label. A name that can mean the given one does."""
    if name == _URIS.get(given):
        return given
    bare = header_key(name)
    found = next((s for s, pattern in _NAMES.items() if re.search(pattern, bare)), System.OTHER)
    # "ICD-10" is also what people call their national modification.
    return given if re.fullmatch(r"icd\d+", bare) and given.startswith(bare) else found


def is_reversed(row: TableRow, file: MapFile) -> bool:
    """Whether the row's systems are those given, but the other way round."""

    def fits(source: System, target: System) -> bool:
        return (
            system_named(row["source_system"], source) is source
            and system_named(row["target_system"], target) is target
        )

    is_named = bool(row["source_system"] and row["target_system"])
    return is_named and fits(file.target, file.source) and not fits(file.source, file.target)


def parse_rows_of_given_systems(format: str, rows: Sequence[TableRow], file: MapFile) -> ParsedMap:
    """For a file that may hold several maps: the rows whose systems are nearest to those given."""
    kept = list(rows)
    found = []
    for side, given in (("source_system", file.source), ("target_system", file.target)):
        # A row without a target names no system, and goes with any.
        named = {row[side]: system_named(row[side], given) for row in kept if row[side]}
        systems = list(named.values()) or [given]
        best = next((s for s in (given, System.OTHER) if s in systems), systems[0])
        names = [name for name, system in named.items() if system is best]
        if best is System.OTHER and len(names) > 1:
            raise IcdeskError(
                f"{file.member.name} mixes the codes of {names[0][:60]!r} and {names[1][:60]!r}, "
                "and which are meant cannot be told. Keep only the rows of one."
            )
        kept = [row for row in kept if named.get(row[side], best) is best]
        found.append(best)
    parsed = parse_rows(format, kept, file)
    kept_ids = set(map(id, kept))
    backward = [pair_in(r) for r in rows if id(r) not in kept_ids and is_reversed(r, file)]
    parsed.left_out["in the other direction"] += len(backward)
    parsed.left_out["between other systems"] += len(rows) - len(kept) - len(backward)
    remarks = parsed.remarks + Remark.of("Rows in the other direction, not imported", backward)
    return replace(parsed, systems=((found[0], found[1]),), remarks=remarks)
