"""The forms that rename and delete a map, annotation set, corpus or code set."""

from collections.abc import Sequence

from icdesk.db import names
from icdesk.db.charts.annotations import Corpus
from icdesk.db.codesets import code_sets
from icdesk.db.errors import IcdeskError
from icdesk.db.names import Named
from icdesk.db.store import Store
from icdesk.engine import deleting, renaming
from icdesk.tui.widgets.dialogs import Menu
from icdesk.tui.widgets.fields import Choice, TextField
from icdesk.tui.widgets.form import Form
from icdesk.tui.widgets.page import Page


def rename_form(page: Page, pointed_at: Sequence[Named]) -> Form:
    bench = page.bench
    named = _choice(bench.store, "rename", pointed_at)
    name = TextField("New name", lambda: named.value.name)

    def rename() -> str:
        with name.checking():
            return renaming.rename(bench.store, named.value, name.text, bench.user)

    return Form("rename", [named, name], rename)


def delete_form(page: Page, pointed_at: Sequence[Named]) -> Form:
    bench = page.bench
    named = _choice(bench.store, "delete", pointed_at)

    def confirm() -> Menu:
        if isinstance(named.value, Corpus):
            raise IcdeskError(f"Erase notes with `icdesk notes delete {named.value.name}`.")
        deletion = deleting.plan(bench.store, named.value)

        def delete() -> str:
            summary = deleting.delete(bench.store, deletion, bench.user)
            page.poll()
            return summary

        return Menu("go on?", {"keep it": None, "delete it": delete}, [str(deletion)])

    return Form("delete", [named], confirm, "You first see what would be lost.")


def _choice(store: Store, verb: str, pointed_at: Sequence[Named]) -> Choice[Named]:
    """Code sets are not listed on the home screen, so they are offered here."""
    options = [*pointed_at, *code_sets.all_sets(store)]
    if not options:
        raise IcdeskError(f"There is nothing to {verb} yet.")
    return Choice("Which", {names.in_words(named): named for named in options})
