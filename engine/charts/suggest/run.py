"""A run of `evidence suggest`: note, sections, mentions, context, codes.

Commands and screens import this, so spaCy and the models load only once a run has begun.
"""

from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from icdesk.db.charts import notes
from icdesk.db.charts.annotations import Annotation, Note
from icdesk.db.store import Store
from icdesk.engine.charts.suggest.inputs import RunInputs, read_inputs
from icdesk.engine.charts.suggest.options import SuggestOptions
from icdesk.engine.charts.suggest.saving import SuggestionWriter
from icdesk.engine.charts.suggest.sections import find_sections
from icdesk.engine.runtime.progress import Progress

if TYPE_CHECKING:
    from icdesk.engine.charts.suggest.pipeline import Pipeline, Pipelines

_NOTES_PER_COMMIT = 10


@dataclass(frozen=True)
class Suggest(SuggestOptions):
    """The run as a background job."""

    @property
    def job_name(self) -> str:
        return f"set {self.corpus}:{self.set_name}"

    def execute(self, store: Store, user: str, progress: Progress) -> str:
        return run(store, self, progress)


def run(store: Store, options: SuggestOptions, progress: Progress) -> str:
    """Suggest codes for each note not yet done with these options. Returns the closing message."""
    options.check()
    progress("loading the code set", 0, 0)
    inputs = read_inputs(store, options)
    writer = SuggestionWriter(store, options, inputs)
    # Only now, so that a mistyped name does not wait for spaCy.
    from icdesk.engine.charts.suggest.pipeline import open_pipelines

    done, total = 0, notes.count(store, inputs.corpus)
    remaining = notes.each_note(store, inputs.corpus)
    with open_pipelines(store, options, inputs, progress) as pipelines:
        while batch := list(islice(remaining, _NOTES_PER_COMMIT)):
            due = writer.still_to_do(batch)
            writer.save({note.id: _codes_of(note, pipelines, inputs) for note in due})
            done += len(batch)
            progress("suggesting", done, total)
        return " ".join([writer.summary(), *inputs.warnings, *pipelines.remarks()])


def _codes_of(note: Note, pipelines: "Pipelines", inputs: RunInputs) -> list[Annotation]:
    given = None if inputs.given is None else inputs.given[note.id]
    if pipelines.trained and pipelines.options.model_only:
        return pipelines.trained.predict(note.text or "", given)
    pipeline = pipelines.for_language(note.language)
    codes = suggest_codes(note.text or "", pipeline, given)
    if pipelines.checker:
        return pipelines.checker.check(note, codes, pipeline.finder.dictionary.codes)
    return codes


def suggest_codes(
    text: str, pipeline: "Pipeline", given: list[Annotation] | None = None
) -> list[Annotation]:
    """The codes of one note, or with `given`, the evidence for those codes."""
    sections = find_sections(text, pipeline.finder.language)
    note = pipeline.finder.find(text, sections)
    mentions = pipeline.score(note)
    if given is None:
        # Context comes after scoring, so that nothing learned can override a negation.
        by_context = pipeline.rules.apply_context(mentions)
        codes = pipeline.rules.annotations(text, by_context)
    else:
        codes = pipeline.check_given(note, mentions, given)
    if pipeline.trained:
        return pipeline.trained.merge(note, pipeline.rules, codes, adds_codes=given is None)
    return codes
