"""The questions behind recoding a data file with a map, and chaining two maps."""

from dataclasses import dataclass, replace
from pathlib import Path

from icdesk.db.crosswalks import maps
from icdesk.db.crosswalks.rows import Map, Role
from icdesk.db.errors import IcdeskError
from icdesk.engine.crosswalks.compose.compose import compose
from icdesk.engine.crosswalks.propose.options import job_name
from icdesk.engine.crosswalks.recode.apply import UnsplitListsError, apply_map, summary_lines
from icdesk.engine.crosswalks.recode.mixed_systems import Mixed, MixedSystemsError
from icdesk.engine.crosswalks.recode.options import Many
from icdesk.tui.widgets.dialogs import (
    Menu,
    TextPage,
    TextPrompt,
    ask_file_to_read,
    ask_file_to_write,
    paragraphs,
)
from icdesk.tui.widgets.page import Page

_POLICIES = {
    "the whole entry in one cell": Many.JOIN,
    "its first alternative": Many.FIRST,
    "nothing": Many.BLANK,
    "a row for each target": Many.ROWS,
}


@dataclass(frozen=True, slots=True)
class _Recoding:
    map: Map
    path: Path
    output: Path
    columns: list[str]
    many: Many
    where: str | None = None
    mixed: Mixed = Mixed.REFUSE
    split: bool = False


def ask_apply(page: Page, map_: Map) -> None:
    bench = page.bench

    def with_file(path: Path) -> None:
        question = "Which columns hold codes? Put commas between their names."
        bench.open(TextPrompt(question, lambda names: with_columns(path, names.split(",")), "code"))

    def with_columns(path: Path, columns: list[str]) -> None:
        heading = "for a source with several targets, write"
        bench.open(Menu(heading, _POLICIES, lambda many: with_policy(path, columns, many)))

    def with_policy(path: Path, columns: list[str], many: Many) -> None:
        def write(output: Path) -> None:
            names = [column.strip() for column in columns]
            _recode(page, _Recoding(map_, path, output, names, many))

        ask_file_to_write(page, "Write to which file?", f"{path.stem}-recoded.csv", write)

    ask_file_to_read(page, "Recode which CSV or TSV file? Only decided rows are used.", with_file)


def _recode(page: Page, job: _Recoding) -> None:
    """Asks about a mixed column, or lists in cells, only when the file turns out to have them."""
    bench = page.bench

    def offer(heading: str, choices: dict[str, _Recoding | None]) -> None:
        bench.open(Menu(heading, choices, lambda chosen: _recode(page, chosen) if chosen else None))

    splitting = {"recode each code of a list": replace(job, split=True)}
    try:
        applied = apply_map(
            *(bench.store, job.map, job.path, job.output, job.columns),
            many=job.many,
            where=job.where,
            mixed=job.mixed,
            split=job.split,
        )
    except MixedSystemsError as error:
        offer("this file mixes code systems", _ways_to_unmix(job, error))
        return
    except UnsplitListsError:
        offer("the cells list several codes", {**splitting, "recode nothing": None})
        return
    lines = [*summary_lines(applied), f"See {job.output}."]
    bench.open(TextPage("recoded", lambda width: paragraphs(lines, width)))
    if applied.unsplit_lists:
        heading = f"cells that list several codes: {applied.unsplit_lists:,}"
        offer(heading, {**splitting, "leave them unknown": None})


def _ways_to_unmix(job: _Recoding, error: MixedSystemsError) -> dict[str, _Recoding | None]:
    ways: dict[str, _Recoding | None] = {f"recode nothing. {error.finding}": None}
    if error.selection:
        ways[f"recode only the rows with {error.selection}"] = replace(job, where=error.selection)
    if job.mixed is Mixed.REFUSE:
        ways["leave such codes blank"] = replace(job, mixed=Mixed.BLANK)
    ways[f"recode them all as {job.map.source.system.label}"] = replace(job, mixed=Mixed.RECODE)
    return ways


def ask_compose(page: Page, first: Map) -> None:
    bench = page.bench
    onward = {m.name: m for m in maps.all_maps(bench.store) if m.source == first.target}
    if not onward:
        raise IcdeskError(f"No map starts from {first.target.name}. Make or import one first.")

    def with_second(second: Map) -> None:
        def with_name(name: str) -> str:
            composed = compose(bench.store, name, [first, second], Role.WORKING, bench.user)
            page.show_new(job_name(name))
            return str(composed)

        name = f"{first.source.name}-{second.target.name}"
        bench.open(TextPrompt("Name the new map.", with_name, name))

    bench.open(Menu(f"go on from {first.name} with", onward, with_second))
