"""Annotation sets as the reports read them, and two sets brought onto the same notes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from icdesk.db.charts import annotation_sets, notes
from icdesk.db.charts.annotations import Annotation, AnnotationSet, CodeStatus, Note
from icdesk.db.errors import IcdeskError
from icdesk.db.store import Store
from icdesk.engine.charts.evaluate.report import Case, CaseSide

Key = tuple[str, str, str]
"""A note's name, a system and a code."""


@dataclass(frozen=True)
class LoadedSet:
    source: AnnotationSet
    notes: Mapping[str, Note]
    """By name, since that is how notes of different corpora are matched."""
    codes: Mapping[Key, Annotation]

    @property
    def label(self) -> str:
        return self.source.label

    @property
    def systems(self) -> list[str]:
        return sorted({system for _, system, _ in self.codes})

    @property
    def charts(self) -> set[str]:
        return {note.chart for note in self.notes.values()}

    def on_notes(self, names: Collection[str]) -> Self:
        return replace(
            self,
            notes={name: note for name, note in self.notes.items() if name in names},
            codes={key: code for key, code in self.codes.items() if key[0] in names},
        )

    def in_systems(self, systems: Collection[str]) -> Self:
        return replace(self, codes={k: code for k, code in self.codes.items() if k[1] in systems})

    def asserted(self) -> Self:
        """As a reference: what it withholds is not among its codes."""
        return replace(self, codes={k: c for k, c in self.codes.items() if c.status.is_asserted})


def load_set(store: Store, corpus: str, label: str) -> LoadedSet:
    """The set named SET or CORPUS:SET, without its rejected codes."""
    source = annotation_sets.by_label(store, label, notes.corpus_named(store, corpus))
    by_note = annotation_sets.by_note(store, source)
    covered = [note for note_id in by_note if (note := notes.get(store, note_id))]
    codes = {
        (note.name, *code.key): code
        for note in covered
        for code in by_note[note.id]
        if code.status is not CodeStatus.REJECTED
    }
    if not codes:
        raise IcdeskError(
            f"{source.label} holds no codes, so there is nothing to measure. "
            "Add some with `icdesk evidence import` or `icdesk evidence suggest`."
        )
    return LoadedSet(source, {note.name: note for note in covered}, codes)


def chosen_systems(sets: Sequence[LoadedSet], asked: Sequence[str]) -> list[str]:
    """Those asked for, or else all that the sets use."""
    used = sorted({system for loaded in sets for system in loaded.systems})
    chosen = sorted({system.lower() for system in asked})
    if missing := [system for system in chosen if system not in used]:
        labels = " or ".join(loaded.label for loaded in sets)
        raise IcdeskError(
            f"No code in {labels} is of the system {missing[0]!r}. Choose from {', '.join(used)}."
        )
    return chosen or used


def on_common_notes(sets: Sequence[LoadedSet], systems: Sequence[str]) -> list[LoadedSet]:
    """Each set over the notes that all cover, with any text that one of them has."""
    names = [name for name in sets[0].notes if all(name in other.notes for other in sets)]
    if not names:
        raise IcdeskError(
            f"{' and '.join(loaded.label for loaded in sets)} have no notes in common. "
            "Notes are matched by name: see `icdesk evidence list` for other sets."
        )
    merged = {name: _with_text(name, sets) for name in names}
    narrowed = [
        replace(loaded.on_notes(merged).in_systems(systems), notes=merged) for loaded in sets
    ]
    for whole, part in zip(sets, narrowed, strict=True):
        if not part.codes:
            raise IcdeskError(
                f"{whole.label} has no {' or '.join(systems)} codes on the notes in common; it "
                f"uses {', '.join(whole.systems)}. Name sets that code the same notes alike."
            )
    return narrowed


def _with_text(name: str, sets: Sequence[LoadedSet]) -> Note:
    texts = {loaded.notes[name].text for loaded in sets} - {None}
    if len(texts) > 1:
        corpora = " and ".join(sorted({loaded.source.corpus.name for loaded in sets}))
        raise IcdeskError(
            f"The note {name!r} has different text in {corpora}, so its offsets cannot be "
            "compared. Import the sets into one corpus."
        )
    return replace(sets[0].notes[name], text=next(iter(texts), None))


def cases_of(sets: Sequence[LoadedSet]) -> list[Case]:
    """Every (note, code) that any of the sets gives, in order. They must cover the same notes."""
    cases = []
    for key in sorted({key for loaded in sets for key in loaded.codes}):
        name, system, code = key
        sides = tuple(CaseSide(loaded.source, loaded.codes.get(key)) for loaded in sets)
        cases.append(Case(sets[0].notes[name], system, code, sides))
    return cases


def scope_remark(whole: Sequence[LoadedSet], common: LoadedSet, systems: Sequence[str]) -> str:
    """Which notes and code systems were compared, and which were left out."""
    covered = ", ".join(f"{loaded.label} has {len(loaded.notes):,}" for loaded in whole)
    others = sorted({system for loaded in whole for system in loaded.systems} - set(systems))
    left_out = f"; left out: {', '.join(others)} (choose with --system)" if others else ""
    return (
        f"Notes in common: {len(common.notes):,} ({covered}). "
        f"Code systems compared: {', '.join(systems)}{left_out}. Rejected codes never count."
    )
