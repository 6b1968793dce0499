"""Whether evidence that misses the gold words still means the same: estimates and verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache

from icdesk.db import log
from icdesk.db.charts import similarities
from icdesk.db.charts.similarities import Similarity
from icdesk.db.crosswalks.rows import compact_json
from icdesk.db.store import Store
from icdesk.engine.charts.evaluate.report import Case, CaseSide, ReportRow, ReportTable, counted
from icdesk.engine.charts.language import Language
from icdesk.engine.runtime.progress import Progress

SAME_FROM_COSINE = 0.7
_CASES_PER_COMMIT = 200

language_named = cache(Language)


class MeaningVerdict(StrEnum):
    SAME = "same"
    DIFFERENT = "different"


@dataclass(frozen=True, slots=True)
class Meaning:
    case: Case
    same_lemmas: bool
    similarity: Similarity | None
    verdict: MeaningVerdict | None

    @property
    def same_by_encoder(self) -> bool | None:
        return self.similarity.cosine >= SAME_FROM_COSINE if self.similarity else None

    @property
    def same_by_person(self) -> bool | None:
        return self.verdict is MeaningVerdict.SAME if self.verdict else None


def meaning_of(store: Store, case: Case) -> Meaning:
    """From the lemmas and what is stored. It runs no model."""
    lemmas = language_named(case.note.language).concepts
    tested = {lemma for quote in _quotes(case, case.sides[0]) for lemma in lemmas(quote)}
    wanted = (set(lemmas(quote)) for quote in _quotes(case, case.sides[-1]))
    verdict = log.current(store, _scope(case), _subject(case))
    return Meaning(
        case,
        any(gold and gold <= tested for gold in wanted),
        similarities.get(store, case.note.id, _passages(case)),
        MeaningVerdict(verdict) if verdict else None,
    )


def encode_cases(store: Store, cases: Sequence[Case], name: str, progress: Progress) -> None:
    """Store, for each case that lacks it, the cosine of its closest two pieces of evidence."""
    known = (similarities.get(store, case.note.id, _passages(case)) for case in cases)
    due = [case for case, old in zip(cases, known, strict=True) if not old or old.encoder != name]
    if not due:
        return
    from icdesk.engine.models.encoders.encoder import Encoder

    encoder = Encoder(name)
    for start in range(0, len(due), _CASES_PER_COMMIT):
        progress("comparing meanings", start, len(due))
        batch = due[start : start + _CASES_PER_COMMIT]
        texts = sorted({q for case in batch for side in case.sides for q in _quotes(case, side)})
        vectors, place = encoder.encode_private(texts), {text: n for n, text in enumerate(texts)}
        found = []
        for case in batch:
            tested, gold = ([place[q] for q in _quotes(case, side)] for side in case.sides)
            cosine = float((vectors[tested] @ vectors[gold].T).max())
            found.append(Similarity(case.note.id, _passages(case), name, cosine))
        similarities.put(store, found)


def meaning_table(meanings: Sequence[Meaning]) -> ReportTable:
    answers: dict[str, list[bool | None]] = {
        "lemmas (estimate)": [m.same_lemmas for m in meanings],
        "SBERT (estimate)": [m.same_by_encoder for m in meanings],
        "confirmed by a person": [m.same_by_person for m in meanings],
    }
    rows = [
        ReportRow(
            label,
            [
                counted(m.case for m, answer in zip(meanings, given, strict=True) if answer is kind)
                for kind in (True, False, None)
            ],
        )
        for label, given in answers.items()
    ]
    encoders = ", ".join(sorted({m.similarity.encoder for m in meanings if m.similarity}))
    remark = "Same by lemmas: it has every lemma of a gold piece."
    if encoders:
        remark += f" Same by SBERT: a cosine of {SAME_FROM_COSINE} or more under {encoders}."
    title = "No match, but the same meaning?"
    return ReportTable("meaning", title, ("same", "different", "not judged"), rows, "same", remark)


class MeaningQueue:
    """A person's pass over one set's no-match cases. A verdict lapses if the evidence changes."""

    def __init__(self, store: Store, cases: Sequence[Case], user: str) -> None:
        self._store, self._user = store, user
        self.cases = cases
        self._places = {_subject(case): place for place, case in enumerate(cases)}

    def next_open(self, start: int) -> int | None:
        """The first case without a verdict from this place on, going round."""
        subjects, scope = list(self._places), _scope(self.cases[0])
        places = (*range(start, len(subjects)), *range(start))
        return next((p for p in places if not log.current(self._store, scope, subjects[p])), None)

    def decide(self, shown: Meaning, verdict: MeaningVerdict) -> None:
        change = log.Change(_subject(shown.case), shown.verdict, verdict)
        log.record(self._store, _scope(shown.case), self._user, verdict, [change])

    def undo(self) -> int | None:
        """The place of the case that changed, if it is in this queue."""
        return self._place(log.undo(self._store, _scope(self.cases[0]), self._user))

    def redo(self) -> int | None:
        return self._place(log.redo(self._store, _scope(self.cases[0]), self._user))

    def _place(self, reversal: log.Reversal) -> int | None:
        return self._places.get(reversal.subjects[0]) if reversal.subjects else None


def _quotes(case: Case, side: CaseSide) -> list[str]:
    return [piece.quote(case.note.text or "") for piece in side.evidence]


def _passages(case: Case) -> str:
    return compact_json([sorted(piece.spans for piece in side.evidence) for side in case.sides])


def _scope(case: Case) -> str:
    return f"meaning:{case.sides[0].source.id}"


def _subject(case: Case) -> str:
    return compact_json([case.note.id, case.system, case.code, _passages(case)])
