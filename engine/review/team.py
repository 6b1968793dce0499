"""Sharing out the work: chapters by person, and what is reviewed twice."""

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


def assign(store: Store, map_: Map, user: str, chapters: list[str]) -> str:
    _need_working(map_)
    if not (user.strip() and chapters):
        raise IcdeskError("Nothing was assigned. Name a person and at least one chapter.")
    limits.check_name(user, "Nothing was assigned")
    with store.writing():
        names.need(store, map_)
        for chapter in chapters:
            teams.assign(store, map_, user, catalog.chapter(store, map_.source, chapter))
    chapters = teams.assignments(store, map_)[user]
    empty = [c for c in chapters if not queues.step(store, map_, Queue(chapter=c), None)]
    warning = f" The map has no rows in chapter {', '.join(empty)}." if empty else ""
    return f"Chapters of {user}: {', '.join(chapters)}.{warning}{_lacking_a_second(store, map_)}"


def unassign(store: Store, map_: Map, user: str) -> str:
    if not teams.unassign(store, map_, user):
        raise IcdeskError(
            f"{user} has no chapter of {map_.name!r}. See `icdesk map assign {map_.name}`."
        )
    return f"{user} now gets the chapters assigned to nobody.{_lacking_a_second(store, map_)}"


def review_twice(store: Store, work: Map | AnnotationSet, share: float) -> str:
    if isinstance(work, Map):
        _need_working(work)
    if not 0 <= share <= 1:
        raise IcdeskError("A share lies between 0 and 1. Give one such as 0.2, or 1 for all.")
    with store.writing():
        names.need(store, work)
        teams.set_double_share(store, work.scope, share)
    if not share:
        return "Double review is off. What has one opinion still needs its second."
    about = "All" if share == 1 else f"About {share * 100:g}% of the"
    if isinstance(work, Map):
        return (
            f"{about} undecided rows now need two blind opinions.{_lacking_a_second(store, work)}"
        )
    return f"{about} charts that nobody has worked on now need two blind opinions."


def overruling(decided_by: str, user: str, code: str) -> str:
    """A key typed ahead can land on a colleague's decision before it has been read."""
    if decided_by in ("", user):
        return ""
    return f"That replaced the decision of {decided_by} on {code}. u undoes."


def is_drawn(name: str, share: float) -> bool:
    """By hash, so that later rows are drawn alike, and a larger share keeps the smaller's rows."""
    return int.from_bytes(sha256(name.encode()).digest()[:4]) < share * 2**32


def _lacking_a_second(store: Store, map_: Map) -> str:
    people = Counter(c for chapters in teams.assignments(store, map_).values() for c in chapters)
    alone = [chapter for chapter, count in people.items() if count == 1]
    if not (alone and teams.double_share(store, map_.scope)):
        return ""
    return f" For its second opinions, assign another person to chapter {', '.join(alone)}."


def _need_working(map_: Map) -> None:
    if map_.role is not Role.WORKING:
        raise IcdeskError(f"{map_.name!r} is a {map_.role} map, so read-only. Name a working one.")
