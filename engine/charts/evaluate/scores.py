"""Precision, recall and F1 of codes, and of the spans, tokens and characters of their evidence."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from icdesk.db.charts.annotations import Span
from icdesk.engine.charts.evaluate.cases import JudgedCase, count_cell
from icdesk.engine.charts.evaluate.code_scores import (
    CODIESP_MARGIN,
    MatchCounts,
    contains_gold_span,
)
from icdesk.engine.charts.evaluate.matching import characters, overlap, size
from icdesk.engine.charts.evaluate.report import Cell, ReportRow, ReportTable, ratio


class _Counts(NamedTuple):
    right: int
    predicted: int
    gold: int


_COLUMNS = ("right", "predicted", "gold", "precision", "recall", "f1")


def code_table(judged: Sequence[JudgedCase]) -> ReportTable:
    alone = [replace(one, predicted=False) if _is_withheld(one) else one for one in judged]
    withholds = any(map(_is_withheld, judged))
    views = {"": judged, ", suggested alone": alone} if withholds else {"": judged}
    rows = [_row(f"code micro{name}", view, _codes) for name, view in views.items()]
    rows += [_macro(f"code macro{name}", view) for name, view in views.items()]
    if any(one.match for one in judged):
        rows += [_row(f"evidence{name}", view, _codiesp_evidence) for name, view in views.items()]
    remark = (
        "Evidence is the CodiEsp track's measure: the code, and a span that holds a gold span "
        f"with at most {CODIESP_MARGIN} more characters on each side."
    )
    if withholds:
        remark += " Withheld codes count, except under suggested alone."
    return ReportTable("codes", "Codes", _COLUMNS, rows, "f1", remark)


def outcome_table(judged: Sequence[JudgedCase]) -> ReportTable:
    cells = {
        "true positives": count_cell(one for one in judged if one.right),
        "false positives": count_cell(one for one in judged if one.false_positive),
        "false negatives": count_cell(one for one in judged if one.missed),
        "gold without evidence": count_cell(one for one in judged if one.in_gold and not one.match),
    }
    remark = "False positives have no gold evidence, so no match type shows them."
    rows = [ReportRow(label, [cell]) for label, cell in cells.items()]
    return ReportTable("outcomes", "Codes right and wrong", ["codes"], rows, "codes", remark)


def evidence_table(judged: Sequence[JudgedCase]) -> ReportTable:
    # Where gold gives a code and no evidence, the set's evidence is neither right nor wrong.
    known = [one for one in judged if one.match or one.false_positive]
    scopes = {
        "all codes": known,
        "gold codes": [one for one in known if one.in_gold],
        "predicted gold": [one for one in known if one.right],
    }
    rows = []
    for unit, count in {"span": _spans, "token": _tokens, "character": _characters}.items():
        for name, scope in scopes.items():
            if measurable := [one for one in scope if one.has_text or count is not _tokens]:
                rows.append(_with_iou(_row(f"{unit}, {name}", measurable, count)))
    remark = "A span is right if its offsets equal a gold span's. All codes adds false positives."
    return ReportTable("evidence", "Evidence", (*_COLUMNS, "iou"), rows, "f1", remark)


def _row(
    label: str, judged: Sequence[JudgedCase], count: Callable[[JudgedCase], _Counts]
) -> ReportRow:
    counts = [(one.case, count(one)) for one in judged]
    total = _total([each for _, each in counts])
    right = [case for case, each in counts if each.right]
    predicted = [case for case, each in counts if each.predicted]
    gold = [case for case, each in counts if each.gold]
    cells = [
        Cell(total.right, right),
        Cell(total.predicted, predicted),
        Cell(total.gold, gold),
        Cell(ratio(total.right, total.predicted), predicted),
        Cell(ratio(total.right, total.gold), gold),
        Cell(total.f1, [case for case, each in counts if any(each)]),
    ]
    return ReportRow(label, cells)


def _total(counts: Sequence[_Counts]) -> MatchCounts:
    return MatchCounts.of(
        sum(each.right for each in counts),
        sum(each.predicted for each in counts),
        sum(each.gold for each in counts),
    )


def _with_iou(row: ReportRow) -> ReportRow:
    right, predicted, gold = (cell.value or 0 for cell in row.cells[:3])
    iou = Cell(ratio(right, predicted + gold - right), row.cells[-1].cases)
    return replace(row, cells=[*row.cells, iou])


def _macro(label: str, judged: Sequence[JudgedCase]) -> ReportRow:
    """The mean over the codes that either set gives."""
    counting = [one for one in judged if one.predicted or one.in_gold]
    by_code = defaultdict(list)
    for one in counting:
        by_code[one.case.label].append(_codes(one))
    scores = [_total(counts) for counts in by_code.values()]
    cases = count_cell(counting).cases
    precision = Cell(fmean(score.precision for score in scores), cases)
    recall = Cell(fmean(score.recall for score in scores), cases)
    f1 = Cell(fmean(score.f1 for score in scores), cases)
    return ReportRow(label, [Cell(None), Cell(None), Cell(None), precision, recall, f1])


def _is_withheld(one: JudgedCase) -> bool:
    return one.tested.annotation is not None and not one.tested.annotation.status.is_asserted


def _codes(one: JudgedCase) -> _Counts:
    return _Counts(one.right, one.predicted, one.in_gold)


def _codiesp_evidence(one: JudgedCase) -> _Counts:
    tested, gold = one.tested.annotation, one.gold.annotation
    right = bool(one.predicted and tested and gold and contains_gold_span(tested, gold))
    return _Counts(right, one.predicted, one.in_gold)


def _spans(one: JudgedCase) -> _Counts:
    tested, gold = ({piece.spans for piece in side.evidence} for side in (one.tested, one.gold))
    return _Counts(len(tested & gold), len(tested), len(gold))


def _tokens(one: JudgedCase) -> _Counts:
    return _range_counts(one.tested_ranges, one.gold_ranges)


def _characters(one: JudgedCase) -> _Counts:
    return _range_counts(characters(one.tested.evidence), characters(one.gold.evidence))


def _range_counts(tested: Sequence[Span], gold: Sequence[Span]) -> _Counts:
    return _Counts(overlap(tested, gold), size(tested), size(gold))
