"""The menu behind reporting on a map, freezing, comparing and upgrading it, and keeping it safe."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from pathlib import Path

from icdesk.db.charts.annotations import AnnotationSet
from icdesk.db.codesets import code_sets
from icdesk.db.codesets.codes import CodeSet, System
from icdesk.db.crosswalks import maps
from icdesk.db.crosswalks.rows import Map, Role
from icdesk.db.errors import IcdeskError
from icdesk.engine import audit
from icdesk.engine.backup import back_up
from icdesk.engine.codesets import releases
from icdesk.engine.codesets.formats.icd10cm_conversion import read_conversions
from icdesk.engine.crosswalks.propose.options import job_name
from icdesk.engine.crosswalks.versions import versions
from icdesk.engine.crosswalks.versions.html_report import write_page
from icdesk.engine.crosswalks.versions.report import MapReport, Section, map_report, shown
from icdesk.engine.crosswalks.versions.upgrade import MapUpgrade, upgrade
from icdesk.tui.crosswalks.recode_forms import ask_apply, ask_compose
from icdesk.tui.widgets.dialogs import Menu, TextPage, TextPrompt, ask_file_to_write, typed_path
from icdesk.tui.widgets.lines import LABEL, Lines, plain, rule, wrap
from icdesk.tui.widgets.page import Page

_MOST_ROWS_SHOWN = 500


@dataclass(frozen=True)
class _Release:
    side: str
    old: CodeSet
    new: CodeSet
    table: Path | None = None


def ask_lifecycle(page: Page, work: Map | AnnotationSet | None) -> None:
    name = work.name if work else page.bench.store.path.stem
    actions: dict[str, Callable[[], None]] = {}
    if isinstance(work, Map):
        actions["read the report"] = lambda: _show_report(page, work)
        actions["save the report as HTML"] = lambda: _save_report(page, work)
        if work.role is Role.WORKING:
            actions["freeze a version"] = lambda: _freeze(page, work)
        actions["compare with another version or map"] = lambda: _compare(page, work)
        actions["see what a new release changes"] = lambda: _ask_release(page, work, _show_release)
        if work.role is not Role.REFERENCE:
            actions["upgrade to a new release"] = lambda: _ask_release(page, work, _upgrade)
        actions["recode a data file"] = lambda: ask_apply(page, work)
        actions["chain with another map"] = lambda: ask_compose(page, work)
    actions["export the audit log"] = lambda: _ask_file(
        page, f"{name}-log.csv", lambda path: audit.export(page.bench.store, work, path)
    )
    actions["back up the database"] = lambda: _back_up(page)
    page.bench.open(Menu(name, actions, lambda action: action()))


def _show_report(page: Page, map_: Map) -> None:
    report = map_report(page.bench.store, map_)
    page.bench.open(TextPage(report.title, cache(lambda width: _report_lines(report, width))))


def _report_lines(report: MapReport, width: int) -> Lines:
    lines = [line for remark in report.remarks for line in wrap(remark, width)]
    for section in report.sections:
        lines.append(rule(section.title, width))
        lines += wrap(section.remark, width) if section.remark else []
        lines += _table(section, width) if section.rows else []
        lines += _rest(len(section.rows), "Nothing to list.", "the HTML page", width)
    return lines


def _table(section: Section, width: int) -> Lines:
    """In columns where they fit, and else each row as a paragraph."""
    header = [column.replace("_", " ") for column in section.columns]
    rows = [[shown(value) for value in row] for row in section.rows[:_MOST_ROWS_SHOWN]]
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    top, *aligned = ("  ".join(map(str.ljust, row, widths)) for row in (header, *rows))
    if len(top) <= width:
        return [plain(top, LABEL), *map(plain, aligned)]
    lines: Lines = []
    for first, *rest in rows:
        cells = (f"{column}: {cell}" for column, cell in zip(header[1:], rest, strict=True))
        lines += wrap("; ".join(cells), width, label=first.ljust(widths[0] + 2))
    return lines


def _rest(count: int, nothing: str, where: str, width: int) -> Lines:
    if count > _MOST_ROWS_SHOWN:
        return wrap(f"And {count - _MOST_ROWS_SHOWN:,} more, which {where} lists.", width)
    return [] if count else wrap(nothing, width)


def _save_report(page: Page, map_: Map) -> None:
    store = page.bench.store
    _ask_file(page, f"{map_.name}.html", lambda path: write_page(map_report(store, map_), path))


def _back_up(page: Page) -> None:
    store = page.bench.store
    initial = f"{store.path.stem}-{date.today()}.db"
    page.bench.open(
        TextPrompt("Name a new file.", lambda name: back_up(store, typed_path(name)), initial)
    )


def _ask_file(page: Page, initial: str, write: Callable[[Path], None]) -> None:
    def save(path: Path) -> str:
        write(path)
        return f"Wrote {path}."

    ask_file_to_write(page, "Write to which file?", initial, save)


def _freeze(page: Page, map_: Map) -> None:
    bench = page.bench

    def with_version(version: str) -> str:
        frozen = versions.freeze(bench.store, map_, version, bench.user)
        page.poll()
        return versions.frozen_summary(bench.store, frozen)

    bench.open(TextPrompt("Name the version, such as v1.", with_version))


def _compare(page: Page, map_: Map) -> None:
    bench = page.bench
    others = [m for m in maps.all_maps(bench.store) if m != map_]
    choices = {other.name: other for other in others if versions.are_comparable(other, map_)}
    if not choices:
        raise IcdeskError("There is nothing to compare it with. Freeze a version first.")

    def with_other(other: Map) -> None:
        found = versions.differences(bench.store, other, map_)

        def content(width: int) -> Lines:
            lines = wrap(releases.counted(row.change for row in found), width)
            for row in found[:_MOST_ROWS_SHOWN]:
                lines += wrap(plain(f"{row.source} {row.title}: {row.change}", "bold"), width)
                lines += wrap(f"{row.before or '-'}  >  {row.after or '-'}", width, label="  ")
            return lines + _rest(len(found), "No row differs.", "`icdesk map diff`", width)

        bench.open(TextPage(f"from {other.name} to {map_.name}", cache(content)))

    bench.open(Menu("show the changes since", choices, with_other))


def _ask_release(page: Page, map_: Map, then: Callable[[Page, Map, _Release], None]) -> None:
    bench = page.bench
    choices = {
        f"{old.name} to {new.name}, as the {side}": _Release(side, old, new)
        for side, old in (("source", map_.source), ("target", map_.target))
        for new in code_sets.all_sets(bench.store)
        if new.system is old.system and new != old
    }
    if not choices:
        raise IcdeskError("There is no other release. Add one with `icdesk codes import`.")

    def with_release(release: _Release) -> None:
        def with_table(name: str) -> None:
            then(page, map_, replace(release, table=typed_path(name) if name else None))

        if release.new.system is System.ICD10CM:
            question = "Which file is CDC's conversion table? Leave this empty to do without."
            bench.open(TextPrompt(question, with_table))
        else:
            with_table("")

    bench.open(Menu("which release?", choices, with_release))


def _show_release(page: Page, map_: Map, release: _Release) -> None:
    conversions = read_conversions(release.table) if release.table else None
    diff = releases.compare(page.bench.store, release.old, release.new, conversions)
    # New codes are the most numerous, and touch no decision.
    changes = sorted(diff.changes.values(), key=lambda c: c.change is releases.Fate.ADDED)

    def content(width: int) -> Lines:
        lines = wrap(releases.counted(change.change for change in changes), width)
        for change in changes[:_MOST_ROWS_SHOWN]:
            lines += wrap(change.description, width, label=f"{change.change:<9} {change.code:<9} ")
        return lines + _rest(len(changes), "No code differs.", "`icdesk codes diff`", width)

    page.bench.open(TextPage(f"from {release.old.name} to {release.new.name}", cache(content)))


def _upgrade(page: Page, map_: Map, release: _Release) -> None:
    bench, new = page.bench, release.new.name
    source, target = (new, None) if release.side == "source" else (None, new)

    def with_name(name: str) -> str:
        request = MapUpgrade(name, source, target, release.table)
        outcome = upgrade(bench.store, map_, request, bench.user)
        page.show_new(job_name(name))
        return str(outcome)

    bench.open(TextPrompt("Name the new map.", with_name, f"{map_.name.partition('@')[0]}-{new}"))
