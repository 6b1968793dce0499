"""What `icdesk codes search` prints."""

from dataclasses import asdict

from icdesk.engine.codesets import catalog
from icdesk.engine.codesets.search.searcher import Searcher
from icdesk.tui.cli.commands import Session
from icdesk.tui.cli.output import emit_json, emit_table, say


def print_matches(session: Session, name: str, query: str, limit: int, *, as_json: bool) -> None:
    with session.store(create=True) as store:
        found = Searcher(store, catalog.code_set(store, name)).search(store, query, limit)
    if as_json:
        emit_json([asdict(match.code) | {"reasons": match.reasons} for match in found])
    elif found:
        header = ["code", "billable", "title"]
        if any(match.reasons for match in found):
            header.append("found by")
        rows = (
            (match.code.value, match.code.billable, match.code.title, "; ".join(match.reasons))
            for match in found
        )
        emit_table(header, (row[: len(header)] for row in rows))
    else:
        say("No code matches. Try other words, or the start of a code.")
