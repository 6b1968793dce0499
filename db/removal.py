"""Deleting code sets, maps and annotation sets. Each job deletes its own tables."""

from icdesk.db.charts.set_removal import delete_set, set_contents
from icdesk.db.codesets.code_set_removal import delete_code_set
from icdesk.db.crosswalks.map_removal import delete_map, descendants, logged_origins, map_contents
from icdesk.db.scopes import Contents

__all__ = [
    "Contents",
    "delete_code_set",
    "delete_map",
    "delete_set",
    "descendants",
    "logged_origins",
    "map_contents",
    "set_contents",
]
