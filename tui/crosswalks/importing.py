"""Importing a file into a map, after a look at what it would change."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

from icdesk.db.crosswalks.rows import Map, Role
from icdesk.db.errors import IcdeskError
from icdesk.engine.codesets import catalog
from icdesk.engine.crosswalks.formats.importing import ImportReport, MapImport, import_map
from icdesk.engine.crosswalks.formats.links import ColumnRole
from icdesk.engine.crosswalks.propose.options import job_name
from icdesk.engine.files.columns import UnreadColumnsError
from icdesk.tui.widgets.dialogs import Menu, TextPage, TextPrompt, ask_file_to_read, paragraphs
from icdesk.tui.widgets.keys import keys, slow
from icdesk.tui.widgets.page import Page

_MOST_ROWS_SHOWN = 200
_ROLES = {"decisions, to go on reviewing": Role.WORKING, "a reference": Role.REFERENCE}
_COLUMN_ROLES = {
    "a code that the target requires (AND)": ColumnRole.AND,
    "an alternative target (OR)": ColumnRole.OR,
} | {role.value: role for role in ColumnRole if role not in (ColumnRole.AND, ColumnRole.OR)}


class ImportPreview(TextPage):
    KEYS = (
        slow(keys("enter", "import the file", lambda page: page.confirm(), "import")),
        slow(
            keys(
                "o", "overwrite or keep rows that differ", lambda p: p.switch(), "overwrite or keep"
            )
        ),
        *TextPage.KEYS,
    )

    def __init__(self, below: Page, request: MapImport, report: ImportReport) -> None:
        mode = "overwriting" if request.overwrite else "keeping"
        lines = list(report.lines(_MOST_ROWS_SHOWN))
        heading = f"preview for {request.name}, {mode} rows that differ"
        super().__init__(heading, cache(lambda width: paragraphs(lines, width)))
        self._below = below
        self._request = request
        self._report = report

    def switch(self) -> None:
        self.close()
        _preview(self._below, replace(self._request, overwrite=not self._request.overwrite))

    def confirm(self) -> str:
        self.close()
        bench = self._below.bench
        report = import_map(bench.store, self._request, bench.user, self._report)
        self._below.show_new(job_name(self._request.name))
        return report.headline


class UnreadColumns(TextPage):
    KEYS = (
        slow(keys("w", "leave these columns unread", lambda p: p.waive(), "ignore these columns")),
        keys("r", "read a column, in a role", lambda page: page.ask_role(), "read a column"),
        *TextPage.KEYS,
    )

    def __init__(self, below: Page, request: MapImport, refusal: UnreadColumnsError) -> None:
        first, *rest = str(refusal).split("\n")
        # The refusal's last lines name options, which keys replace here.
        lines = [first, *(line for line in rest if line.startswith(" "))]
        lines.append("Press r to read a column, or w to see the import without them.")
        super().__init__("columns that are not read", lambda width: paragraphs(lines, width))
        self._below = below
        self._request = request
        self._columns = refusal.columns

    def waive(self) -> None:
        self.close()
        chosen = self._request.columns
        columns = replace(chosen, ignored=chosen.ignored + self._columns)
        _preview(self._below, replace(self._request, columns=columns))

    def ask_role(self) -> None:
        bench, chosen = self._below.bench, self._request.columns

        def with_column(header: str) -> None:
            def with_role(role: ColumnRole) -> None:
                self.close()
                columns = replace(chosen, named=(*chosen.named, (role, header)))
                _preview(self._below, replace(self._request, columns=columns))

            bench.open(Menu(f"read {header} as", _COLUMN_ROLES, with_role))

        bench.open(Menu("read which column", {c: c for c in self._columns}, with_column))


def ask_import(page: Page, map_: Map | None) -> None:
    """Into the given map or a new one. Without a map, or with a frozen one, into a new one."""
    bench = page.bench

    def into(map_: Map, path: Path) -> None:
        _preview(page, MapImport(map_.name, path, map_.source.name, map_.target.name, map_.role))

    def with_path(path: Path) -> None:
        if map_ is None or map_.role is Role.FROZEN:
            _ask_new_map(page, path)
            return
        choices: dict[str, Callable[[], None]] = {
            map_.name: lambda: into(map_, path),
            "a new map": lambda: _ask_new_map(page, path),
        }
        bench.open(Menu("import into", choices, lambda choice: choice()))

    question = "Import which file? A table, GEM, WHO map, SSSOM, FHIR ConceptMap or Usagi file."
    ask_file_to_read(page, question, with_path)


def _ask_new_map(page: Page, path: Path) -> None:
    bench = page.bench
    sets = {name: name for name in catalog.names(bench.store)}

    def with_source(source: str) -> None:
        bench.open(Menu("it maps to", sets, lambda to: with_sets(MapImport("", path, source, to))))

    def with_sets(request: MapImport) -> None:
        bench.open(Menu("import as", _ROLES, lambda role: with_role(replace(request, role=role))))

    def with_role(request: MapImport) -> None:
        def with_name(name: str) -> None:
            _preview(page, replace(request, name=name))

        bench.open(TextPrompt("Name the map.", with_name, path.stem))

    bench.open(Menu("it maps from", sets, with_source))


def _preview(page: Page, request: MapImport) -> None:
    bench = page.bench
    try:
        report = import_map(bench.store, replace(request, dry_run=True), bench.user)
    except UnreadColumnsError as unread:
        bench.open(UnreadColumns(page, request, unread))
    except IcdeskError as refusal:
        # A refusal lists rows, which the message line has no room for.
        lines = str(refusal).split("\n")
        bench.open(TextPage("the file cannot be imported", lambda width: paragraphs(lines, width)))
    else:
        bench.open(ImportPreview(page, request, report))
