"""Giving a code set, map, corpus or annotation set another name."""

from dataclasses import replace

from icdesk.db import limits, names
from icdesk.db.charts import annotation_sets, notes
from icdesk.db.charts.annotations import Corpus
from icdesk.db.codesets import code_sets
from icdesk.db.codesets.codes import CodeSet
from icdesk.db.crosswalks import map_removal, maps
from icdesk.db.crosswalks.rows import Map, Role
from icdesk.db.errors import IcdeskError
from icdesk.db.names import Named
from icdesk.db.store import Store
from icdesk.engine import dependents
from icdesk.engine.codesets import catalog
from icdesk.engine.codesets.builtin import BUILTIN
from icdesk.engine.crosswalks import map_names
from icdesk.engine.crosswalks.formats.editions import edition_of
from icdesk.engine.crosswalks.formats.system_names import uri_of


def stored_code_set(store: Store, name: str) -> CodeSet:
    """Unlike `catalog.code_set`, this never stores a built-in one."""
    catalog.check_name(store, name)
    if found := code_sets.find_set(store, name):
        return found
    raise IcdeskError(
        f"{name} comes with icdesk, and this database has no copy of it to rename or delete. "
        "Name a code set that was imported."
    )


def rename(store: Store, named: Named, typed: str, user: str) -> str:
    """Returns a summary for the user."""
    name = limits.check_name(typed.strip(), "Nothing was renamed")
    if not name:
        raise IcdeskError(f"Nothing was renamed. Give {names.in_words(named)} a name.")
    with store.writing():
        named = names.current(store, named)
        if name == named.name:
            return f"That is already the name of {names.in_words(named)}."
        renamed = replace(named, name=name)
        _check(store, named, name)
        for side in (named, renamed):
            dependents.refuse_while_running(store, side)
            dependents.forget_jobs(store, side)
        names.rename(store, named, name, user)
        summary = f"Renamed {names.in_words(named)} to {names.full_name(renamed)!r}."
        return " ".join([summary, *_remarks(store, named)])


def _check(store: Store, named: Named, name: str) -> None:
    taken: Named | None
    if isinstance(named, CodeSet):
        _check_code_set(store, named, name)
        taken = code_sets.find_set(store, name)
    elif isinstance(named, Map):
        if named.role is Role.FROZEN:
            raise IcdeskError(f"{named.name!r} is frozen, and keeps the name that was signed.")
        map_names.check_new_name(name)
        taken = maps.find(store, name)
    elif ":" in name:
        raise IcdeskError("A colon parts a corpus from its set. Choose a name without one.")
    elif isinstance(named, Corpus):
        taken = notes.find_corpus(store, name)
    else:
        taken = annotation_sets.find(store, named.corpus, name)
    if taken:
        raise IcdeskError(f"The name is taken by {names.in_words(taken)}. Choose another.")


def _check_code_set(store: Store, code_set: CodeSet, name: str) -> None:
    if name in BUILTIN:
        raise IcdeskError(f"{name} is the name of a built-in code set. Choose another.")
    users = dependents.users_of(store, code_set)
    frozen = [user.name for user in users if isinstance(user, Map) and user.role is Role.FROZEN]
    # A national edition may be known only by its name, and would then be exported as another.
    before_and_after = (code_set, replace(code_set, name=name))
    if frozen and len({uri_of(one, edition_of(store, one)) for one in before_and_after}) > 1:
        raise IcdeskError(
            f"{code_set.name!r} keeps its name, because the exports of {', '.join(frozen)} "
            "hold it and never change. Import it again under the new name for further maps."
        )


def _remarks(store: Store, named: Named) -> list[str]:
    if isinstance(named, CodeSet) and named.name in BUILTIN:
        return [f"{named.name} now means a fresh copy of the built-in code set."]
    later = map_removal.descendants(store, named) if isinstance(named, Map) else []
    frozen = [map_.name for map_ in later if map_.role is Role.FROZEN]
    return [f"Frozen versions keep their names: {', '.join(frozen)}."] if frozen else []
