"""What an import does to the codes that a set already has. Signed ones stay, unless overwritten."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from icdesk.db.charts import annotation_sets, imported_codes, inventory, notes
from icdesk.db.charts.annotations import Annotation, AnnotationSet, CurrentAnnotation
from icdesk.db.charts.imported_codes import Encoded, Replacement
from icdesk.db.store import Store
from icdesk.engine.charts.review.double_review import DoubleReview, DoubleReviewStage

_Key = tuple[str, str]


@dataclass(frozen=True, slots=True)
class FileCode:
    """A code on a note, as the file has it."""

    encoded: Encoded
    comment: str = field(repr=False)

    @property
    def annotation(self) -> Annotation:
        return self.encoded.annotation


@dataclass(frozen=True, slots=True)
class SignedCode:
    """A signed code that the file lacks, or has otherwise."""

    note_id: str
    code: str
    status: str
    decided_by: str
    in_file: str | None
    """Its status there, or None."""


@dataclass(frozen=True, slots=True)
class _Step:
    note_id: int
    key: _Key
    new: FileCode | None


class Merge:
    """Plans note by note, and then writes. Valid within one transaction."""

    def __init__(
        self, store: Store, annotation_set: AnnotationSet | None, *, overwrite: bool
    ) -> None:
        """No `layer` stands for a set that does not exist yet."""
        self._store, self._annotation_set, self._overwrite = store, annotation_set, overwrite
        self._covered = (
            set(inventory.covered(store, annotation_set).values()) if annotation_set else set()
        )
        self._review = DoubleReview(store, annotation_set) if annotation_set else None
        self._note_ids: list[int] = []
        self._additions: list[tuple[int, FileCode]] = []
        self._replacements: list[_Step] = []
        self.replaced_notes = 0
        self.kept: list[SignedCode] = []
        self.overwritten: list[SignedCode] = []
        self.under_review: list[str] = []
        """The notes left out because their chart is under double review."""

    def plan(
        self, note_id: int, name: str, codes: Sequence[FileCode], systems: Collection[str] | None
    ) -> None:
        """`systems` are those for which the file speaks. None is all."""
        incoming = {code.annotation.key: code for code in codes}
        present = self._present(note_id)
        spoken_for = [key for key in present if systems is None or key[0] in systems]
        steps = [
            _Step(note_id, key, incoming.get(key))
            for key in dict.fromkeys([*incoming, *spoken_for])
            if self._differs(present.get(key), incoming.get(key))
        ]
        stage = self._review.stage(note_id) if self._review and steps else DoubleReviewStage.NONE
        brings_decision = any(step.new and step.new.annotation.is_signed for step in steps)
        if stage is DoubleReviewStage.BEGUN or (
            stage is DoubleReviewStage.DRAWN and brings_decision
        ):
            self.under_review.append(name)
            return
        steps = [step for step in steps if self._may_take(step, name, present.get(step.key))]
        self._note_ids.append(note_id)
        if any(step.key in present for step in steps):
            self.replaced_notes += 1
            self._replacements += steps
        else:
            self._additions += [(note_id, step.new) for step in steps if step.new]

    def write(self, annotation_set: AnnotationSet, user: str, file_name: str) -> None:
        store = self._store
        added = [(note_id, self._commented(note_id, code)) for note_id, code in self._additions]
        replacements = [
            Replacement(s.note_id, s.key, self._commented(s.note_id, s.new) if s.new else None)
            for s in self._replacements
        ]
        imported_codes.cover(store, annotation_set, self._note_ids)
        imported_codes.put(store, annotation_set, added)
        if replacements:
            imported_codes.replace(store, annotation_set, user, replacements, file_name)

    def _present(self, note_id: int) -> dict[_Key, CurrentAnnotation]:
        if self._annotation_set is None or note_id not in self._covered:
            return {}
        found = annotation_sets.of_note(self._store, self._annotation_set, note_id)
        return {coded.annotation.key: coded for coded in found}

    def _differs(self, old: CurrentAnnotation | None, new: FileCode | None) -> bool:
        if old is None or new is None:
            return True
        before, after = old.annotation, new.annotation
        comment = notes.comment(self._store, before.comment_id) if before.comment_id else ""
        if not old.is_signed:
            bare = replace(before, comment_id=None) if before.comment_id else before
            return bare != after or comment != new.comment
        # A table has no place for signers and the like, and its silence is no disagreement.
        said = (
            (after.decided_by, before.decided_by),
            (after.reason, before.reason),
            (new.comment, comment),
        )
        return (
            before.status is not after.status
            or sorted(before.evidence) != sorted(after.evidence)
            or any(in_file and in_file != stored for in_file, stored in said)
        )

    def _may_take(self, step: _Step, name: str, old: CurrentAnnotation | None) -> bool:
        if old is None or not old.is_signed:
            return True
        signed, in_file = old.annotation, step.new.annotation.status if step.new else None
        listed = self.overwritten if self._overwrite else self.kept
        listed.append(SignedCode(name, signed.code, signed.status, signed.decided_by, in_file))
        return self._overwrite

    def _commented(self, note_id: int, code: FileCode) -> Encoded:
        if not code.comment:
            return code.encoded
        comment_id = notes.ensure_comment(self._store, note_id, code.comment)
        return Encoded.of(replace(code.annotation, comment_id=comment_id))
