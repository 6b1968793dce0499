"""A set's evidence on its own, and beside another's on the same notes (the paper's RQ3)."""

from collections.abc import Mapping, Sequence

from icdesk.db.errors import IcdeskError
from icdesk.db.store import Store
from icdesk.engine.charts.evaluate import evidence_profile, loaded_sets
from icdesk.engine.charts.evaluate.loaded_sets import LoadedSet
from icdesk.engine.charts.evaluate.matching import characters, overlap, size
from icdesk.engine.charts.evaluate.report import Case, Cell, Report, ReportRow, ReportTable, counted
from icdesk.engine.charts.formats.titles import CodeTitles
from icdesk.engine.charts.notes.leakage import shared_notes


def analyze(
    store: Store,
    corpus: str,
    set_name: str,
    against: str | None = None,
    *,
    systems: Sequence[str] = (),
) -> Report:
    """`against` is the set whose evidence is expected to be the more complete."""
    whole = [loaded_sets.load_set(store, corpus, label) for label in (set_name, against) if label]
    if against and whole[0].source == whole[1].source:
        raise IcdeskError("--against names the same set as --set. Name another, or leave it out.")
    for loaded in whole:
        loaded_sets.chosen_systems([loaded], systems)
    chosen = loaded_sets.chosen_systems(whole, systems)
    sets = [loaded.in_systems(chosen) for loaded in whole]
    tables, warnings = [_totals(sets)], []
    if against:
        tables += _comparison_tables(sets, chosen)
        shared = shared_notes(sets[0].notes.values(), sets[1].notes.values())
        warnings.append(shared.warning(sets[0].label, sets[1].label))
    described, skipped = _description_tables(store, sets[0])
    return Report(
        " beside ".join(loaded.label for loaded in sets),
        [*tables, *described],
        [f"Code systems: {', '.join(chosen)}. Withheld codes count, and rejected ones do not."],
        [warning for warning in warnings if warning],
        skipped,
    )


def _totals(sets: Sequence[LoadedSet]) -> ReportTable:
    columns = [_total_cells(loaded) for loaded in sets]
    rows = [ReportRow(label, [column[label] for column in columns]) for label in columns[0]]
    remark = "A span is one piece of evidence. A code counts once in a chart."
    return ReportTable("totals", "Totals", [loaded.label for loaded in sets], rows, remark=remark)


def _total_cells(loaded: LoadedSet) -> dict[str, Cell]:
    cases = loaded_sets.cases_of([loaded])
    supported = [case for case in cases if case.sides[0].evidence]
    in_charts = len({(case.note.chart, case.label) for case in cases})
    return {
        "charts": Cell(len(loaded.charts), cases),
        "notes": Cell(len(loaded.notes), cases),
        "(note, code) pairs": counted(cases),
        "pairs without evidence": counted(case for case in cases if not case.sides[0].evidence),
        "distinct codes": Cell(len({case.label for case in cases}), cases),
        "spans": Cell(len(evidence_profile.pieces_of(cases)), supported),
        "codes a chart": Cell(in_charts / len(loaded.charts), cases),
    }


def _description_tables(store: Store, loaded: LoadedSet) -> tuple[list[ReportTable], list[str]]:
    """The tables that the set allows, and why each other one is missing."""
    pieces = evidence_profile.pieces_of(loaded_sets.cases_of([loaded]))
    if not pieces:
        return [], [f"Every description of evidence: {loaded.label} has codes, but no evidence."]
    tables, skipped = [evidence_profile.category_table(loaded.notes.values(), pieces)], []
    readable = [piece for piece in pieces if piece.case.note.text]
    if len(readable) < len(pieces):
        skipped.append(
            "Length in words, position, overlap with titles and diversity, for the "
            f"{len(pieces) - len(readable):,} spans on notes without text. "
            "Add it with `icdesk notes import`."
        )
    if readable:
        titles = _titles(store, loaded)
        positions = evidence_profile.by_commonest_category(readable)
        tables.append(
            evidence_profile.position_table("position", "Position in the note", positions)
        )
        tables += evidence_profile.title_tables(readable, titles)
        tables.append(evidence_profile.diversity_table(readable, titles))
        if untitled := len({piece.case.label for piece in readable} - titles.keys()):
            skipped.append(f"Overlap with titles, for {untitled:,} codes that no code set has.")
    return tables, skipped


def _titles(store: Store, loaded: LoadedSet) -> Mapping[str, str]:
    titles = CodeTitles(store, loaded.source)
    codes = {f"{code.system} {code.code}": code for code in loaded.codes.values()}
    return {label: title for label, code in codes.items() if (title := titles.of(code))}


def _comparison_tables(sets: Sequence[LoadedSet], systems: Sequence[str]) -> list[ReportTable]:
    common = loaded_sets.on_common_notes(sets, systems)
    cases = loaded_sets.cases_of(common)
    tables = [_overlap_table(sets, common[0], cases)]
    positions = {
        loaded.label: [
            piece for piece in evidence_profile.pieces_of(cases, side) if piece.case.note.text
        ]
        for side, loaded in enumerate(sets)
    }
    if all(positions.values()):
        title = "Position in the notes of both sets"
        tables.append(evidence_profile.position_table("shared_position", title, positions))
    return tables


def _overlap_table(
    sets: Sequence[LoadedSet], common: LoadedSet, cases: Sequence[Case]
) -> ReportTable:
    charts = sets[0].charts & sets[1].charts
    unshared_notes, unshared_cases = 0, []
    for loaded in sets:
        in_shared_charts = {name for name, note in loaded.notes.items() if note.chart in charts}
        unshared = loaded.on_notes(in_shared_charts - common.notes.keys())
        unshared_notes += len(unshared.notes)
        unshared_cases += loaded_sets.cases_of([unshared])
    both = [case for case in cases if all(side.annotation for side in case.sides)]
    supported = [case for case in both if case.sides[0].evidence]
    cells = {
        "charts in both": Cell(len(charts), [*cases, *unshared_cases]),
        "notes in both": Cell(len(common.notes), cases),
        "notes in only one": Cell(unshared_notes, unshared_cases),
        "pairs in both": counted(both),
        "pairs in only one": counted(c for c in cases if not all(s.annotation for s in c.sides)),
        "evidence is a subset": counted(c for c in supported if _spans(c, 0) <= _spans(c, 1)),
        "a strict subset": counted(c for c in supported if _spans(c, 0) < _spans(c, 1)),
        "lies inside": counted(filter(_lies_inside, supported)),
    }
    remark = (
        "Notes are those of the shared charts; pairs are (note, code) on the notes in both. "
        f"Subset: each span of {sets[0].label} is one of {sets[1].label}'s. "
        "Inside: its characters are."
    )
    rows = [ReportRow(label, [cell]) for label, cell in cells.items()]
    return ReportTable("overlap", "Sufficient against complete", ["count"], rows, "count", remark)


def _spans(case: Case, side: int) -> set[object]:
    return {piece.spans for piece in case.sides[side].evidence}


def _lies_inside(case: Case) -> bool:
    sufficient, complete = (characters(side.evidence) for side in case.sides)
    return overlap(sufficient, complete) == size(sufficient)
