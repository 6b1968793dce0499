"""The short runs of questions behind starting an annotation set and exporting it."""

from collections.abc import Callable, Collection
from pathlib import Path

from icdesk.db import limits, names
from icdesk.db.charts import annotation_sets, notes
from icdesk.db.charts.annotations import AnnotationSet, CodeStatus, Corpus
from icdesk.db.errors import IcdeskError
from icdesk.engine.charts.formats.exporting import EvidenceFormat, ExportReport, export_evidence
from icdesk.engine.charts.suggest.run import Suggest
from icdesk.engine.codesets import catalog
from icdesk.engine.crosswalks.formats.statuses import CODE_STATUS_GROUPS
from icdesk.engine.runtime import jobs
from icdesk.tui.widgets.dialogs import Menu, TextPrompt, ask_file_to_write
from icdesk.tui.widgets.page import Page

_SUFFIXES = {EvidenceFormat.CSV: "csv", EvidenceFormat.JSONL: "jsonl", EvidenceFormat.MDACE: "json"}
_FINAL = CODE_STATUS_GROUPS["final"]
_EXPORTS = {
    "every code as CSV, rejected and undecided ones too": (EvidenceFormat.CSV, ()),
    "the final codes as CSV: accepted, without evidence, or imported": (EvidenceFormat.CSV, _FINAL),
    "the whole set as JSON Lines": (EvidenceFormat.JSONL, ()),
    "the codes with evidence as MDACE": (EvidenceFormat.MDACE, ()),
}


def job_name(annotation_set: AnnotationSet) -> str:
    return Suggest(annotation_set.corpus.name, "", annotation_set.name).job_name


def ask_suggest(page: Page) -> None:
    def start(corpus: Corpus, codes: str, name: str) -> None:
        jobs.start(page.bench.store, Suggest(corpus.name, codes, name), page.bench.user)

    _ask_set(page, "suggested", start)


def ask_empty_set(page: Page) -> None:
    store = page.bench.store

    def start(corpus: Corpus, codes: str, name: str) -> None:
        if annotation_sets.find(store, corpus, name):
            raise IcdeskError(f"{corpus.name}:{name} exists. Open it, or give another name.")
        annotation_sets.ensure(store, corpus, name, [catalog.code_set(store, codes)])

    _ask_set(page, page.bench.user, start)


def _ask_set(page: Page, default: str, start: Callable[[Corpus, str, str], None]) -> None:
    bench = page.bench
    corpora = {corpus.name: corpus for corpus in notes.all_corpora(bench.store)}
    if not corpora:
        raise IcdeskError("There are no notes yet. Add some with `icdesk notes import`.")

    def with_corpus(corpus: Corpus) -> None:
        choices = {name: name for name in catalog.names(bench.store)}
        bench.open(Menu("code with", choices, lambda codes: with_codes(corpus, codes)))

    def with_codes(corpus: Corpus, codes: str) -> None:
        def with_name(name: str) -> None:
            if not name or ":" in name:
                raise IcdeskError("Nothing was started. Give the set a name, without a colon.")
            limits.check_name(name, "Nothing was started")
            start(names.current(bench.store, corpus), codes, name)
            page.show_new(Suggest(corpus.name, codes, name).job_name)

        bench.open(TextPrompt("Name the annotation set.", with_name, default))

    bench.open(Menu("which notes", corpora, with_corpus))


def ask_export(page: Page, annotation_set: AnnotationSet) -> None:
    bench = page.bench

    def with_format(format_: EvidenceFormat, statuses: Collection[CodeStatus]) -> None:
        def write(path: Path) -> str:
            now = names.current(bench.store, annotation_set)
            report = export_evidence(
                bench.store, now.corpus.name, now.name, path, format=format_, statuses=statuses
            )
            return _summary(report, path)

        name = f"{annotation_set.corpus.name}-{annotation_set.name}.{_SUFFIXES[format_]}"
        ask_file_to_write(page, "Export to which file? It will quote the notes.", name, write)

    bench.open(Menu("export", _EXPORTS, lambda choice: with_format(*choice)))


def _summary(report: ExportReport, path: Path) -> str:
    parts = [
        f"Codes written to {path}: {report.codes:,}, of which undecided: {report.undecided:,}.",
        *(f"{loss}: {count:,}." for loss, count in report.losses.items()),
        f"The format holds no {report.cannot_hold}." if report.cannot_hold else "",
    ]
    return " ".join(filter(None, parts))
