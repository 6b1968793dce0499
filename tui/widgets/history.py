"""Undo and history in words, for any screen whose work is logged."""

from collections.abc import Callable, Sequence

from icdesk.db.log import Event, Reversal
from icdesk.tui.widgets.dialogs import TextPage
from icdesk.tui.widgets.lines import Lines, wrap


def reversal_message(verb: str, reversal: Reversal) -> str:
    count = len(reversal.subjects)
    text = f"{verb} {reversal.kind}" + ("" if count == 1 else f" on {count:,} rows")
    kept = f" Left alone: {reversal.kept:,} changed since." if reversal.kept else ""
    return f"{text}.{kept}"


def history_page(
    heading: str, events: Sequence[Event], outcome: Callable[[Event], str]
) -> TextPage:
    def content(width: int) -> Lines:
        return [
            line
            for event in reversed(events)
            for line in wrap(
                f"{event.user}: {event.kind} -> {outcome(event)}", width, label=f"{event.at}  "
            )
        ] or wrap("Nobody has changed this yet.", width)

    return TextPage(f"history of {heading}", content)
