"""The CSV of OHDSI's Usagi, as it saves it or exports it for review."""

from collections import Counter, defaultdict
from dataclasses import replace

from icdesk.db.errors import IcdeskError
from icdesk.engine.codesets.systems import profile
from icdesk.engine.crosswalks.formats.map_file import MapFile
from icdesk.engine.crosswalks.formats.parsed_map import ParsedMap, TableLayout
from icdesk.engine.crosswalks.formats.remarks import Remark
from icdesk.engine.crosswalks.formats.system_names import parse_rows_of_given_systems
from icdesk.engine.crosswalks.formats.table_rows import is_rejected, pair_in
from icdesk.engine.files.cell_artifacts import filled, is_rounded, whole
from icdesk.engine.files.column_words import header_key
from icdesk.engine.files.tables import NoHeaderError, TableRow

_COLUMNS = {
    "source": ["sourceCode"],
    "source_title": ["sourceName"],
    "concept": ["conceptId", "targetConceptId"],
    "target": ["targetConceptCode", "conceptCode", "ADD_INFO:conceptCode", "targetCode"],
    "score": ["matchScore"],
    "status": ["mappingStatus"],
    "relation": ["equivalence"],
    "decided_by": ["statusSetBy"],
    "decided_at": ["statusSetOn"],
    "type": ["mappingType"],
    "comment": ["comment"],
    "vocabulary": ["targetVocabularyId", "vocabularyId"],
}
_DESCRIPTIVE_COLUMNS = (
    "matchScore",
    "sourceFrequency", "sourceAutoAssignedConceptIds", "conceptName", "domainId", "createdBy",
    "createdOn", "assignedReviewer", "targetConceptName", "targetDomainId", "targetChildCount",
    "targetStandardConcept", "targetParentCount", "targetConceptClassId", "targetValidStartDate",
    "targetValidEndDate", "targetInvalidReason",
)  # fmt: skip
_NOT_CODES = ("value", "unit", "operator", "type", "number")
_AMBIGUOUS = ("wider", "narrower")
# In OMOP, ICD10 is WHO's edition and no other.
_VOCABULARIES = {"ICD10": "http://hl7.org/fhir/sid/icd-10"}


def read(file: MapFile) -> ParsedMap | None:
    try:
        table = file.table(_COLUMNS, ("source", "concept"))
    except NoHeaderError:
        return None
    if not table.roles & {"score", "status"}:
        return None
    by_source, left_out, ambiguous = defaultdict(list), Counter[str](), []
    for row in table.rows:
        if header_key(row["type"]).endswith(_NOT_CODES):
            left_out["the target is a value or a unit"] += 1
            continue
        row = _in_standard_columns(row, file, "target" in table.roles)
        if header_key(row["relation"]) in _AMBIGUOUS:
            ambiguous.append(pair_in(row))
            row = row.with_cells(relation="")
        by_source[row["source"], row["target_system"]].append(row)
    rows = [row for rows in by_source.values() for row in _as_one_combination(rows)]
    parsed = parse_rows_of_given_systems("Usagi", rows, file)
    parsed.left_out.update(left_out)
    heading = "WIDER and NARROWER, read as unspecified since Usagi's users mean them either way"
    return replace(
        parsed,
        missing_columns=frozenset(["relation", "approximate"]) - table.roles,
        remarks=parsed.remarks + Remark.of(heading, ambiguous),
        layout=TableLayout(table, _DESCRIPTIVE_COLUMNS, unused=["score"]),
    )


def _in_standard_columns(row: TableRow, file: MapFile, has_codes: bool) -> TableRow:
    concept, time = whole(row["concept"]), whole(row["decided_at"])
    if concept == "0":
        target = "no map"
    elif has_codes:
        target = row["target"]
    elif not profile(file.target).is_local and concept.isdecimal():
        raise IcdeskError(
            f"{row.place}: the target is the OMOP concept id {concept[:20]}, which is no "
            f"{file.target.label} code. In Usagi, use File > Export for review, which adds the "
            "codes; or add them in a column named targetConceptCode."
        )
    else:
        target = concept
    remark = (
        f"Usagi: {row['status']}"
        if header_key(row["status"]) in ("ignored", "invalidtarget")
        else ""
    )
    # A concept id is unique across vocabularies, and a code is not.
    vocabulary = filled(row["vocabulary"]) if has_codes and concept != "0" else ""
    return row.with_cells(
        target=target,
        target_system=_VOCABULARIES.get(vocabulary, vocabulary),
        # A spreadsheet rounds Usagi's milliseconds to 1.7E+12, which is no longer a time.
        decided_at="" if time == "0" or is_rounded(time) else time,
        comment="; ".join(filter(None, [row["comment"], remark])),
    )


def _as_one_combination(rows: list[TableRow]) -> list[TableRow]:
    """OMOP writes a record for each of a source's targets, so all of them are required.

    The equivalence is then that of the whole, and of no part.
    """
    counting = [row for row in rows if not (row["withdrawn"] or is_rejected(row))]
    numbers = {t: str(n) for n, t in enumerate(dict.fromkeys(r["target"] for r in counting), 1)}
    if len(numbers) < 2:
        return rows
    return [
        row.with_cells(relation="", scenario="1", choice_list=numbers[row["target"]])
        if row["target"] in numbers
        else row
        for row in rows
    ]
