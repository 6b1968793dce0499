"""The short runs of questions behind starting a map, exporting it and choosing a queue."""

from dataclasses import replace
from pathlib import Path

from icdesk.db.codesets import code_sets
from icdesk.db.crosswalks.queues import Order, Queue
from icdesk.db.crosswalks.rows import Map, Role, Status
from icdesk.engine.codesets import catalog
from icdesk.engine.crosswalks import map_names
from icdesk.engine.crosswalks.formats import exporting
from icdesk.engine.crosswalks.formats.export_formats import BY_SUFFIX
from icdesk.engine.crosswalks.formats.statuses import STATUS_GROUPS
from icdesk.engine.crosswalks.propose.options import Method
from icdesk.engine.crosswalks.propose.run import MapRun
from icdesk.engine.crosswalks.review.desk import Desk
from icdesk.engine.runtime import jobs
from icdesk.tui.widgets.dialogs import Menu, TextPage, TextPrompt, ask_file_to_write, paragraphs
from icdesk.tui.widgets.page import Page

_EXPORT_SHAPES = {
    "the map as CSV": (".csv", None),
    "the map as an Excel workbook": (".xlsx", None),
    "the map as a GEM": ("-gem.txt", None),
    "the map as SSSOM": (".sssom.tsv", None),
    "the map as a FHIR ConceptMap": (".json", None),
    "the first 3 candidates": ("-candidates.csv", 3),
    "the first 10 candidates": ("-candidates.csv", 10),
}


def ask_run(page: Page) -> None:
    bench = page.bench
    sets = {name: name for name in catalog.names(bench.store)}

    def with_source(source: str) -> None:
        others = {name: name for name in sets if name != source}
        bench.open(Menu("map to", others, lambda target: with_sets(MapRun("", source, target))))

    def with_sets(run: MapRun) -> None:
        question = f"Which chapter of {run.source}? Give its number, or nothing for all."
        bench.open(
            TextPrompt(question, lambda n: with_chapter(replace(run, source_chapter=n or None)))
        )

    def with_chapter(run: MapRun) -> None:
        # A built-in set that is not stored yet is slow to load, so the job checks that one.
        if run.source_chapter and (source := code_sets.find_set(bench.store, run.source)):
            catalog.chapter(bench.store, source, run.source_chapter)
        methods = {method.value: method for method in (Method.RANKED, Method.TITLES)}
        bench.open(Menu("method", methods, lambda method: with_method(replace(run, method=method))))

    def with_method(run: MapRun) -> None:
        name = "-".join(filter(None, [run.source, run.target, run.source_chapter]))
        bench.open(TextPrompt("Name the map.", lambda name: start(replace(run, name=name)), name))

    def start(run: MapRun) -> None:
        map_names.check_names(bench.store, run.name, run.source, run.target, Role.WORKING)
        jobs.start(bench.store, run, bench.user)
        page.show_new(run.job_name)

    bench.open(Menu("map from", sets, with_source))


def ask_export(page: Page, map_: Map) -> None:
    bench = page.bench

    def with_statuses(statuses: frozenset[Status] | None) -> None:
        bench.open(Menu("export", _EXPORT_SHAPES, lambda shape: with_shape(statuses, *shape)))

    def with_shape(statuses: frozenset[Status] | None, ending: str, count: int | None) -> None:
        def write(path: Path) -> str | None:
            format_ = BY_SUFFIX.get(path.suffix.lower()) or BY_SUFFIX[Path(f"x{ending}").suffix]
            summary = exporting.export(bench.store, map_, path, format_, statuses, count)
            lines = [*summary.lines, f"See {path}."]
            if format_.is_table:
                return " ".join(lines)
            bench.open(TextPage("exported", lambda width: paragraphs(lines, width)))
            return None

        ask_file_to_write(page, "Export to which file?", map_.name + ending, write)

    bench.open(Menu("export which rows", {**STATUS_GROUPS, "all": None}, with_statuses))


def ask_queue(page: Page, desk: Desk) -> None:
    bench, queue = page.bench, desk.queue

    def order() -> None:
        orders = {order.value: replace(queue, order=order) for order in Order}
        bench.open(Menu("order", orders, desk.use_queue))

    def status() -> None:
        groups = {name: replace(queue, statuses=s) for name, s in STATUS_GROUPS.items()}
        bench.open(Menu("status", groups, desk.use_queue))

    def chapter() -> None:
        tops = code_sets.children(desk.store, desk.map.source, None)
        titles = {code.chapter: code.title for code in tops}
        chapters = {"all": replace(queue, chapter="")} | {
            f"{number} {titles.get(number, '')}": replace(queue, chapter=number)
            for number in code_sets.chapters(desk.store, desk.map.source)
        }
        bench.open(Menu("chapter", chapters, desk.use_queue))

    def text() -> None:
        question = "Show sources with these words, or whose code starts so. Nothing shows all."
        bench.open(
            TextPrompt(question, lambda t: desk.use_queue(replace(queue, text=t)), queue.text)
        )

    actions = {
        "order": order,
        "filter by status": status,
        "filter by chapter": chapter,
        "filter by text": text,
        "clear the filters": lambda: desk.use_queue(Queue(queue.order)),
    }
    bench.open(Menu(f"queue: {queue_label(queue)}", actions, lambda action: action()))


def queue_label(queue: Queue) -> str:
    group = next(name for name, s in STATUS_GROUPS.items() if s == queue.statuses)
    parts = [
        queue.order.value,
        group if group != "all" else "",
        f"chapter {queue.chapter}" if queue.chapter else "",
        f'"{queue.text}"' if queue.text else "",
        f"sample of {len(queue.only)}" if queue.only else "",
    ]
    return ", ".join(filter(None, parts))
