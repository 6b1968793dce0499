"""Sharing out the work: chapters by reviewer, and what is reviewed twice.

Each change is logged in the name of `by`, and returns the message that reports it.
"""

from collections import Counter
from hashlib import sha256

from icdesk.db import limits, names, teams
from icdesk.db.charts.annotations import AnnotationSet
from icdesk.db.crosswalks import queues
from icdesk.db.crosswalks.queues import Queue
from icdesk.db.crosswalks.rows import Map, Role
from icdesk.db.errors import IcdeskError
from icdesk.db.store import Store
from icdesk.engine.codesets import catalog


def assign(store: Store, map_: Map, reviewer: str, chapters: list[str], *, by: str) -> str:
    need_working(map_)
    if not (reviewer.strip() and chapters):
        raise IcdeskError("Nothing was assigned. Name a person and at least one chapter.")
    limits.check_name(reviewer, "Nothing was assigned")
    with store.writing():
        names.need(store, map_)
        for typed in chapters:
            teams.assign(store, map_, reviewer, catalog.chapter(store, map_.source, typed), by=by)
        assigned = teams.assignments(store, map_)[reviewer]
    message = f"Chapters of {reviewer}: {', '.join(assigned)}."
    if empty := [c for c in assigned if not queues.step(store, map_, Queue(chapter=c), None)]:
        message += f" The map has no rows in chapter {', '.join(empty)}."
    return message + _second_reviewer_advice(store, map_)


def unassign(store: Store, map_: Map, reviewer: str, *, by: str) -> str:
    if not teams.unassign(store, map_, reviewer, by=by):
        raise IcdeskError(
            f"{reviewer} has no chapter of {map_.name!r}. See `icdesk map assign {map_.name}`."
        )
    message = f"{reviewer} now gets the chapters assigned to nobody."
    return message + _second_reviewer_advice(store, map_)


def review_twice(store: Store, work: Map | AnnotationSet, share: float, *, by: str) -> str:
    if isinstance(work, Map):
        need_working(work)
    if not 0 <= share <= 1:
        raise IcdeskError("A share lies between 0 and 1. Give one such as 0.2, or 1 for all.")
    with store.writing():
        names.need(store, work)
        teams.set_double_share(store, work.scope, share, by=by)
    if not share:
        return "Double review is off. Anything with one opinion still needs its second."
    how_many = "All" if share == 1 else f"About {share * 100:g}% of the"
    if isinstance(work, AnnotationSet):
        return f"{how_many} charts that nobody has worked on now need two blind opinions."
    message = f"{how_many} undecided rows now need two blind opinions."
    return message + _second_reviewer_advice(store, work)


def overrule_warning(decided_by: str, user: str, code: str) -> str:
    """Empty unless a colleague's decision was replaced, which typing ahead can do unseen."""
    if decided_by in ("", user):
        return ""
    return f"That replaced the decision of {decided_by} on {code}. Undo takes it back."


def is_drawn(source: str, share: float) -> bool:
    """Whether a map's row is in the share that is reviewed twice.

    It goes by a hash, so later rows are drawn alike, and a larger share keeps the smaller's rows.
    """
    return int.from_bytes(sha256(source.encode()).digest()[:4]) < share * 2**32


def need_working(map_: Map) -> None:
    if map_.role is not Role.WORKING:
        raise IcdeskError(f"{map_.name!r} is a {map_.role} map, so read-only. Name a working one.")


def _second_reviewer_advice(store: Store, map_: Map) -> str:
    """A further sentence, if double review is on and some chapter has only one reviewer."""
    assigned = teams.assignments(store, map_).values()
    reviewers = Counter(chapter for chapters in assigned for chapter in chapters)
    alone = [chapter for chapter, count in reviewers.items() if count == 1]
    if not (alone and teams.double_share(store, map_.scope)):
        return ""
    return f" For its second opinions, assign another person to chapter {', '.join(alone)}."
