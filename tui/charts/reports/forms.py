"""The questions that lead from an annotation set to one of its reports."""

from collections.abc import Callable

from icdesk.db.charts import annotation_sets, notes
from icdesk.db.charts.annotations import AnnotationSet
from icdesk.db.errors import IcdeskError
from icdesk.engine.charts.evaluate.analysis import analyze
from icdesk.engine.charts.evaluate.comparison import compare
from icdesk.engine.charts.evaluate.evaluation import Evaluate, EvidenceEvaluation
from icdesk.tui.charts.reports.screen import EvaluationPage, ReportPage
from icdesk.tui.widgets.dialogs import Menu
from icdesk.tui.widgets.page import Page


def ask_report(page: Page, annotation_set: AnnotationSet) -> None:
    bench, store, corpus = page.bench, page.bench.store, annotation_set.corpus.name
    corpora = sorted(notes.all_corpora(store), key=lambda found: found != annotation_set.corpus)
    labels = [other.label for found in corpora for other in annotation_sets.all_sets(store, found)]

    def ask(question: str, then: Callable[[str], None], taken: str = "") -> None:
        others = {label: label for label in labels if label not in (annotation_set.label, taken)}
        if not others:
            raise IcdeskError("That needs another set. Add one with `icdesk evidence import`.")
        bench.open(Menu(question, others, then))

    def show_evaluation(gold: str) -> None:
        evaluation = EvidenceEvaluation(store, Evaluate(corpus, annotation_set.label, gold))
        bench.open(EvaluationPage(store, evaluation))

    def show_analysis(against: str | None = None) -> None:
        bench.open(ReportPage(analyze(store, corpus, annotation_set.label, against)))

    def show_comparison(against: str, gold: str | None = None) -> None:
        bench.open(ReportPage(compare(store, corpus, annotation_set.label, against, gold)))

    def ask_gold(against: str) -> None:
        ask("which set is gold", lambda gold: show_comparison(against, gold), against)

    reports = {
        "evaluate it against gold": lambda: ask("which set is gold", show_evaluation),
        "analyze its evidence": show_analysis,
        "analyze it beside a more complete set": lambda: ask("beside which set", show_analysis),
        "compare it and another set against gold": lambda: ask("with which set", ask_gold),
        "compare it with another coder's set": lambda: ask("with which set", show_comparison),
    }
    bench.open(Menu(f"measure {annotation_set.label}", reports, lambda start: start()))
