"""Evaluating an annotation set's codes and evidence against a gold set."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from icdesk.db.store import Store
from icdesk.engine.charts.evaluate import loaded_sets, match_tables, meaning, scores
from icdesk.engine.charts.evaluate.cases import WINDOW, JudgedCase, judge, units_remark
from icdesk.engine.charts.evaluate.loaded_sets import LoadedSet
from icdesk.engine.charts.evaluate.matching import Match
from icdesk.engine.charts.evaluate.report import Case, Report, ReportTable
from icdesk.engine.charts.notes.leakage import shared_notes
from icdesk.engine.models.encoders.hub import FAST_ENCODER
from icdesk.engine.runtime.progress import Progress, silent
from icdesk.engine.text.normalise import base_language

_USUAL_THRESHOLD = 0.5


@dataclass(frozen=True)
class Evaluate:
    corpus: str
    set_name: str
    gold: str
    systems: Sequence[str] = ()
    window: int = WINDOW
    threshold: float = 0
    trained_on: str | None = None
    encoder: str | None = None

    @property
    def job_name(self) -> str:
        return f"meaning {self.set_name} against {self.gold}"

    def execute(self, store: Store, user: str, progress: Progress) -> str:
        """As a background job, it stores the SBERT estimates that a screen then shows."""
        count = EvidenceEvaluation(store, self).estimate_meaning(progress)
        return f"No-match cases with an SBERT estimate: {count:,}."


class EvidenceEvaluation:
    def __init__(self, store: Store, request: Evaluate) -> None:
        self._store, self.request = store, request
        tested = loaded_sets.load_set(store, request.corpus, request.set_name)
        gold = loaded_sets.load_set(store, request.corpus, request.gold).asserted()
        systems = loaded_sets.chosen_systems([tested], request.systems)
        common = loaded_sets.on_common_notes([tested, gold], systems)
        self._title = f"{tested.label} against {gold.label}"
        self._judged = judge(loaded_sets.cases_of(common), request.window, request.threshold)
        self._remarks = [
            loaded_sets.scope_remark([tested, gold], common[0], systems),
            units_remark(self._judged, request.window),
            *_threshold_remarks(common[0], request.threshold),
        ]
        warnings = [self._leakage(common[0]), _undecided(common[1])]
        self._warnings = [warning for warning in warnings if warning]
        self._tables, self._skipped = _measured(self._judged)

    @property
    def no_match(self) -> list[Case]:
        """The cases whose evidence misses gold's, on notes with text."""
        return [one.case for one in self._judged if one.match is Match.NO_MATCH and one.has_text]

    def estimate_meaning(self, progress: Progress = silent) -> int:
        """The one step that runs a model. Returns how many cases it covers."""
        named = self.request.encoder
        # The default encoder knows only English.
        cases = [c for c in self.no_match if named or base_language(c.note.language) == "en"]
        meaning.encode_cases(self._store, cases, named or FAST_ENCODER, progress)
        return len(cases)

    def report(self) -> Report:
        """With the estimates and verdicts as they are stored now."""
        meanings = [meaning.meaning_of(self._store, case) for case in self.no_match]
        tables, skipped = list(self._tables), list(self._skipped)
        if meanings:
            tables.append(meaning.meaning_table(meanings))
        if lacking := sum(not found.similarity for found in meanings):
            skipped.append(
                f"The SBERT estimate, for {lacking:,} no-match cases: no encoder has read them. "
                "Notes that are not in English need an --encoder for their language."
            )
        return Report(self._title, tables, self._remarks, self._warnings, skipped)

    def _leakage(self, tested: LoadedSet) -> str:
        if not self.request.trained_on:
            return ""
        training = loaded_sets.load_set(self._store, self.request.corpus, self.request.trained_on)
        shared = shared_notes(training.notes.values(), tested.notes.values())
        return shared.warning(training.label, tested.label)


def _measured(judged: Sequence[JudgedCase]) -> tuple[list[ReportTable], list[str]]:
    """The tables that these cases allow, and why each other one is missing."""
    tables, skipped = [scores.code_table(judged), scores.outcome_table(judged)], []
    if not any(one.match for one in judged):
        return tables, ["Every measure of evidence: gold has codes, but no evidence."]
    tables += [match_tables.match_table(judged), scores.evidence_table(judged)]
    if probabilities := match_tables.probability_table(judged):
        tables.append(probabilities)
    else:
        skipped.append("Probability by match type: the set has no confidences.")
    if not all(one.has_text for one in judged):
        skipped.append(
            "Token measures, lengths in words and the meaning of no-match cases, for notes "
            "without text. Add it with `icdesk notes import`."
        )
    return [*tables, *match_tables.length_tables(judged)], skipped


def _threshold_remarks(tested: LoadedSet, threshold: float) -> Iterator[str]:
    cut = threshold or _USUAL_THRESHOLD
    low = sum(
        code.confidence is not None and code.confidence < cut for code in tested.codes.values()
    )
    if threshold:
        yield f"Codes that are not predicted, being under the threshold of {cut}: {low:,}."
    elif low:
        yield f"Codes under {cut} that count as predicted: {low:,}. See --threshold."


def _undecided(gold: LoadedSet) -> str:
    count = sum(code.status.awaits_decision for code in gold.codes.values())
    return f"Warning: gold holds codes that nobody has decided: {count:,}." if count else ""
