"""Finding leakage: notes or charts that are in both the training data and the test data."""

from collections.abc import Iterable
from dataclasses import dataclass

from icdesk.db.charts.annotations import Note


@dataclass(frozen=True, slots=True)
class Leakage:
    notes: int
    charts: int

    def warning(self, training: str, test: str) -> str:
        """Empty if nothing is shared."""
        if not self.notes and not self.charts:
            return ""
        return (
            f"Warning: {training} and {test} share notes ({self.notes:,}) or charts "
            f"({self.charts:,}). What is learned from one scores too well on the other: "
            "split by chart before you measure."
        )


def shared_notes(training: Iterable[Note], test: Iterable[Note]) -> Leakage:
    """A note is shared if its text is, or its name where either lacks text."""
    training_notes = list(training)
    texts = {note.text for note in training_notes if note.text}
    names = {note.name for note in training_notes}
    names_without_text = {note.name for note in training_notes if not note.text}
    # A chart named after its note proves nothing: two corpora may both number their notes from 1.
    charts = {note.chart for note in training_notes if note.chart != note.name}
    count, shared_charts = 0, set()
    for note in test:
        same = note.text in texts or note.name in (names_without_text if note.text else names)
        count += same
        if same or note.chart in charts:
            shared_charts.add(note.chart)
    return Leakage(count, len(shared_charts))
