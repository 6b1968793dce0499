"""What `icdesk codes search` prints."""

from icdesk.engine.codesets import catalog
from icdesk.tui.cli.commands import Session
from icdesk.tui.cli.output import emit_json, emit_table, say


def print_matches(session: Session, name: str, query: str, limit: int, *, as_json: bool) -> None:
    with session.store(create=True) as store:
        found = catalog.search(store, catalog.code_set(store, name), query, limit)
    if as_json:
        emit_json(found)
    elif found:
        rows = ((code.value, code.billable, code.title) for code in found)
        emit_table(("code", "billable", "title"), rows)
    else:
        say("No code has all of these words. Try fewer.")
