"""Storing suggestions in their annotation set a few notes at a time, so that a run resumes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from icdesk.db.charts import annotation_sets
from icdesk.db.charts.annotations import Annotation, CodeStatus, Note
from icdesk.db.errors import IcdeskError
from icdesk.db.limits import check_name
from icdesk.db.store import Store
from icdesk.engine.charts.review.double_review import DoubleReview, DoubleReviewStage
from icdesk.engine.charts.suggest.inputs import RunInputs
from icdesk.engine.charts.suggest.options import SuggestOptions
from icdesk.engine.charts.suggest.origin import PREFIX, run_origin


class SuggestionWriter:
    def __init__(self, store: Store, options: SuggestOptions, inputs: RunInputs) -> None:
        self._store, self._set_name, self._inputs = store, options.set_name, inputs
        existing = annotation_sets.find(store, inputs.corpus, options.set_name)
        if existing is None:
            check_name(options.set_name, "--set")
        self._stored_origins = annotation_sets.origins(store, existing) if existing else {}
        for origin in self._stored_origins.values():
            self._refuse_imported(origin)
        self._origin = run_origin(options, inputs)
        self._saved = self._done_before = self._skipped = self._in_blind_review = 0
        self._statuses = Counter[CodeStatus]()

    def still_to_do(self, notes: Iterable[Note]) -> Iterator[Note]:
        """The notes that can be read and have no suggestions from the same options and inputs."""
        given = self._inputs.given
        for note in notes:
            if note.text is None or (given is not None and note.id not in given):
                self._skipped += 1
            elif self._stored_origins.get(note.id) == self._origin:
                self._done_before += 1
            else:
                yield note

    def save(self, codes_by_note: Mapping[int, Sequence[Annotation]]) -> None:
        if not codes_by_note:
            return
        store, inputs = self._store, self._inputs
        with store.writing():
            target = annotation_sets.ensure(store, inputs.corpus, self._set_name, [inputs.code_set])
            review = DoubleReview(store, target)
            for note_id, codes in codes_by_note.items():
                if earlier := annotation_sets.origin(store, target, note_id):
                    # An import may have written to the set since this run began.
                    self._refuse_imported(earlier)
                    if review.stage(note_id) is DoubleReviewStage.BEGUN:
                        self._in_blind_review += 1
                        continue
                annotation_sets.put(store, target, note_id, codes, self._origin)
                self._saved += 1
                self._statuses.update(code.status for code in codes)

    def summary(self) -> str:
        """What became of the notes. It is an error that none could be read."""
        corpus = self._inputs.corpus.name
        if not (self._saved or self._done_before or self._in_blind_review):
            raise IcdeskError(f"{corpus} has no text to read. Add some with `icdesk notes import`.")
        counts = [f"{self._statuses[CodeStatus.SUGGESTED]:,} codes suggested"]
        for status in (CodeStatus.WITHHELD, CodeStatus.FLAGGED):
            if self._statuses[status]:
                counts.append(f"{self._statuses[status]:,} {status}")
        parts = [f"Read {self._saved:,} notes into {corpus}:{self._set_name}: {', '.join(counts)}."]
        if self._done_before:
            parts.append(f"{self._done_before:,} notes were done before.")
        if self._skipped:
            parts.append(f"Skipped {self._skipped:,} without text or given codes.")
        if self._in_blind_review:
            parts.append(
                f"Left {self._in_blind_review:,} notes as they were: their blind review has begun."
            )
        return " ".join(parts)

    def _refuse_imported(self, origin: str) -> None:
        if not origin.startswith(PREFIX):
            raise IcdeskError(f"{self._set_name!r} holds imported codes. Name another with --set.")
