"""Two sets' match types side by side (the paper's RQ6): against gold, or against each other."""

from collections.abc import Sequence

from icdesk.db.errors import IcdeskError
from icdesk.db.store import Store
from icdesk.engine.charts.evaluate import loaded_sets, scores
from icdesk.engine.charts.evaluate.cases import WINDOW, JudgedCase, count_cell, judge, units_remark
from icdesk.engine.charts.evaluate.matching import Match
from icdesk.engine.charts.evaluate.report import Cell, Report, ReportRow, ReportTable, ratio

Pair = tuple[JudgedCase, JudgedCase]


def compare(
    store: Store,
    corpus: str,
    set_name: str,
    against: str,
    gold: str | None = None,
    *,
    systems: Sequence[str] = (),
    window: int = WINDOW,
) -> Report:
    """Without gold, as for two coders, each set is judged by the other."""
    first, second = (loaded_sets.load_set(store, corpus, label) for label in (set_name, against))
    if first.source == second.source:
        raise IcdeskError("--against names the same set as --set. Name another.")
    both_use = [system for system in first.systems if system in second.systems]
    chosen = loaded_sets.chosen_systems([first], systems or both_use)
    whole = [first, second]
    if gold:
        whole.append(loaded_sets.load_set(store, corpus, gold).asserted())
    common = loaded_sets.on_common_notes(whole, chosen)
    cases = loaded_sets.cases_of(common)
    of_first = judge(cases, window)
    of_second = judge(cases, window, tested=1, gold=-1 if gold else 0)
    pairs = [(a, b) for a, b in zip(of_first, of_second, strict=True) if a.match and b.match]
    reference = f"against {whole[-1].label}" if gold else "each against the other"
    tables = [_code_table({first.label: of_first, second.label: of_second})]
    if pairs:
        remark = f"Rows: {first.label}. Columns: {second.label}."
        tables = [_matrix(pairs, remark), _agreement(pairs), *tables]
    return Report(
        f"{first.label} and {second.label}, {reference}",
        tables,
        [loaded_sets.scope_remark(whole, common[0], chosen), units_remark(of_first, window)],
        skipped=[] if pairs else ["Match types: no code has evidence to judge both sets by."],
    )


def _matrix(pairs: Sequence[Pair], remark: str) -> ReportTable:
    rows = []
    for row_type in Match:
        group = [pair for pair in pairs if pair[0].match is row_type]
        cells = [count_cell(a for a, b in group if b.match is column_type) for column_type in Match]
        rows.append(ReportRow(row_type.value, [*cells, count_cell(a for a, _ in group)]))
    columns = [*(match.value for match in Match), "all"]
    return ReportTable("matrix", "Match types of both sets", columns, rows, "all", remark)


def _agreement(pairs: Sequence[Pair]) -> ReportTable:
    every, same = (
        count_cell(a for a, _ in pairs),
        count_cell(a for a, b in pairs if a.match is b.match),
    )
    share = len(same.cases) / len(pairs)
    chance = sum(
        sum(a.match is match for a, _ in pairs) * sum(b.match is match for _, b in pairs)
        for match in Match
    ) / (len(pairs) ** 2)
    cells = {
        "cases": every,
        "same type": same,
        "different type": count_cell(a for a, b in pairs if a.match is not b.match),
        "share with the same type": Cell(share, same.cases),
        "Cohen's kappa": Cell(ratio(share - chance, 1 - chance), every.cases),
    }
    rows = [ReportRow(label, [cell]) for label, cell in cells.items()]
    return ReportTable("agreement", "Agreement on the match type", ["value"], rows)


def _code_table(by_set: dict[str, list[JudgedCase]]) -> ReportTable:
    rows = [
        ReportRow(
            label,
            [
                count_cell(one for one in judged if one.right),
                count_cell(one for one in judged if one.false_positive),
                count_cell(one for one in judged if one.missed),
                scores.code_table(judged).rows[0].cells[-1],
            ],
        )
        for label, judged in by_set.items()
    ]
    return ReportTable("codes", "Codes", ("right", "false positives", "missed", "f1"), rows, "f1")
