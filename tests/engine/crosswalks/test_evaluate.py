from dataclasses import replace

from pytest import approx

from icdesk.db.crosswalks.entries import Entry
from icdesk.engine.crosswalks.evaluate.calibration import calibration
from icdesk.engine.crosswalks.evaluate.scores import (
    NO_MAP,
    NOT_IN_REFERENCE,
    OUT_OF_SCOPE,
    evaluate,
)
from tests.samples import NEW, OLD, PROPOSED, proposal

REFERENCE = {
    "521.07": Entry.any_of(["K02.61", "K02.62", "K02.51"]),
    "521.06": Entry.any_of(["K02.62"]),
    "540.9": Entry.all_of([["K35.80"], ["B20"]]),
    "001.0": Entry.any_of(["A00.0"]),
    "042": Entry(),
}


def proposals(**fields):
    return {code: proposal(*offer, **fields) for code, offer in PROPOSED.items()}


def test_scores_of_a_whole_system():
    offered = proposals() | {"521": proposal(0.1, ["K02"])}
    offered["521.07"] = replace(offered["521.07"], entry=Entry.any_of(["K02.61", "K02.62"]))
    result = evaluate(offered, REFERENCE, OLD, NEW)
    assert (result.n, result.top1, result.top5) == (4, 0.75, 1)
    assert (result.mrr, result.exact, result.sound) == (approx(10 / 12), 0.25, 0.75)
    assert result.excluded == {NO_MAP: 1, NOT_IN_REFERENCE: 1}
    several = result.several
    assert (several.n, several.code_f1, several.first_only_code_f1) == (2, 6 / 8, 4 / 7)
    assert {chapter: s.n for chapter, s in result.by_chapter.items()} == {"1": 1, "9": 3}
    assert [(e.source, e.rank) for e in result.errors] == [
        ("521.06", 3),
        ("540.9", 1),
        ("521.07", 1),
    ]
    assert result.entry_calibration is None
    assert result.candidate_calibration is None


def test_a_chapter_task_counts_only_the_targets_in_its_chapter():
    result = evaluate(proposals(target_chapter="11", calibrated=True), REFERENCE, OLD, NEW)
    assert (result.n, result.exact) == (3, approx(1 / 3))
    assert result.excluded == {OUT_OF_SCOPE: 1, NO_MAP: 1}
    assert result.entry_calibration.error == approx((0.5 + 0.6 + 0.3) / 3)
    assert sum(held.n for held in result.candidate_calibration.bins) == 8


def test_a_wrong_no_map_is_neither_sound_nor_precise():
    empty = {code: replace(p, entry=Entry()) for code, p in proposals().items()}
    result = evaluate(empty, REFERENCE, OLD, NEW)
    assert (result.no_map.precision, result.no_map.recall, result.sound) == (0.2, 1, 0)


def test_calibration_weighs_bins_by_their_size():
    measured = calibration([(1.0, True), (0.9, False), (0.95, True), (0.2, False)])
    assert [(held.low, held.n) for held in measured.bins] == [(0.2, 1), (0.9, 3)]
    assert measured.error == approx((0.2 + 3 * (0.95 - 2 / 3)) / 4)
