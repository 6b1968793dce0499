"""SNOMED CT's map reference sets (RF2): simple, complex and extended."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from icdesk.db.crosswalks.rows import Status
from icdesk.engine.crosswalks.formats.map_file import MapFile
from icdesk.engine.crosswalks.formats.parsed_map import ParsedMap, TableLayout
from icdesk.engine.crosswalks.formats.system_names import parse_rows_of_given_systems
from icdesk.engine.crosswalks.formats.table_rows import count_in, unreadable
from icdesk.engine.files.column_words import header_key, truth
from icdesk.engine.files.tables import NoHeaderError, TableRow

_COLUMNS = {
    "source": ["referencedComponentId"],
    "target": ["mapTarget"],
    "member": ["id"],
    "effective_time": ["effectiveTime"],
    "active": ["active"],
    "refset": ["refsetId"],
    "group": ["mapGroup"],
    "priority": ["mapPriority"],
    "rule": ["mapRule"],
    "advice": ["mapAdvice"],
}
_DESCRIPTIVE_COLUMNS = ("moduleId", "correlationId", "mapCategoryId", "mapCategoryName", "mapBlock")
# The US edition has its own map and the international one in a single file.
_TARGETS = {
    "447562003": "http://hl7.org/fhir/sid/icd-10",
    "6011000124106": "ICD-10-CM",
    "447563008": "ICD-9-CM",
}
_OTHERWISE = "otherwisetrue"
_ALWAYS = ("", "true", _OTHERWISE)


def read(file: MapFile) -> ParsedMap | None:
    for role, header in file.named.items():
        if header and header_key(header) != header_key(_COLUMNS[role][0]):
            return None
    try:
        table = file.table(_COLUMNS)
    except NoHeaderError:
        return None
    if not table.roles & {"active", "group", "rule", "refset"}:
        return None
    current = _latest(table.rows)
    rows, by_source = [], defaultdict(list)
    for row in current:
        row = row.with_cells(target_system=_TARGETS.get(row["refset"], row["refset"]))
        if _is_active(row) and not row["withdrawn"]:
            by_source[row["refset"], row["source"]].append(row)
        else:
            rows.append(row.with_cells(withdrawn=row["withdrawn"] or "inactive"))
    left_out = Counter({"replaced by a later version": len(table.rows) - len(current)})
    for members in by_source.values():
        converted = list(_in_standard_columns(members))
        left_out["no target, beside a row that has one"] += len(members) - len(converted)
        rows += converted
    parsed = parse_rows_of_given_systems("SNOMED CT map", rows, file)
    parsed.left_out.update(left_out)
    missing_columns = ["relation", "approximate", *([] if "group" in table.roles else ["scenario"])]
    return replace(
        parsed,
        missing_columns=frozenset(missing_columns),
        layout=TableLayout(table, _DESCRIPTIVE_COLUMNS),
    )


def _latest(rows: Sequence[TableRow]) -> list[TableRow]:
    """A Full release holds every version of a row, under one id."""
    times: dict[str, str] = {}
    for row in rows:
        times[row["member"]] = max(times.get(row["member"], ""), row["effective_time"])
    return [r for r in rows if not r["member"] or r["effective_time"] == times[r["member"]]]


def _is_active(row: TableRow) -> bool:
    is_active = truth(row["active"] or "1")
    if is_active is None:
        raise unreadable(row, "active", "1 or 0")
    return is_active


def _in_standard_columns(members: Sequence[TableRow]) -> Iterator[TableRow]:
    """Each group gives one required code. What depends on a rule is for a person to judge."""
    members = sorted(members, key=lambda row: (count_in(row, "group"), count_in(row, "priority")))
    needs_judging = any(
        header_key(r["rule"]) not in _ALWAYS or r["target"].endswith("?") for r in members
    )
    comment = "; ".join(
        filter(None, (_remark(row, needs_judging=needs_judging) for row in members))
    )
    shared = {"status": Status.FLAGGED if needs_judging else Status.IMPORTED, "comment": comment}
    mapped = [row for row in members if row["target"]]
    if not mapped:
        yield members[0].with_cells(target="no map", **shared)
    groups = list(dict.fromkeys(count_in(row, "group") for row in mapped))
    for row in mapped:
        if len(groups) > 1:
            choice_list = groups.index(count_in(row, "group")) + 1
            row = row.with_cells(scenario="1", choice_list=str(choice_list))
        # S52.209? and T07.XXX? leave the seventh character to the coder.
        code = row["target"].rstrip("X?") if row["target"].endswith("?") else row["target"]
        yield row.with_cells(target=code, **shared)


def _remark(row: TableRow, *, needs_judging: bool) -> str:
    target, rule = row["target"] or "no map", header_key(row["rule"])
    advice = [part.strip() for part in row["advice"].split("|")]
    advice = [part for part in advice if part and not part.startswith("ALWAYS ")]
    if rule not in _ALWAYS:
        return f"{target} if {row['rule']}"
    if rule == _OTHERWISE and needs_judging:
        return f"otherwise {target}"
    if target.endswith("?"):
        advice.append("needs a seventh character")
    return f"{target}: {', '.join(advice)}" if advice else ""
