"""Deleting a code set, map or annotation set, after saying what would be lost."""

from dataclasses import asdict, dataclass

from icdesk.db import names, teams
from icdesk.db.charts import set_removal
from icdesk.db.charts.annotations import AnnotationSet
from icdesk.db.codesets import code_set_removal
from icdesk.db.codesets.codes import CodeSet
from icdesk.db.crosswalks import map_removal
from icdesk.db.crosswalks.rows import Map, Role
from icdesk.db.errors import IcdeskError
from icdesk.db.scopes import DeletedContents
from icdesk.db.store import Store
from icdesk.engine import dependents
from icdesk.engine.codesets.builtin import BUILTIN

Deletable = CodeSet | Map | AnnotationSet


@dataclass(frozen=True, slots=True)
class Deletion:
    """What a person is asked to confirm."""

    named: Deletable
    contents: DeletedContents
    open_by: tuple[str, ...]

    def __str__(self) -> str:
        total, signed, blind = self.contents.total, self.contents.signed, self.contents.blind
        unit = "rows" if isinstance(self.named, Map) else "codes"
        parts = [
            f"This deletes {names.in_words(self.named)} for good, with its {unit} ({total:,})."
        ]
        if not isinstance(self.named, CodeSet):
            parts.append(f"Signed decisions lost: {signed:,}.")
        if blind:
            parts.append(f"Blind opinions lost: {blind:,}.")
        if self.open_by:
            parts.append(f"It is open on the screen of {', '.join(self.open_by)}.")
        return " ".join(parts)


def plan(store: Store, named: Deletable) -> Deletion:
    """Raises if it cannot be deleted."""
    with store.snapshot():
        named = names.current(store, named)
        if isinstance(named, CodeSet):
            _need_unused(store, named)
            contents = DeletedContents(named.size)
        elif isinstance(named, Map):
            _need_no_frozen_version(store, named)
            contents = map_removal.map_contents(store, named)
        else:
            contents = set_removal.set_contents(store, named)
        dependents.refuse_while_running(store, named)
        return Deletion(named, contents, teams.reviewers(store, names.scope_of(named)))


def delete(store: Store, confirmed: Deletion, user: str) -> str:
    """Returns a summary for the user. Nothing is lost beyond what was confirmed."""
    with store.writing():
        deletion = plan(store, confirmed.named)
        named = deletion.named
        if (named, deletion.contents) != (confirmed.named, confirmed.contents):
            raise IcdeskError(
                f"Nothing was deleted: {names.in_words(named)} has just changed. "
                "Ask who is working on it, and try again."
            )
        dependents.forget_jobs(store, named)
        names.log_deletion(store, named, user, asdict(deletion.contents))
        if isinstance(named, CodeSet):
            code_set_removal.delete_code_set(store, named)
        elif isinstance(named, Map):
            map_removal.delete_map(store, named)
        else:
            set_removal.delete_set(store, named)
    summary = f"Deleted {names.in_words(named)}."
    if not isinstance(named, CodeSet):
        return f"{summary} Its log stays in `icdesk audit`."
    if named.name in BUILTIN:
        return f"{summary} The built-in one is stored again when it is next used."
    return summary


def _need_unused(store: Store, code_set: CodeSet) -> None:
    users = dependents.users_of(store, code_set)
    if not users:
        return
    has_frozen = any(isinstance(user, Map) and user.role is Role.FROZEN for user in users)
    remedy = (
        "A frozen version is never deleted, so it stays." if has_frozen else "Delete those first."
    )
    listed = ", ".join(map(names.in_words, users))
    raise IcdeskError(f"The code set {code_set.name!r} is used by {listed}. {remedy}")


def _need_no_frozen_version(store: Store, map_: Map) -> None:
    if map_.role is Role.FROZEN:
        raise IcdeskError(f"{map_.name!r} is a frozen version, and is never deleted.")
    frozen = [m.name for m in map_removal.descendants(store, map_) if m.role is Role.FROZEN]
    if frozen:
        raise IcdeskError(
            f"{map_.name!r} cannot be deleted: the report and log of the frozen "
            f"{', '.join(frozen)} rest on it. To free its name, rename it."
        )
