"""Precision, recall and F1 of codes, and of the spans, tokens and characters of their evidence."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import fmean

from icdesk.engine.charts.evaluate.cases import Judged, tally
from icdesk.engine.charts.evaluate.code_scores import MatchCounts, holds_gold
from icdesk.engine.charts.evaluate.matching import characters, overlap, size
from icdesk.engine.charts.evaluate.report import Cell, ReportRow, ReportTable, ratio

Counts = tuple[int, int, int]
"""Right, predicted and gold."""

_COLUMNS = ("right", "predicted", "gold", "precision", "recall", "f1")


def code_table(judged: Sequence[Judged]) -> ReportTable:
    alone = [replace(one, predicted=False) if _is_withheld(one) else one for one in judged]
    withholds = any(map(_is_withheld, judged))
    views = {"": judged, ", suggested alone": alone} if withholds else {"": judged}
    rows = [_row(f"code micro{name}", view, _codes) for name, view in views.items()]
    rows += [_macro(f"code macro{name}", view) for name, view in views.items()]
    if any(one.match for one in judged):
        rows += [_row(f"evidence{name}", view, _track) for name, view in views.items()]
    remark = (
        "Evidence is the CodiEsp track's measure: the code, and a span that holds a gold span "
        "with at most 10 more characters on each side."
    ) + " Withheld codes count, except under suggested alone." * withholds
    return ReportTable("codes", "Codes", _COLUMNS, rows, "f1", remark)


def outcome_table(judged: Sequence[Judged]) -> ReportTable:
    cells = {
        "true positives": tally(one for one in judged if one.right),
        "false positives": tally(one for one in judged if one.predicted and not one.in_gold),
        "false negatives": tally(one for one in judged if one.in_gold and not one.predicted),
        "gold without evidence": tally(one for one in judged if one.in_gold and not one.match),
    }
    remark = "False positives have no gold evidence, so no match type shows them."
    rows = [ReportRow(label, [cell]) for label, cell in cells.items()]
    return ReportTable("outcomes", "Codes right and wrong", ["codes"], rows, "codes", remark)


def evidence_table(judged: Sequence[Judged]) -> ReportTable:
    # Where gold gives a code and no evidence, the set's evidence is neither right nor wrong.
    known = [one for one in judged if one.match or (one.predicted and not one.in_gold)]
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


def _row(label: str, judged: Sequence[Judged], count: Callable[[Judged], Counts]) -> ReportRow:
    counts = [count(one) for one in judged]
    right, predicted, gold = (sum(each[place] for each in counts) for place in range(3))
    hit, given, wanted = (
        [one.case for one, each in zip(judged, counts, strict=True) if each[place]]
        for place in range(3)
    )
    either = [one.case for one, each in zip(judged, counts, strict=True) if any(each)]
    score = MatchCounts.of(right, predicted, gold)
    cells = [
        *(Cell(right, hit), Cell(predicted, given), Cell(gold, wanted)),
        *(Cell(ratio(right, predicted), given), Cell(ratio(right, gold), wanted)),
        Cell(score.f1, either),
    ]
    return ReportRow(label, cells)


def _with_iou(row: ReportRow) -> ReportRow:
    right, predicted, gold = (cell.value or 0 for cell in row.cells[:3])
    iou = Cell(ratio(right, predicted + gold - right), row.cells[-1].cases)
    return replace(row, cells=[*row.cells, iou])


def _macro(label: str, judged: Sequence[Judged]) -> ReportRow:
    """The mean over the codes that either set gives."""
    counting = [one for one in judged if one.predicted or one.in_gold]
    by_code = defaultdict(list)
    for one in counting:
        by_code[one.case.label].append(_codes(one))
    scores = [MatchCounts.of(*map(sum, zip(*each, strict=True))) for each in by_code.values()]
    means = map(fmean, zip(*((s.precision, s.recall, s.f1) for s in scores), strict=True))
    cases = tally(counting).cases
    return ReportRow(label, [*[Cell(None)] * 3, *(Cell(mean, cases) for mean in means)])


def _is_withheld(one: Judged) -> bool:
    return one.ours.annotation is not None and not one.ours.annotation.status.is_asserted


def _codes(one: Judged) -> Counts:
    return one.right, one.predicted, one.in_gold


def _track(one: Judged) -> Counts:
    ours, gold = one.ours.annotation, one.gold.annotation
    right = bool(one.predicted and ours and gold and holds_gold(ours, gold))
    return right, one.predicted, one.in_gold


def _spans(one: Judged) -> Counts:
    ours, gold = ({piece.spans for piece in side.evidence} for side in (one.ours, one.gold))
    return len(ours & gold), len(ours), len(gold)


def _tokens(one: Judged) -> Counts:
    return overlap(one.our_ranges, one.gold_ranges), size(one.our_ranges), size(one.gold_ranges)


def _characters(one: Judged) -> Counts:
    ours, gold = characters(one.ours.evidence), characters(one.gold.evidence)
    return overlap(ours, gold), size(ours), size(gold)
