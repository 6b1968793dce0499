"""The append-only decision log.

An action is one thing that a person did. Its events give each subject's state before and after.
Undo and redo are actions too, so the log is never rewritten and both survive a restart.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from icdesk.db.bulk_insert import insert_rows
from icdesk.db.errors import IcdeskError, StaleRowError
from icdesk.db.store import Store, now

UNDO = "undo"
REDO = "redo"
_CURRENT = "SELECT after FROM events WHERE scope = {} AND subject = {} ORDER BY id DESC LIMIT 1"


@dataclass(frozen=True, slots=True)
class Change:
    subject: str
    before: str | None
    after: str | None
    shown: str | None = None


@dataclass(frozen=True, slots=True)
class Event:
    action_id: int
    at: str
    user: str
    kind: str
    subject: str
    before: str | None
    after: str | None
    shown: str | None


@dataclass(frozen=True, slots=True)
class Reversal:
    kind: str
    """Of the action that was taken back or done again."""
    subjects: tuple[str, ...]
    kept: int
    """Subjects left alone, because they were changed since."""


def current(store: Store, scope: str, subject: str) -> str | None:
    state: str | None = store.scalar(_CURRENT.format("?", "?"), [scope, subject])
    return state


def position(store: Store) -> int:
    """The present end of the log, for `changed_since`.

    A large action is prepared from a snapshot, which makes nobody wait. Once it has the write
    lock, it looks again only at the subjects that were changed in the meantime.
    """
    return int(store.scalar("SELECT coalesce(max(id), 0) FROM events"))


def changed_since(store: Store, scope: str, position: int) -> set[str]:
    # The + keeps SQLite from reading the whole scope by its index.
    query = "SELECT subject FROM events WHERE id > ? AND +scope = ?"
    return {subject for (subject,) in store.execute(query, [position, scope])}


def record(
    store: Store,
    scope: str,
    user: str,
    kind: str,
    changes: Iterable[Change],
    *,
    detail: str | None = None,
) -> int:
    """Log one action, unless a subject is no longer in the state that its change starts from."""
    changes = list(changes)
    with store.writing():
        _check_not_stale(store, scope, changes)
        action_id = _add_action(store, scope, user, kind, detail, None)
        insert_rows(
            store,
            "INSERT INTO events (action_id, scope, subject, before, after, shown) "
            "SELECT ?, ?, * FROM ({rows})",
            [action_id, scope],
            ((change.subject, change.before, change.after, change.shown) for change in changes),
        )
    return action_id


def undo(store: Store, scope: str, user: str) -> Reversal:
    with store.writing():
        return _revert(store, scope, user, UNDO, _stack_tops(store, scope, user)[0])


def redo(store: Store, scope: str, user: str) -> Reversal:
    with store.writing():
        return _revert(store, scope, user, REDO, _stack_tops(store, scope, user)[1])


def next_subjects(store: Store, scope: str, user: str, *, redo: bool) -> list[str]:
    """What the next undo, or redo, would be about."""
    to_undo, to_redo = _stack_tops(store, scope, user)
    return _subjects(store, to_redo if redo else to_undo)


def take_back(store: Store, scope: str, user: str, action_id: int) -> Reversal:
    """Revert any action, whoever did it and however long ago. This can be undone in turn."""
    with store.writing():
        return _revert(store, scope, user, "take back", action_id)


def history(store: Store, scope: str, subject: str) -> list[Event]:
    return list(_events(store, "e.scope = ? AND subject = ?", scope, subject))


def every_event(store: Store, scope: str) -> Iterator[Event]:
    return _events(store, "a.scope = ?", scope)


def _events(store: Store, where: str, *parameters: object) -> Iterator[Event]:
    rows = store.execute(
        "SELECT a.id, at, user, kind, subject, before, after, shown "
        f"FROM events e JOIN actions a ON a.id = e.action_id WHERE {where} ORDER BY e.id",
        parameters,
    )
    return (Event(*row) for row in rows)


def _check_not_stale(store: Store, scope: str, changes: Sequence[Change]) -> None:
    query = f"SELECT j.value, ({_CURRENT.format('?', 'j.value')}) FROM json_each(?) j"
    states = dict(store.execute(query, [scope, json.dumps([c.subject for c in changes])]))
    for change in changes:
        if states[change.subject] != change.before:
            other = history(store, scope, change.subject)[-1].user
            raise StaleRowError(f"Not saved: {other} has just changed this. Look again.")
        states[change.subject] = change.after


def _add_action(
    store: Store, scope: str, user: str, kind: str, detail: str | None, reverts: int | None
) -> int:
    return store.insert(
        "INSERT INTO actions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
        [scope, user, now(), kind, detail, reverts, *_stack_tops(store, scope, user)],
    )


def _subjects(store: Store, action_id: int | None) -> list[str]:
    query = "SELECT subject FROM events WHERE action_id = ? ORDER BY id"
    return [subject for (subject,) in store.execute(query, [action_id])]


def _stack_tops(store: Store, scope: str, user: str) -> tuple[int | None, int | None]:
    """What this user's next undo and next redo would revert."""
    last = store.execute(
        "SELECT a.id, a.kind, r.undo_below, r.redo_below FROM actions a "
        "LEFT JOIN actions r ON r.id = a.reverts "
        "WHERE a.scope = ? AND a.user = ? ORDER BY a.id DESC LIMIT 1",
        [scope, user],
    ).fetchone()
    if last is None:
        return None, None
    action_id, kind, undo_below, redo_below = last
    if kind == UNDO:
        return undo_below, action_id
    return action_id, redo_below if kind == REDO else None


def _revert(store: Store, scope: str, user: str, kind: str, action_id: int | None) -> Reversal:
    if action_id is None:
        raise IcdeskError(f"Nothing to {kind}.")
    reversal_id = _add_action(store, scope, user, kind, None, action_id)
    store.execute(
        "INSERT INTO events (action_id, scope, subject, before, after) "
        "SELECT ?1, ?2, subject, after, before FROM events e "
        f"WHERE action_id = ?3 AND after IS ({_CURRENT.format('?2', 'e.subject')}) ORDER BY id",
        [reversal_id, scope, action_id],
    )
    subjects = tuple(_subjects(store, reversal_id))
    events = store.scalar("SELECT count(*) FROM events WHERE action_id = ?", [action_id])
    return Reversal(_original_kind(store, action_id), subjects, events - len(subjects))


def _original_kind(store: Store, action_id: int) -> str:
    while True:
        kind, action_id = store.execute(
            "SELECT kind, reverts FROM actions WHERE id = ?", [action_id]
        ).fetchone()
        if kind not in (UNDO, REDO):
            return str(kind)
