"""The coded notes that a model learns from, split by chart into training and validation."""

import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from icdesk.db.charts import annotation_sets, notes
from icdesk.db.charts.annotations import Annotation, AnnotationSet, CodeStatus, Note, Span
from icdesk.db.codesets import code_sets
from icdesk.db.codesets.codes import CodeSet
from icdesk.db.errors import IcdeskError
from icdesk.db.store import Store
from icdesk.engine.charts.train.settings import Strategy, TrainingSettings
from icdesk.engine.codesets import catalog

# A suggestion that nobody has confirmed teaches nothing.
_CONFIRMED = (CodeStatus.ACCEPTED, CodeStatus.IMPORTED)


@dataclass(frozen=True)
class Example:
    note: Note
    text: str
    evidence: Mapping[str, Sequence[Span]]
    """For each of the note's codes. It may be empty."""


@dataclass(frozen=True)
class TrainingData:
    system: str
    codes: tuple[str, ...]
    training: list[Example]
    validation: list[Example]
    left_out: int
    """How many notes have no text, or an undecided code."""


def training_data(store: Store, settings: TrainingSettings) -> TrainingData:
    annotation_set = annotation_sets.named(
        store, notes.corpus_named(store, settings.corpus), settings.set_name
    )
    code_set = catalog.code_set(store, settings.codes)
    examples = list(_examples(store, annotation_set, code_set))
    charts = sorted({example.note.chart for example in examples})
    if len(charts) < 2:
        raise IcdeskError(
            f"{annotation_set.label} has fewer than two charts with text and with every code "
            "decided. Import or review more: one part trains the model, and another validates it."
        )
    held_out = min(max(round(settings.validation * len(charts)), 1), len(charts) - 1)
    held = set(random.Random(settings.seed).sample(charts, held_out))
    training = [example for example in examples if example.note.chart not in held]
    uses = Counter(code for example in training for code in example.evidence)
    codes = tuple(code for code, _ in uses.most_common(settings.top_codes))
    if not codes:
        raise IcdeskError(
            f"The training notes of {annotation_set.label} have no accepted or imported "
            f"{code_set.label} codes. Name their code set with --codes, or review some first."
        )
    is_marked = any(example.evidence.get(code) for example in training for code in codes)
    if settings.strategy == Strategy.SUPERVISED and not is_marked:
        raise IcdeskError(
            f"{annotation_set.label} marks no evidence to supervise with. "
            "Choose another --strategy."
        )
    validation = [example for example in examples if example.note.chart in held]
    left_out = len(annotation_sets.origins(store, annotation_set)) - len(examples)
    return TrainingData(code_set.system.value, codes, training, validation, left_out)


def confirmed_codes(store: Store, annotation_set: AnnotationSet) -> dict[int, list[Annotation]]:
    """By note id, for the notes on which no code still awaits a decision."""
    return {
        note_id: [code for code in codes if code.status in _CONFIRMED]
        for note_id, codes in annotation_sets.by_note(store, annotation_set).items()
        if not any(code.status.awaits_decision for code in codes)
    }


def _examples(store: Store, annotation_set: AnnotationSet, code_set: CodeSet) -> Iterator[Example]:
    known = {(code_set.system.value, code.value) for code in code_sets.load(store, code_set).codes}
    for note_id, codes in sorted(confirmed_codes(store, annotation_set).items()):
        note = notes.get(store, note_id)
        if note and note.text and note.text.strip():
            evidence = {
                each.code: [span for piece in each.evidence for span in piece.spans]
                for each in codes
                if each.key in known
            }
            yield Example(note, note.text, evidence)
