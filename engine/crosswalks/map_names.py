"""Checking a map's name, and making the map if it is new."""

from icdesk.db.codesets.codes import CodeSet
from icdesk.db.crosswalks import maps
from icdesk.db.crosswalks.rows import Map, Role
from icdesk.db.errors import IcdeskError
from icdesk.db.limits import check_name
from icdesk.db.store import Store
from icdesk.engine.codesets import catalog


def check_names(store: Store, name: str, source: str, target: str, role: Role) -> Map | None:
    """The map if it exists, after checking that it is between these sets. Loads nothing."""
    catalog.check_name(store, source)
    catalog.check_name(store, target)
    map_ = maps.find(store, name)
    if map_ is None:
        check_new_name(name)
    elif map_.role is Role.FROZEN:
        raise IcdeskError(f"{name!r} is frozen, and never changes. Name a working map.")
    elif (map_.source.name, map_.target.name, map_.role) != (source, target, role):
        raise IcdeskError(
            f"{name!r} is a {map_.role} map from {map_.source.name} to {map_.target.name}. "
            "Choose another name."
        )
    return map_


def check_new_name(name: str) -> None:
    if not name.strip():
        raise IcdeskError("A map needs a name. Give one, such as digestive.")
    check_name(name, "The new map")
    if "@" in name:
        raise IcdeskError(f"{name!r} would pass for a frozen version. Choose a name without @.")


def ensure_map(store: Store, name: str, source: CodeSet, target: CodeSet, role: Role) -> Map:
    with store.writing():
        existing = check_names(store, name, source.name, target.name, role)
        return existing or maps.add(store, name, source, target, role)
