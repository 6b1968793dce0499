"""The evidence paper's views of a model: match types, their probabilities, recall by length."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, pstdev

from icdesk.engine.charts.evaluate.cases import JudgedCase, count_cell
from icdesk.engine.charts.evaluate.matching import Match, size
from icdesk.engine.charts.evaluate.report import Cell, ReportRow, ReportTable, ratio

_TOUCHING = (Match.EXACT, Match.PROXIMATE, Match.PARTIAL)
_BINS = 5


def match_table(judged: Sequence[JudgedCase]) -> ReportTable:
    gold = [one for one in judged if one.match]
    scopes = (gold, [one for one in gold if one.predicted])
    groups = {**{match.value: (match,) for match in Match}, "touching gold": _TOUCHING}
    rows = []
    for label, matches in groups.items():
        cells: list[Cell] = []
        for scope in scopes:
            found = count_cell(one for one in scope if one.match in matches)
            cells += [found, Cell(ratio(len(found.cases), len(scope)), found.cases)]
        rows.append(ReportRow(label, cells))
    columns = ("all gold", "share", "predicted", "share of predicted")
    remark = "A gold code that the set lacks is empty. Touching is exact, proximate or partial."
    return ReportTable("matches", "Match types", columns, rows, "share", remark)


def probability_table(judged: Sequence[JudgedCase]) -> ReportTable | None:
    """The paper's Table 2. None if the set has no probabilities."""
    groups: dict[str, list[tuple[JudgedCase, float]]] = {m: [] for m in (*Match, "false positive")}
    for one in judged:
        kind = "false positive" if one.false_positive else one.match
        if kind and (code := one.tested.annotation) and code.confidence is not None:
            groups[kind].append((one, code.confidence))
    if not any(groups.values()):
        return None
    rows = []
    for label, group in groups.items():
        codes, values = count_cell(one for one, _ in group), [value for _, value in group]
        mean = Cell(fmean(values) if values else None, codes.cases)
        deviation = Cell(pstdev(values) if values else None, codes.cases)
        rows.append(ReportRow(str(label), [codes, mean, deviation]))
    title = "Code probability by match type"
    return ReportTable("probability", title, ("codes", "mean", "deviation"), rows, "mean")


def length_tables(judged: Sequence[JudgedCase]) -> list[ReportTable]:
    """The paper's RQ4, over gold codes with evidence."""
    gold = [one for one in judged if one.match]
    with_text = [one for one in gold if one.has_text]
    measured, unit = (with_text, "words") if with_text else (gold, "characters")
    by_gold = _recall_rows(measured, [size(one.gold_ranges) for one in measured])
    by_tested = _recall_rows(measured, [size(one.tested_ranges) for one in measured])
    columns = ("gold", "found", "recall")
    remark = "This tells something only if the set keeps evidence for codes under the threshold."
    return [
        ReportTable(
            "gold_length", f"Recall by {unit} of gold evidence", columns, by_gold, "recall"
        ),
        ReportTable(
            "set_length", f"Recall by {unit} of set evidence", columns, by_tested, "recall", remark
        ),
    ]


def _recall_rows(judged: Sequence[JudgedCase], lengths: Sequence[int]) -> list[ReportRow]:
    """In quantile bins, fewer where lengths tie, and with no evidence apart."""
    ordered = sorted(filter(None, lengths)) or [0]
    edges = sorted({0, *(ordered[(len(ordered) * n - 1) // _BINS] for n in range(1, _BINS + 1))})
    bins = defaultdict(list)
    for one, length in zip(judged, lengths, strict=True):
        bins[bisect_left(edges, length)].append(one)
    rows = []
    for index, group in sorted(bins.items()):
        least = edges[index - 1] + 1 if index else 0
        most = edges[index]
        gold, found = count_cell(group), count_cell(one for one in group if one.predicted)
        recall = Cell(len(found.cases) / len(group), gold.cases)
        rows.append(
            ReportRow(f"{least}-{most}" if least < most else str(most), [gold, found, recall])
        )
    return rows
