"""Adding notes to a corpus, all or none."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from icdesk.db.charts import annotation_sets, inventory, notes, staged_notes
from icdesk.db.charts.annotations import Corpus, Note
from icdesk.db.errors import IcdeskError
from icdesk.db.limits import check_name
from icdesk.db.store import Store
from icdesk.engine.charts.notes.accounts import Accounts
from icdesk.engine.charts.notes.reading import (
    MAX_NOTE_CHARACTERS,
    Incoming,
    NoteColumns,
    note_too_long,
    read_notes,
)
from icdesk.engine.charts.notes.word_edges import cuts_word
from icdesk.engine.files.cell_artifacts import is_rounded
from icdesk.engine.files.columns import Account
from icdesk.engine.runtime.progress import Progress, silent

DEFAULT_LANGUAGE = "en"
MAX_LABEL_CHARACTERS = 200

MAX_STAGED_CHARACTERS = 200_000_000
"""So much of an import waits in memory. The rest is read while other writers wait."""

# What a staged note takes beside its text.
_CHARACTERS_A_ROW = 100
_ROWS_A_REPORT = 100_000


@dataclass(frozen=True, slots=True)
class NotesReport:
    added: int = 0
    completed: int = 0
    """Notes that had only annotations, and now have their text."""
    relabelled: int = 0
    """Known notes whose chart, category or language changed."""
    unchanged: int = 0
    blank: int = 0
    not_wanted: int = 0
    without_text: int = 0
    """Notes of the corpus that still await their text."""
    inactive: int = 0
    """Rows left out because their `active` column says no."""
    brat_files: int = 0
    """Annotation and configuration files that lay among the notes."""
    cut_words: int = 0
    """Pieces of evidence that awaited this text, and begin or end inside a word."""
    columns: tuple[Account, ...] = ()


def import_notes(
    store: Store,
    corpus: str,
    paths: Sequence[Path],
    *,
    language: str | None = None,
    columns: NoteColumns | None = None,
    encoding: str | None = None,
    only_for: str | None = None,
    ignore_columns: Sequence[str] = (),
    progress: Progress = silent,
) -> NotesReport:
    """New notes are English unless `language` says otherwise.

    `only_for` names an annotation set, as SET or CORPUS:SET, whose notes alone are taken.
    """
    accounts = Accounts(ignore_columns)
    intake = _Intake(store, language and language_code(language))
    known_corpus = existing_corpus(store, corpus)
    wanted = None
    if only_for:
        has_own = known_corpus or ":" in only_for
        default = known_corpus if has_own else notes.corpus_named(store, corpus)
        wanted = inventory.covered(store, annotation_sets.labelled(store, only_for, default))
    read = (
        n for path in paths for n in read_notes(path, columns or NoteColumns(), encoding, accounts)
    )
    incoming = intake.checked(read, wanted, progress)
    with staged_notes.staging(store):
        intake.stage(incoming, known_corpus)
        with store.writing():
            target = notes.ensure_corpus(store, corpus)
            intake.store_staged(target)
            for note in incoming:
                intake.store_one(target, note)
            if (+intake.effects).keys() <= {"blank", "not_wanted"}:
                which = f"of the set {only_for!r}" if only_for else "with text"
                raise IcdeskError(
                    f"There is no {'active ' if accounts.inactive else ''}note {which} in "
                    f"{', '.join(map(str, paths))}. Check the file, --id-column and --text-column."
                )
    return NotesReport(
        **intake.effects,
        without_text=inventory.of_corpus(store, target).without_text,
        inactive=accounts.inactive,
        brat_files=accounts.passed_over,
        columns=accounts.listed(),
    )


def existing_corpus(store: Store, name: str) -> Corpus | None:
    """None if an import is to make it, in which case its name is checked."""
    if found := notes.find_corpus(store, name):
        return found
    if not name.strip() or ":" in name:
        raise IcdeskError("A corpus needs a name without a colon. Give one, such as clinic-2024.")
    check_name(name, "CORPUS")
    return None


def language_code(typed: str) -> str:
    if found := re.fullmatch(r"([a-z]{2})(?:[-_]\w+)?", typed.strip().lower()):
        return found[1]
    raise IcdeskError("A language is given by its two-letter code. Use one such as en or es.")


def check_label(place: str, what: str, label: str) -> None:
    """Labels are shown in lists and messages, so a note's text must not pass for one."""
    if len(label) > MAX_LABEL_CHARACTERS or re.search(r"[\0\r\n]", label):
        raise IcdeskError(
            f"{place}: the {what} has a line break or over {MAX_LABEL_CHARACTERS} characters. "
            "Check that the right column holds it."
        )
    if not label.isprintable():
        check_name(label.replace("\t", " "), f"{place}, {what}")


def check_labels(place: str, name: str, chart: str, category: str) -> None:
    if not name:
        raise IcdeskError(f"{place} has no note id. Give it one.")
    for what, label in (("note id", name), ("chart", chart), ("category", category)):
        check_label(place, what, label)
        if is_rounded(label):
            raise IcdeskError(
                f"{place}: a spreadsheet rounded the {what} to {label}, so different ones would "
                "pass for the same. Export the table again, with that column as text."
            )


def shown_id(name: str) -> str:
    """An id of several words may be a note's text in the wrong column."""
    return repr(name) if len(name.split()) == 1 else "given there"


class _Intake:
    """Takes notes into a corpus, and counts them by the fields of the report."""

    def __init__(self, store: Store, language: str | None) -> None:
        self._store, self._language = store, language
        self.effects: Counter[str] = Counter()

    def checked(
        self, read: Iterable[Incoming], wanted: Container[str] | None, progress: Progress
    ) -> Iterator[Incoming]:
        for number, note in enumerate(read, 1):
            if wanted is not None and note.name not in wanted:
                self.effects["not_wanted"] += 1
            elif not note.text.strip():
                self.effects["blank"] += 1
            else:
                _check(note)
                yield note
            if number % _ROWS_A_REPORT == 0:
                progress("reading notes", number, 0)

    def stage(self, incoming: Iterator[Incoming], corpus: Corpus | None) -> None:
        """As many as may wait in memory."""
        size = 0
        for note in incoming:
            known = notes.find(self._store, corpus, note.name) if corpus else None
            if known and self._revised(known, note) == known:
                self.effects["unchanged"] += 1
                continue
            staged = note.place, note.name, note.text, note.chart, note.category
            staged_notes.add(self._store, staged)
            size += len(note.text) + _CHARACTERS_A_ROW
            if size > MAX_STAGED_CHARACTERS:
                return

    def store_staged(self, corpus: Corpus) -> None:
        language = self._language or DEFAULT_LANGUAGE
        self.effects["added"], known_ids = staged_notes.store_new(self._store, corpus, language)
        for staged_id in known_ids:
            self.store_one(corpus, Incoming(*staged_notes.get(self._store, staged_id)))

    def store_one(self, corpus: Corpus, note: Incoming) -> None:
        known = notes.find(self._store, corpus, note.name)
        if known is None:
            chart, language = note.chart or note.name, self._language or DEFAULT_LANGUAGE
            new = Note(0, note.name, chart, note.category, language, note.text)
            notes.add(self._store, corpus, new)
            self.effects["added"] += 1
        elif (revised := self._revised(known, note)) == known:
            self.effects["unchanged"] += 1
        else:
            if known.text is None:
                self._check_waiting_spans(corpus, known, note)
            notes.update(self._store, revised)
            self.effects["completed" if known.text is None else "relabelled"] += 1

    def _revised(self, known: Note, note: Incoming) -> Note:
        if known.text not in (None, note.text):
            raise IcdeskError(
                f"{note.place}: the note id {shown_id(note.name)} is already taken by other text. "
                "Join a note that runs over several rows; else give it another id, use another "
                "corpus, or delete the old note first, which erases its codes."
            )
        return replace(
            known,
            chart=note.chart or known.chart,
            category=note.category or known.category,
            language=self._language or known.language,
            text=note.text,
        )

    def _check_waiting_spans(self, corpus: Corpus, known: Note, note: Incoming) -> None:
        for annotation_set in annotation_sets.all_sets(self._store, corpus):
            for coded in annotation_sets.of_note(self._store, annotation_set, known.id):
                evidence = coded.annotation.evidence
                end = max((piece.extent[1] for piece in evidence), default=0)
                if end > len(note.text):
                    raise IcdeskError(
                        f"{note.place}: the note {note.name!r} has {len(note.text):,} characters, "
                        f"but evidence for {coded.annotation.code} in the set "
                        f"{annotation_set.name!r} ends at {end:,}. "
                        "Import the text that was annotated, unchanged."
                    )
                self.effects["cut_words"] += sum(cuts_word(piece, note.text) for piece in evidence)


def _check(note: Incoming) -> None:
    check_labels(note.place, note.name, note.chart, note.category)
    if len(note.text) > MAX_NOTE_CHARACTERS:
        raise note_too_long(note.place)
    if "\0" in note.text:
        raise IcdeskError(f"{note.place} holds binary data. Save the note as plain text.")
