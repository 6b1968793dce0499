"""The fingerprint stored with each note's suggestions, by which a repeated run skips the note.

Databases hold hashes of exactly this text, so it is spelled out here and follows no class.
Add a new option to the text only where it differs from its default.
"""

import hashlib
from collections.abc import Iterable, Sequence

from icdesk.db.charts.annotations import Annotation
from icdesk.engine.charts.suggest.inputs import RunInputs
from icdesk.engine.charts.suggest.options import SuggestOptions

PREFIX = "suggest "


def run_origins(
    options: SuggestOptions, inputs: RunInputs, language_files: Sequence[bytes]
) -> tuple[str, str]:
    """The origin to store, and the one that the first release's command line gave the same run."""
    given = "None"
    if inputs.given is not None:
        by_note = (f"{note_id}: {_codes(codes)}" for note_id, codes in inputs.given.items())
        given = "{" + ", ".join(by_note) + "}"
    examples = _list(_list(_codes(codes) for _, codes in each) for each in inputs.examples.values())
    model_id = inputs.model.id if inputs.model else None

    def origin(setting: str, evidence: str) -> str:
        text = (
            f"(Suggest(corpus={options.corpus!r}, codes={options.codes!r}, "
            f"set_name={options.set_name!r}, learn_from={options.learn_from!r}, "
            f"given={options.given!r}, setting={setting}, evidence={evidence}, "
            f"paraphrases={options.paraphrases}, encoder={options.encoder!r}, "
            f"cues={options.cues!r}, llm={options.llm!r}, gpu_layers={options.gpu_layers}, "
            f"send_notes={options.send_notes}, model={options.model!r}, "
            f"model_only={options.model_only}), "
            f"{given}, {model_id}, {examples}, {list(language_files)})"
        )
        return PREFIX + hashlib.sha256(text.encode()).hexdigest()[:16]

    return (
        origin(f"'{options.setting}'", f"'{options.evidence}'"),
        origin(_choice("Setting", options.setting), _choice("Amount", options.evidence)),
    )


def _codes(codes: Iterable[Annotation]) -> str:
    return _list(map(_code, codes))


def _code(code: Annotation) -> str:
    pieces = [f"Evidence(spans={each.spans}, context={each.context!r})" for each in code.evidence]
    evidence = f"{pieces[0]}," if len(pieces) == 1 else ", ".join(pieces)
    return (
        f"Annotation(system={code.system!r}, code={code.code!r}, "
        f"status={_choice('CodeStatus', code.status)}, evidence=({evidence}), "
        f"confidence={code.confidence}, reason={code.reason!r}, decided_by={code.decided_by!r}, "
        f"decided_at={code.decided_at!r}, comment_id={code.comment_id})"
    )


def _choice(kind: str, value: str) -> str:
    return f"<{kind}.{value.upper()}: '{value}'>"


def _list(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"
