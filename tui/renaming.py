"""The home screen's questions behind renaming and deleting."""

from collections.abc import Callable, Sequence

from icdesk.db import names
from icdesk.db.charts.annotations import Corpus
from icdesk.db.codesets import code_sets
from icdesk.db.errors import IcdeskError
from icdesk.db.names import Named
from icdesk.engine import deleting, renaming
from icdesk.tui.widgets.dialogs import Confirmation, Menu, TextPrompt
from icdesk.tui.widgets.page import Page


def ask_rename(page: Page, pointed_at: Sequence[Named]) -> None:
    bench = page.bench

    def with_named(named: Named) -> None:
        def with_name(name: str) -> str:
            summary = renaming.rename(bench.store, named, name, bench.user)
            page.poll()
            return summary

        bench.open(TextPrompt(f"Give {names.in_words(named)} a new name.", with_name, named.name))

    _ask_which(page, "rename", pointed_at, with_named)


def ask_delete(page: Page, pointed_at: Sequence[Named]) -> None:
    bench = page.bench

    def with_named(named: Named) -> None:
        if isinstance(named, Corpus):
            raise IcdeskError(f"Erase notes with `icdesk notes delete {named.name}`.")
        deletion = deleting.plan(bench.store, named)

        def delete() -> str:
            summary = deleting.delete(bench.store, deletion, bench.user)
            page.poll()
            return summary

        bench.open(Confirmation(str(deletion), {"keep it": None, "delete it": delete}))

    _ask_which(page, "delete", pointed_at, with_named)


def _ask_which(
    page: Page, verb: str, pointed_at: Sequence[Named], then: Callable[[Named], None]
) -> None:
    """Code sets are not listed on the home screen, so they are offered here."""
    choices = [*pointed_at, *code_sets.all_sets(page.bench.store)]
    if not choices:
        raise IcdeskError(f"There is nothing to {verb} yet.")
    page.bench.open(Menu(verb, {names.in_words(named): named for named in choices}, then))
