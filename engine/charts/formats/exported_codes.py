"""What every evidence format is written from."""

from dataclasses import dataclass, field

from icdesk.db.charts.annotations import Annotation, Evidence, Note


@dataclass(frozen=True, slots=True)
class ExportedCode:
    annotation: Annotation
    title: str
    comment: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class ExportedNote:
    note: Note = field(repr=False)
    codes: tuple[ExportedCode, ...]

    def quote(self, evidence: Evidence) -> str:
        return evidence.quote(self.note.text) if self.note.text else ""
