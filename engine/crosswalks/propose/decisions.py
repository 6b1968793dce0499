"""The decisions that a model may learn from, or be tested on."""

from icdesk.db.crosswalks import maps
from icdesk.db.crosswalks.entries import Entry
from icdesk.db.crosswalks.rows import DECIDED, Map, Role, Status
from icdesk.db.store import Store

# A bulk accept only repeats the ranker's own opinion.
_LEARNED_FROM = DECIDED - {Status.BULK_ACCEPTED}


def count(store: Store, map_: Map) -> int:
    """Quick, and never fewer than `entries` gives."""
    tallies = [maps.tally(store, related) for related in _same_pair(store, map_)]
    return sum(tally.rows.get(status, 0) for tally in tallies for status in _LEARNED_FROM)


def _same_pair(store: Store, map_: Map) -> list[Map]:
    """The working maps between the same code sets, with this one last so that it prevails."""
    pair = (map_.source, map_.target, Role.WORKING)
    others = [
        other
        for other in maps.all_maps(store)
        if (other.source, other.target, other.role) == pair and other != map_
    ]
    return [*others, map_]


def entries(store: Store, map_: Map) -> dict[str, Entry]:
    return {
        row.source.value: row.entry
        for related in _same_pair(store, map_)
        for row in maps.each_row(store, related)
        if row.entry is not None
        and row.state.status in _LEARNED_FROM
        # Another map's empty chapter says nothing about this map's targets.
        and (related == map_ or row.state.status is not Status.NONE_IN_SCOPE)
    }
