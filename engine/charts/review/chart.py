"""A chart as a coder sees it: its notes, and each code once, however many notes carry it."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from icdesk.db.charts import annotation_sets, opinions
from icdesk.db.charts.annotations import (
    Annotation,
    AnnotationSet,
    CodeStatus,
    CurrentAnnotation,
    Evidence,
    Note,
)
from icdesk.db.charts.opinions import BlindReviewState
from icdesk.db.store import Store

CodeKey = tuple[str, str]
"""A system and a code."""


@dataclass(frozen=True, slots=True)
class EvidencePiece:
    """One piece of evidence, and where it belongs."""

    occurrence: CurrentAnnotation
    evidence: Evidence

    @property
    def note_id(self) -> int:
        return self.occurrence.note_id


@dataclass(frozen=True)
class ChartCode:
    occurrences: tuple[CurrentAnnotation, ...]
    """The code on each note that a decision applies to."""

    @cached_property
    def lead(self) -> CurrentAnnotation:
        """The occurrence that stands for all in the list: undecided if any is, then surest."""
        return max(
            self.occurrences,
            key=lambda one: (one.annotation.status.awaits_decision, one.annotation.confidence or 0),
        )

    @property
    def key(self) -> CodeKey:
        return self.lead.annotation.key

    @property
    def status(self) -> CodeStatus:
        return self.lead.annotation.status

    @property
    def commented(self) -> CurrentAnnotation:
        """The occurrence that holds the comment, or would."""
        return next((one for one in self.occurrences if one.annotation.comment_id), self.lead)

    @cached_property
    def pieces(self) -> list[EvidencePiece]:
        return [
            EvidencePiece(one, found)
            for one in self.occurrences
            for found in sorted(one.annotation.evidence)
        ]


@dataclass(frozen=True)
class CodedChart:
    notes: tuple[Note, ...]
    occurrences: dict[tuple[int, CodeKey], CurrentAnnotation]
    """By note id and code."""
    blind_review: BlindReviewState

    @property
    def name(self) -> str:
        return self.notes[0].chart

    @cached_property
    def codes(self) -> list[ChartCode]:
        """In reading order, withheld ones last.

        A code that one note affirms and another denies is listed twice, so that agreeing with
        the one never asserts the other.
        """
        groups: dict[tuple[bool, CodeKey], list[CurrentAnnotation]] = defaultdict(list)
        for occurrence in self.occurrences.values():
            annotation = occurrence.annotation
            groups[annotation.status is CodeStatus.WITHHELD, annotation.key].append(occurrence)
        return [_as_one_code(group) for group in sorted(groups.values(), key=_listing_order)]

    def note(self, note_id: int) -> Note | None:
        return next((note for note in self.notes if note.id == note_id), None)

    def annotation(self, note_id: int, key: CodeKey) -> Annotation | None:
        occurrence = self.occurrences.get((note_id, key))
        return occurrence.annotation if occurrence else None

    def index_of(self, note_id: int, key: CodeKey) -> int | None:
        """Where the code is listed, for that note if it carries it."""
        listed = [index for index, code in enumerate(self.codes) if code.key == key]
        exact = (
            i for i in listed if any(one.note_id == note_id for one in self.codes[i].occurrences)
        )
        return next(exact, listed[0] if listed else None)


def load(
    store: Store, annotation_set: AnnotationSet, notes: tuple[Note, ...], user: str | None
) -> CodedChart:
    """As the person may see it: under blind review, with their own drafts and nobody else's."""
    with store.snapshot():
        blind_review = opinions.blind_review_state(store, annotation_set, notes)
        occurrences = [
            one for note in notes for one in annotation_sets.of_note(store, annotation_set, note.id)
        ]
        if blind_review.is_blind and user is not None:
            blind = tuple(note for note in notes if note.id in blind_review.blind_notes)
            hidden = [one for one in occurrences if one.note_id in blind_review.blind_notes]
            occurrences = [
                one for one in occurrences if one.note_id not in blind_review.blind_notes
            ]
            occurrences += _drafted(store, annotation_set, blind, user, hidden)
    return CodedChart(
        notes, {(one.note_id, one.annotation.key): one for one in occurrences}, blind_review
    )


def _drafted(
    store: Store,
    annotation_set: AnnotationSet,
    notes: tuple[Note, ...],
    user: str,
    shared: list[CurrentAnnotation],
) -> list[CurrentAnnotation]:
    """The codes as they first came, and after them the drafts that take their place."""
    originals = {(one.note_id, one.original.key): one.original for one in shared if one.original}
    occurrences = [
        CurrentAnnotation(note_id, first, first, None) for (note_id, _), first in originals.items()
    ]
    for note in notes:
        for state in opinions.drafts(store, annotation_set, note.id, user):
            draft = Annotation.loads(state)
            occurrences.append(
                CurrentAnnotation(note.id, draft, originals.get((note.id, draft.key)), state)
            )
    return occurrences


def _as_one_code(occurrences: list[CurrentAnnotation]) -> ChartCode:
    asserted = [one for one in occurrences if one.annotation.status.is_asserted]
    return ChartCode(tuple(asserted or occurrences))


def _listing_order(group: list[CurrentAnnotation]) -> tuple[bool, tuple[bool, int, int], CodeKey]:
    annotation = group[0].annotation
    return annotation.status is CodeStatus.WITHHELD, min(map(_reading_order, group)), annotation.key


def _reading_order(occurrence: CurrentAnnotation) -> tuple[bool, int, int]:
    # By the evidence as it first came, so that editing it never reorders the list.
    evidence = occurrence.original.evidence if occurrence.original else ()
    return not evidence, occurrence.note_id, min((e.extent[0] for e in evidence), default=0)
