"""Something real to review on a fresh install."""

from pathlib import Path

from icdesk.db import places
from icdesk.db.codesets import code_sets
from icdesk.db.crosswalks import maps
from icdesk.db.crosswalks.queues import Order, Queue
from icdesk.db.crosswalks.rows import Row
from icdesk.db.store import Store
from icdesk.engine.charts.notes.importing import import_notes
from icdesk.engine.charts.suggest.run import Suggest
from icdesk.engine.crosswalks.propose.options import Granularity
from icdesk.engine.crosswalks.propose.problem import Side
from icdesk.engine.crosswalks.propose.run import MapRun
from icdesk.engine.crosswalks.review.desk import Desk
from icdesk.engine.runtime import jobs

MAP = MapRun("digestive", "icd9cm", "icd10cm", source_chapter="9")
NOTES = Suggest("synthetic-notes", "icd10cm")

_MORE_LIKELY_THAN_NOT = 0.5


def prepare(store: Store, user: str, observer: jobs.Observer) -> str:
    """Propose whatever is still missing. It runs in a child, so that reviewing stays light."""
    summary = f"Resuming {MAP.name}."
    if not _is_complete(store):
        if not jobs.running(store, MAP.job_name):
            jobs.start(store, MAP, user)
        summary = jobs.wait(store, MAP.job_name, observer)
    _choose_first_row(store, user)
    # Made once, so that deleting the sample notes does not bring them back.
    if NOTES.job_name not in jobs.watch(store):
        import_notes(store, NOTES.corpus, [Path(__file__).with_name("demo_notes")])
        jobs.start(store, NOTES, user)
    return summary


def _choose_first_row(store: Store, user: str) -> None:
    """The usual queue begins with the engine's worst rows, which make a poor introduction."""
    map_ = maps.named(store, MAP.name)
    if places.recall(store, map_.scope, user):
        return
    desk = Desk(store, map_, user)
    desk.use_queue(Queue(Order.CODE))
    if splits := [row for row in maps.each_row(store, map_) if _is_likely_split(row)]:
        desk.jump(splits[0].source.value)


def _is_likely_split(row: Row) -> bool:
    """Whether the proposed entry has several codes, and probably needs no edit."""
    proposal = row.proposal
    if proposal is None:
        return False
    return len(proposal.entry.codes) > 1 and proposal.confidence > _MORE_LIKELY_THAN_NOT


def _is_complete(store: Store) -> bool:
    map_ = maps.find(store, MAP.name)
    if map_ is None:
        return False
    side = Side(code_sets.load(store, map_.source), MAP.source_chapter, Granularity.BILLABLE)
    return maps.tally(store, map_).total >= len(side.codes)
