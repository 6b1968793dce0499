import shutil
from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from icdesk.db.codesets import code_sets
from icdesk.db.crosswalks import maps
from icdesk.db.crosswalks.queues import Order, Queue
from icdesk.db.crosswalks.rows import DECIDED, Status
from icdesk.db.errors import IcdeskError, StaleRowError
from icdesk.db.store import Store
from icdesk.engine.codesets.context import differing_words
from icdesk.engine.crosswalks.review.desk import Desk
from tests import samples

_MOVES = {
    "accept": Desk.accept,
    "pick": lambda desk: desk.pick(2),
    "no map": Desk.no_map,
    "reject": Desk.reject,
    "flag": Desk.flag,
    "or": Desk.add_alternative,
    "and": Desk.add_required,
    "comment": lambda desk: desk.comment("why"),
    "down": lambda desk: desk.move_cursor(1),
    "back": lambda desk: desk.turn(backward=True),
}


@pytest.fixture(scope="module")
def sample_database(tmp_path_factory):
    with Store(tmp_path_factory.mktemp("sample") / "icdesk.db", create=True) as store:
        samples.add_sets(store)
        return store.path, samples.add_map(store)


def _states(desk):
    return [row.state for row in maps.each_row(desk.store, desk.map)]


@settings(max_examples=40, deadline=None)
@given(st.lists(st.sampled_from([*_MOVES, *["undo", "redo", "restart"] * 3]), min_size=15))
def test_undo_and_redo_behave_as_two_stacks_across_restarts(
    sample_database, tmp_path_factory, moves
):
    path, map_ = sample_database
    store = Store(shutil.copy(path, tmp_path_factory.mktemp("undo") / "icdesk.db"))
    desk = Desk(store, map_, "ana")
    past, present, future = [], _states(desk), []
    for move in moves:
        if move == "restart":
            row = desk.row
            desk.store.close()
            desk = Desk(Store(store.path), desk.map, "ana")
            assert row is None or desk.row == row
        elif move in ("undo", "redo"):
            source, sink = (past, future) if move == "undo" else (future, past)
            if source:
                getattr(desk, move)()
                sink.append(present)
                present = source.pop()
            else:
                with pytest.raises(IcdeskError, match="Nothing to"):
                    getattr(desk, move)()
        else:
            with suppress(IcdeskError):
                _MOVES[move](desk)
            if _states(desk) != present:
                past, present, future = [*past, present], _states(desk), []
        assert _states(desk) == present
        assert maps.tally(desk.store, desk.map).rows == Counter(s.status for s in present)
    desk.store.close()


@pytest.mark.parametrize(
    ("queue", "sources"),
    [
        (Queue(), ["521.07", "521.06", "540.9", "001.0", "042"]),
        (Queue(Order.MOST_USED), ["521.07", "540.9", "521.06", "042", "001.0"]),
        (Queue(Order.CODE), ["001.0", "042", "521.06", "521.07", "540.9"]),
        (Queue(Order.CODE, chapter="1"), ["001.0", "042"]),
        (Queue(text="tooth dec"), ["521.07", "521.06"]),
        (Queue(text="540"), ["540.9"]),
    ],
)
def test_a_queue_is_walked_both_ways(desk, queue, sources):
    desk.use_queue(queue)
    for backward, expected in ((False, sources), (True, sources[::-1])):
        seen = [desk.row.source.value]
        for _ in sources[1:]:
            desk.turn(backward=backward)
            seen.append(desk.row.source.value)
        assert seen == expected
        with pytest.raises(IcdeskError, match="of the queue"):
            desk.turn(backward=backward)


def test_skipped_rows_come_round_again_and_flagged_ones_last(desk):
    desk.flag()
    desk.turn()
    desk.turn()
    seen = []
    while desk.row:
        seen.append(desk.row.source.value)
        desk.accept()
    assert seen == ["540.9", "001.0", "042", "521.06", "521.07"]


def test_each_person_keeps_their_own_queue_and_place(store, map_, desk):
    desk.accept()
    desk.use_queue(Queue(Order.CODE, DECIDED))
    again, other = Desk(store, map_, "ana"), Desk(store, map_, "ben")
    assert (again.queue, again.row.source.value) == (desk.queue, "521.07")
    assert (other.queue, other.row.source.value) == (Queue(), "521.06")


def test_a_row_that_someone_else_has_just_changed_is_not_overwritten(store, map_, desk):
    Desk(store, map_, "ben").no_map()
    with pytest.raises(StaleRowError, match="ben"):
        desk.accept()
    assert (desk.row.source.value, desk.row.state.status) == ("521.07", Status.NO_MAP)


def test_finding_nothing_in_a_narrowed_map_is_not_a_no_map(store):
    narrowed = samples.add_map(store, target_chapter="11")
    Desk(store, narrowed, "ana").no_map()
    assert maps.row(store, narrowed, "521.07").state.status is Status.NONE_IN_SCOPE


def test_a_code_found_after_a_rejection_is_the_one_accepted(store, map_, desk):
    desk.reject()
    desk.bring_in(code_sets.get(store, map_.target, "K50.90"))
    assert desk.pending.codes == ("K50.90",)
    with pytest.raises(IcdeskError, match="not billable"):
        desk.bring_in(code_sets.get(store, map_.target, "K02"))


def test_rejecting_another_candidate_moves_neither_the_cursor_nor_the_entry(desk):
    proposed = desk.pending
    desk.move_cursor(2)
    for rejected in ((desk.highlighted.value,), ()):
        desk.reject()
        assert (desk.cursor, desk.pending, desk.row.state.rejected) == (2, proposed, rejected)


def test_rejecting_the_proposed_code_moves_to_its_replacement(desk):
    desk.reject()
    assert (desk.cursor, desk.pending.codes) == (1, (desk.highlighted.value,))


def test_a_run_of_differing_words_is_one_span():
    title = "Other ulcers of stomach limited to the lining"
    spans = differing_words(title, "Stomach ulcer")
    assert [title[start:end] for start, end in spans] == ["Other", "limited to the lining"]
