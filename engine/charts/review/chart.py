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
class Piece:
    """One piece of evidence, and where it belongs."""

    mention: CurrentAnnotation
    evidence: Evidence


@dataclass(frozen=True)
class ChartCode:
    mentions: tuple[CurrentAnnotation, ...]
    """The code on each note that a decision applies to."""

    @cached_property
    def lead(self) -> CurrentAnnotation:
        """The mention that speaks for all: one that awaits a decision, and then the surest."""
        return max(
            self.mentions,
            key=lambda m: (m.annotation.status.awaits_decision, m.annotation.confidence or 0),
        )

    @property
    def key(self) -> CodeKey:
        return self.lead.annotation.key

    @property
    def status(self) -> CodeStatus:
        return self.lead.annotation.status

    @property
    def commented(self) -> CurrentAnnotation:
        """The mention that holds the comment, or would."""
        return next((m for m in self.mentions if m.annotation.comment_id), self.lead)

    @cached_property
    def pieces(self) -> list[Piece]:
        return [Piece(m, found) for m in self.mentions for found in sorted(m.annotation.evidence)]


@dataclass(frozen=True)
class Chart:
    notes: tuple[Note, ...]
    mentions: dict[tuple[int, CodeKey], CurrentAnnotation]
    standing: BlindReviewState

    @property
    def name(self) -> str:
        return self.notes[0].chart

    @cached_property
    def codes(self) -> list[ChartCode]:
        """In reading order, withheld ones last.

        A code that one note affirms and another denies is listed twice, so that agreeing with
        the one never asserts the other.
        """
        groups = defaultdict(list)
        for mention in self.mentions.values():
            annotation = mention.annotation
            groups[annotation.status is CodeStatus.WITHHELD, annotation.key].append(mention)
        order = sorted(groups, key=lambda g: (g[0], min(map(_place, groups[g])), g[1]))
        return [_folded(groups[group]) for group in order]

    def note(self, note_id: int) -> Note | None:
        return next((note for note in self.notes if note.id == note_id), None)

    def annotation(self, note_id: int, key: CodeKey) -> Annotation | None:
        mention = self.mentions.get((note_id, key))
        return mention.annotation if mention else None

    def index_of(self, note_id: int, key: CodeKey) -> int | None:
        """Where the code is listed, for that note if it carries it."""
        listed = [index for index, code in enumerate(self.codes) if code.key == key]
        exact = (i for i in listed if any(m.note_id == note_id for m in self.codes[i].mentions))
        return next(exact, listed[0] if listed else None)


def load(
    store: Store, annotation_set: AnnotationSet, notes: tuple[Note, ...], user: str | None
) -> Chart:
    """As the person may see it: under blind review, with their own drafts and nobody else's."""
    with store.snapshot():
        standing = opinions.standing(store, annotation_set, notes)
        mentions = [
            m for note in notes for m in annotation_sets.of_note(store, annotation_set, note.id)
        ]
        if standing.is_blind and user is not None:
            blind = tuple(note for note in notes if note.id in standing.blind_notes)
            hidden = [m for m in mentions if m.note_id in standing.blind_notes]
            mentions = [m for m in mentions if m.note_id not in standing.blind_notes]
            mentions += _drafted(store, annotation_set, blind, user, hidden)
    return Chart(notes, {(m.note_id, m.annotation.key): m for m in mentions}, standing)


def _drafted(
    store: Store,
    annotation_set: AnnotationSet,
    notes: tuple[Note, ...],
    user: str,
    shared: list[CurrentAnnotation],
) -> list[CurrentAnnotation]:
    """The codes as they first came, and after them the drafts that take their place."""
    originals = {(m.note_id, m.original.key): m.original for m in shared if m.original}
    mentions = [
        CurrentAnnotation(note_id, first, first, None) for (note_id, _), first in originals.items()
    ]
    for note in notes:
        for state in opinions.drafts(store, annotation_set, note.id, user):
            draft = Annotation.loads(state)
            mentions.append(
                CurrentAnnotation(note.id, draft, originals.get((note.id, draft.key)), state)
            )
    return mentions


def _folded(mentions: list[CurrentAnnotation]) -> ChartCode:
    return ChartCode(tuple([m for m in mentions if m.annotation.status.is_asserted] or mentions))


def _place(mention: CurrentAnnotation) -> tuple[bool, int, int]:
    # By the evidence as it first came, so that editing it never reorders the list.
    evidence = mention.original.evidence if mention.original else ()
    return not evidence, mention.note_id, min((e.extent[0] for e in evidence), default=0)
