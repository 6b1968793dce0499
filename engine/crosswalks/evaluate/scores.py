"""Measuring proposals against a reference."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass

from icdesk.db.codesets.codes import Classification
from icdesk.db.crosswalks.entries import Entry
from icdesk.db.crosswalks.rows import Proposal
from icdesk.engine.crosswalks.evaluate.calibration import Calibration, calibration

NOT_IN_REFERENCE = "not in the reference"
NO_MAP = "no map in the reference"
OUT_OF_SCOPE = "reference targets outside the target chapter"


@dataclass(frozen=True, slots=True)
class Scores:
    n: int
    top1: float
    top5: float
    mrr: float
    """The mean reciprocal rank of the first right candidate."""
    exact: float
    """The share of entries with just the reference's codes."""
    sound: float
    """The share of entries with some of the reference's codes and no other."""


@dataclass(frozen=True, slots=True)
class SeveralTargets:
    """The sources to which the reference gives more than one target. F1 is micro-averaged."""

    n: int
    exact: float
    code_f1: float
    first_only_exact: float
    first_only_code_f1: float


@dataclass(frozen=True, slots=True)
class NoMaps:
    """Empty entries, against the sources to which the reference gives no target in scope."""

    proposed: int
    expected: int
    precision: float | None
    recall: float | None


@dataclass(frozen=True, slots=True)
class Miss:
    """A source whose first candidate is wrong, or whose entry is not exact."""

    source: str
    title: str
    expected: tuple[str, ...]
    proposed: tuple[str, ...]
    first: str | None
    rank: int | None
    """Of the first candidate that is right."""
    confidence: float


@dataclass(frozen=True, slots=True)
class Evaluation(Scores):
    excluded: Mapping[str, int]
    several: SeveralTargets
    no_map: NoMaps
    entry_calibration: Calibration | None
    candidate_calibration: Calibration | None
    by_chapter: Mapping[str, Scores]
    errors: tuple[Miss, ...]
    """Wrong first candidates before inexact entries, and the surest first."""


@dataclass(frozen=True, slots=True)
class _Case:
    source: str
    proposal: Proposal
    expected: frozenset[str]

    @property
    def proposed(self) -> frozenset[str]:
        return frozenset(self.proposal.entry.codes)

    @property
    def first_only(self) -> frozenset[str]:
        return frozenset(candidate.code for candidate in self.proposal.candidates[:1])

    @property
    def is_exact(self) -> bool:
        return self.proposed == self.expected

    @property
    def rank(self) -> int | None:
        ranked = enumerate(self.proposal.candidates, 1)
        return next((rank for rank, candidate in ranked if candidate.code in self.expected), None)


def evaluate(
    proposals: Mapping[str, Proposal],
    reference: Mapping[str, Entry],
    source: Classification,
    target: Classification,
) -> Evaluation:
    """A source counts if the reference gives it a target where its proposal searched."""
    chapters = {code.value: code.chapter for code in target.codes}
    known = [
        _Case(code, proposal, _in_scope(reference[code], proposal.target_chapter, chapters))
        for code, proposal in proposals.items()
        if code in reference
    ]
    cases = [case for case in known if case.expected]
    excluded = Counter(
        OUT_OF_SCOPE if reference[case.source].targets else NO_MAP
        for case in known
        if not case.expected
    )
    excluded[NOT_IN_REFERENCE] = len(proposals) - len(known)
    calibrated = [case for case in cases if case.proposal.calibrated]
    return Evaluation(
        **asdict(_scores(cases)),
        excluded=dict(+excluded),
        several=_several([case for case in cases if len(case.expected) > 1]),
        no_map=_no_maps(known),
        entry_calibration=calibration(
            (case.proposal.confidence, case.is_exact) for case in calibrated
        ),
        candidate_calibration=calibration(
            (candidate.confidence, candidate.code in case.expected)
            for case in calibrated
            for candidate in case.proposal.candidates
        ),
        by_chapter=_by_chapter(cases, source),
        errors=_misses(cases, source),
    )


def _in_scope(entry: Entry, chapter: str | None, chapters: Mapping[str, str]) -> frozenset[str]:
    return frozenset(code for code in entry.codes if chapter in (None, chapters.get(code)))


def _mean(values: Iterable[float]) -> float:
    listed = list(values)
    return sum(listed) / len(listed) if listed else 0.0


def _scores(cases: Sequence[_Case]) -> Scores:
    ranks = [case.rank for case in cases]
    return Scores(
        n=len(cases),
        top1=_mean(rank == 1 for rank in ranks),
        top5=_mean(rank is not None and rank <= 5 for rank in ranks),
        mrr=_mean(1 / rank if rank else 0 for rank in ranks),
        exact=_mean(case.is_exact for case in cases),
        # An empty entry says "no map", which is wrong for every source that counts.
        sound=_mean(bool(case.proposed) and case.proposed <= case.expected for case in cases),
    )


def _several(cases: Sequence[_Case]) -> SeveralTargets:
    return SeveralTargets(
        n=len(cases),
        exact=_mean(case.is_exact for case in cases),
        code_f1=_f1([(case.proposed, case.expected) for case in cases]),
        first_only_exact=_mean(case.first_only == case.expected for case in cases),
        first_only_code_f1=_f1([(case.first_only, case.expected) for case in cases]),
    )


def _f1(pairs: Sequence[tuple[frozenset[str], frozenset[str]]]) -> float:
    size = sum(len(given) + len(expected) for given, expected in pairs)
    return 2 * sum(len(given & expected) for given, expected in pairs) / size if size else 0.0


def _no_maps(cases: Sequence[_Case]) -> NoMaps:
    proposed = sum(not case.proposed for case in cases)
    expected = sum(not case.expected for case in cases)
    right = sum(not case.proposed and not case.expected for case in cases)
    precision = right / proposed if proposed else None
    return NoMaps(proposed, expected, precision, right / expected if expected else None)


def _by_chapter(cases: Sequence[_Case], source: Classification) -> dict[str, Scores]:
    by_source = {case.source: case for case in cases}
    grouped = defaultdict(list)
    for code in source.codes:
        if code.value in by_source:
            grouped[code.chapter].append(by_source[code.value])
    return {chapter: _scores(group) for chapter, group in grouped.items()}


def _misses(cases: Sequence[_Case], source: Classification) -> tuple[Miss, ...]:
    titles = {code.value: code.title for code in source.codes}
    misses = (
        Miss(
            case.source,
            titles.get(case.source, ""),
            tuple(sorted(case.expected)),
            case.proposal.entry.codes,
            next(iter(case.first_only), None),
            case.rank,
            case.proposal.confidence,
        )
        for case in cases
        if case.rank != 1 or not case.is_exact
    )
    return tuple(sorted(misses, key=lambda miss: (miss.rank == 1, -miss.confidence)))
