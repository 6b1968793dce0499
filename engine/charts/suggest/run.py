"""A run of suggestions over a corpus, stored a few notes at a time so that it resumes."""

import hashlib
from collections import Counter, defaultdict
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from icdesk.db.charts import annotation_sets, models, notes
from icdesk.db.charts.annotations import Annotation, AnnotationSet, CodeStatus, Note
from icdesk.db.codesets import code_sets
from icdesk.db.errors import IcdeskError
from icdesk.db.limits import check_name
from icdesk.db.store import Store
from icdesk.engine.charts.notes.leakage import shared_notes
from icdesk.engine.charts.review.double_review import DoubleReview, DoubleReviewStage
from icdesk.engine.charts.suggest.language import Language, base_name
from icdesk.engine.charts.suggest.options import Amount, Setting
from icdesk.engine.codesets import catalog
from icdesk.engine.files.databases import refuse_database
from icdesk.engine.models.encoders.hub import FAST_ENCODER
from icdesk.engine.models.llm.locate import is_server
from icdesk.engine.runtime.progress import Progress

if TYPE_CHECKING:
    from icdesk.engine.charts.suggest.llm_check import LlmChecker
    from icdesk.engine.charts.suggest.suggester import Suggester
    from icdesk.engine.charts.suggest.trained_model import ModelSource

_NOTES_A_COMMIT = 10
_MOST_EXAMPLES = 5000
_ORIGIN = "suggest "
# What a person stands behind. A suggestion that nobody has looked at teaches nothing.
_TEACHING = (CodeStatus.ACCEPTED, CodeStatus.IMPORTED)


@dataclass(frozen=True)
class Suggest:
    corpus: str
    codes: str
    set_name: str = "suggested"
    learn_from: str | None = None
    given: str | None = None
    setting: str = Setting.OUTPATIENT
    evidence: str = Amount.COMPLETE
    paraphrases: bool = True
    encoder: str | None = None
    cues: str | None = None
    llm: str | None = None
    gpu_layers: int | None = None
    send_notes: bool = False
    model: str | None = None
    model_only: bool = False

    @property
    def job_name(self) -> str:
        return f"set {self.corpus}:{self.set_name}"

    def execute(self, store: Store, user: str, progress: Progress) -> str:
        return run(store, self, progress)


def run(store: Store, request: Suggest, progress: Progress) -> str:
    if request.llm and is_server(request.llm) and not request.send_notes:
        raise IcdeskError(
            "--llm names a server, and would send it passages of the notes. "
            "Add --send-notes if that server may hold patient data."
        )
    if request.model_only and (not request.model or request.learn_from or request.llm):
        raise IcdeskError("--model-only needs --model, and takes neither --learn-from nor --llm.")
    from icdesk.engine.charts.suggest.llm_check import LlmChecker
    from icdesk.engine.models.llm.client import open_llm

    progress("loading the code set", 0, 0)
    work = _Run(store, request, progress)
    with ExitStack() as stack:
        llm = request.llm and stack.enter_context(open_llm(request.llm, store, request.gpu_layers))
        return work.through(LlmChecker(llm) if llm else None)


class _Run:
    def __init__(self, store: Store, request: Suggest, progress: Progress) -> None:
        self._store, self._request, self._progress = store, request, progress
        self._corpus = notes.corpus_named(store, request.corpus)
        if not request.set_name.strip() or ":" in request.set_name:
            raise IcdeskError("A set's name cannot be empty or hold a colon. Choose another.")
        existing = annotation_sets.find(store, self._corpus, request.set_name)
        if existing is None:
            check_name(request.set_name, "--set")
        self._written = annotation_sets.origins(store, existing) if existing else {}
        for origin in self._written.values():
            self._refuse_imported(origin)
        self._given = self._asserted(request.given) if request.given else None
        self._taught: list[Note] = []
        self._examples = self._teaching(request.learn_from) if request.learn_from else {}
        self._code_set = catalog.code_set(store, request.codes)
        self._suggesters: dict[str, Suggester] = {}
        self._remarks: list[str] = []
        self._source = self._trained(request.model) if request.model else None

    def through(self, checker: "LlmChecker | None") -> str:
        store, origin, counts = self._store, self._origin(), Counter[str]()
        total, every = notes.count(store, self._corpus), notes.each_note(store, self._corpus)
        while batch := list(islice(every, _NOTES_A_COMMIT)):
            results = {}
            for note in batch:
                if note.text is None or (self._given is not None and note.id not in self._given):
                    counts["skipped"] += 1
                elif self._written.get(note.id) == origin:
                    counts["kept"] += 1
                else:
                    results[note.id] = self._suggest(note, checker)
            if results:
                self._save(results, origin, counts)
            done = counts["read"] + counts["kept"] + counts["blind"]
            self._progress("suggesting", done + counts["skipped"], total)
        if not counts["read"] + counts["kept"] + counts["blind"]:
            raise IcdeskError(
                f"{self._corpus.name} has no text to read. Add some with `icdesk notes import`."
            )
        if counts["blind"]:
            self._remarks.append(
                f"Left {counts['blind']:,} notes as they were: their blind review has begun."
            )
        if source := self._request.learn_from:
            shared = shared_notes(self._taught, notes.each_note(store, self._corpus))
            self._remarks.append(shared.warning(source, self._corpus.name))
        if checker:
            self._remarks += [
                checker.llm.report,
                f"The language model withheld {checker.withheld:,}.",
            ]
        return " ".join(filter(None, [self._summary(counts), *self._remarks]))

    def _save(
        self, results: dict[int, list[Annotation]], origin: str, counts: Counter[str]
    ) -> None:
        store = self._store
        with store.writing():
            review = DoubleReview(store, self._annotation_set)
            for note_id, annotations in results.items():
                if earlier := annotation_sets.origin(store, self._annotation_set, note_id):
                    # An import may have written to the set since this run began.
                    self._refuse_imported(earlier)
                    if review.stage(note_id) is DoubleReviewStage.BEGUN:
                        counts["blind"] += 1
                        continue
                annotation_sets.put(store, self._annotation_set, note_id, annotations, origin)
                counts.update(["read", *(annotation.status for annotation in annotations)])

    def _refuse_imported(self, origin: str) -> None:
        if not origin.startswith(_ORIGIN):
            raise IcdeskError(
                f"{self._request.set_name!r} holds imported codes. Name another with --set."
            )

    @cached_property
    def _annotation_set(self) -> AnnotationSet:
        return annotation_sets.ensure(
            self._store, self._corpus, self._request.set_name, [self._code_set]
        )

    def _suggest(self, note: Note, checker: "LlmChecker | None") -> list[Annotation]:
        given = None if self._given is None else self._given[note.id]
        if self._source and self._request.model_only:
            return self._source.alone(note.text or "", given)
        language = base_name(note.language)
        if language not in self._suggesters:
            self._suggesters[language] = self._suggester(language)
        suggester = self._suggesters[language]
        found = suggester.suggest(note.text or "", given)
        return checker.check(note, found, suggester.finder.dictionary.codes) if checker else found

    def _suggester(self, language: str) -> "Suggester":
        from icdesk.engine.charts.suggest.mentions import Finder
        from icdesk.engine.charts.suggest.paraphrases import Paraphrases
        from icdesk.engine.charts.suggest.suggester import Suggester
        from icdesk.engine.models.encoders.encoder import Encoder

        request, content = self._request, code_sets.load(self._store, self._code_set)
        paraphrases = None
        # The default encoder knows only English.
        if request.paraphrases and (language == "en" or request.encoder):
            paraphrases = Paraphrases(
                content, Encoder(request.encoder or FAST_ENCODER), self._progress
            )
        self._progress("reading titles and terms", 0, 0)
        finder = Finder(content, Language(language, request.cues), paraphrases)
        if not finder.reader.has_cues:
            self._remarks.append(
                f"Warning: there are no cues for the language {language!r}, so even negated "
                "findings are suggested. Write some and pass --cues."
            )
        suggester = Suggester(finder, request.setting, request.evidence, self._source)
        if request.learn_from and not suggester.learn(
            self._examples.get(language, []), self._progress
        ):
            raise IcdeskError(
                f"{request.learn_from} has no accepted or imported {self._code_set.label} codes on "
                f"notes with text in the language {language!r}. Review or import some first."
            )
        return suggester

    def _trained(self, name: str) -> "ModelSource":
        from icdesk.engine.charts.suggest.trained_model import ModelSource

        source = ModelSource(self._store, name, self._code_set, self._request.evidence)
        seen = models.note_ids(self._store, source.model)
        if shared := sum(note.id in seen for note in notes.each_note(self._store, self._corpus)):
            self._remarks.append(
                f"Warning: {name} was trained or validated on {shared:,} of these notes, "
                "so scores on them flatter it."
            )
        return source

    def _asserted(self, label: str) -> dict[int, list[Annotation]]:
        annotation_set = annotation_sets.labelled(self._store, label, self._corpus)
        if annotation_set.corpus != self._corpus or annotation_set.name == self._request.set_name:
            raise IcdeskError(f"--given must name a set of {self._corpus.name} other than --set.")
        found = annotation_sets.by_note(self._store, annotation_set)
        return {note: [a for a in codes if a.status.is_asserted] for note, codes in found.items()}

    def _teaching(self, label: str) -> dict[str, list[tuple[str, list[Annotation]]]]:
        """By language, the latest notes on which no code still awaits a decision."""
        annotation_set = annotation_sets.labelled(self._store, label, self._corpus)
        finished = [
            (note_id, [a for a in codes if a.status in _TEACHING])
            for note_id, codes in annotation_sets.by_note(self._store, annotation_set).items()
            if not any(a.status.awaits_decision for a in codes)
        ]
        examples = defaultdict(list)
        for note_id, codes in finished[-_MOST_EXAMPLES:]:
            if (note := notes.get(self._store, note_id)) and note.text:
                examples[base_name(note.language)].append((note.text, codes))
                self._taught.append(note)
        return examples

    def _origin(self) -> str:
        """Changes with anything that would change the suggestions."""
        cues = Language.files(self._request.cues)
        for path in cues:
            refuse_database(path)
        inputs = (
            self._request,
            self._given,
            self._source and self._source.model.id,
            [[c for _, c in e] for e in self._examples.values()],
            [p.read_bytes() for p in cues],
        )
        return _ORIGIN + hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]

    def _summary(self, counts: Counter[str]) -> str:
        parts = [
            f"Read {counts['read']:,} notes into {self._annotation_set.label}: "
            f"{counts[CodeStatus.SUGGESTED]:,} codes suggested",
            *(f"{counts[s]:,} {s}" for s in (CodeStatus.WITHHELD, CodeStatus.FLAGGED) if counts[s]),
        ]
        kept = f" {counts['kept']:,} notes were done before." * bool(counts["kept"])
        skipped = f" Skipped {counts['skipped']:,} without text or given codes." * bool(
            counts["skipped"]
        )
        return f"{', '.join(parts)}.{kept}{skipped}"
