"""Logging a change to a stored code set, beside its renaming, where no undo reaches."""

from icdesk.db import log, names
from icdesk.db.codesets.codes import CodeSet
from icdesk.db.crosswalks.rows import compact_json
from icdesk.db.store import Store

SET_LANGUAGE = "set language"
ADD_TERMS = "add terms"
REMOVE_TERMS = "remove terms"


def record(store: Store, code_set: CodeSet, user: str, kind: str, **detail: object) -> None:
    """Call it first in the change's transaction: it raises if the code set has been deleted."""
    names.need(store, code_set)
    scope = names.naming_scope(names.scope_of(code_set))
    log.record(store, scope, user, kind, [], detail=compact_json(detail))
