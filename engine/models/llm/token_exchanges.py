"""The exchanges that a local model goes through, token by token."""

from dataclasses import dataclass

import numpy as np

from icdesk.engine.models.llm.chat import (
    THINK_CLOSE,
    THINKING_TEMPERATURE,
    TOP_K,
    TOP_P,
    Answer,
    Choice,
)
from icdesk.engine.models.llm.model_file import ModelFile
from icdesk.engine.models.llm.sequence_slots import Exchange, Logits

# Without the cue, a model that has thought starts on a sentence instead of a letter.
_AFTER_THINKING = "\n\nAnswer:"
CUE_ROOM = 16


@dataclass(frozen=True)
class Turn:
    tokens: list[int]
    max_tokens: int
    seed: int


def write(file: ModelFile, turn: Turn, temperature: float) -> Exchange[Answer]:
    random = np.random.default_rng(turn.seed)
    unread, text = turn.tokens, b""
    for _ in range(turn.max_tokens):
        token = _sample((yield unread), temperature, random)
        if token is None or file.ends_answer(token):
            return Answer(_readable(text), is_complete=token is not None)
        unread, text = [token], text + file.piece(token)
    return Answer(_readable(text), is_complete=False)


def score(file: ModelFile, turn: Turn, options: int) -> Exchange[Choice]:
    return Choice(_chances(file, (yield turn.tokens), options))


def think_and_score(file: ModelFile, turn: Turn, options: int) -> Exchange[Choice]:
    random = np.random.default_rng(turn.seed)
    unread, text = turn.tokens, b""
    close = file.tokenize(THINK_CLOSE)
    for _ in range(turn.max_tokens):
        token = _sample((yield unread), THINKING_TEMPERATURE, random)
        if token is None or file.ends_answer(token):
            break
        unread, text = [token], text + file.piece(token)
        thought, closed, _ = text.partition(THINK_CLOSE.encode())
        if closed or unread == close:
            logits = yield unread + file.tokenize(_AFTER_THINKING)
            return Choice(_chances(file, logits, options), _readable(thought))
    return Choice(None, _readable(text))


def _sample(logits: Logits, temperature: float, random: np.random.Generator) -> int | None:
    """None where damaged weights give no numbers."""
    best = int(logits.argmax())
    if not np.isfinite(logits[best]):
        return None
    if temperature <= 0:
        return best
    top = np.sort(np.argpartition(logits, -TOP_K)[-TOP_K:])
    weights = np.exp((logits[top].astype(np.float64) - logits[best]) / temperature)
    falling = np.sort(weights)[::-1]
    weights[weights < falling[np.searchsorted(falling.cumsum(), TOP_P * weights.sum())]] = 0
    return int(random.choice(top, p=weights / weights.sum()))


def _chances(file: ModelFile, logits: Logits, options: int) -> tuple[float, ...] | None:
    best = int(logits.argmax())
    if not np.isfinite(logits[best]) or logits[best] == logits.min() or file.ends_answer(best):
        return None
    scores = np.array(
        [np.logaddexp.reduce(logits[tokens]) for tokens in file.letter_tokens[:options]], np.float64
    )
    weights = np.exp(scores - scores.max())
    return tuple((weights / weights.sum()).tolist())


def _readable(text: bytes) -> str:
    # The limit may fall inside a character.
    return text.decode(errors="ignore").strip()
