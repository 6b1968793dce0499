"""Whether the engine understood a row, by the medical word model."""

from icdesk.engine.crosswalks.propose.lists.details import Match
from icdesk.engine.crosswalks.propose.lists.wording import Wording
from icdesk.engine.text import spelling, word_vectors
from icdesk.engine.text.normalise import WORD, folded
from icdesk.engine.text.words import respelled

# The cosine below which a row and a title with no word in common are about different things.
_RELATED_FROM = 0.35
# A row with this share of plain English words that no medical name has is about something else.
_EVERYDAY_SHARE = 1 / 3
_UNSURE_BELOW = 0.5


def unknown_words(match: Match) -> list[str]:
    """The row's words that neither its code nor any name that the model learned from has."""
    known = word_vectors.shipped().counts
    return [
        word
        for word in WORD.findall(match.text)
        if word.isalpha()
        and respelled(folded(word)) not in known
        and Wording.of(word).needed & match.fit.missing
    ]


def is_everyday_talk(match: Match, unknown: list[str]) -> bool:
    plain = [word for word in unknown if spelling.is_english(folded(word))]
    is_unsure = match.proposal.confidence < _UNSURE_BELOW
    return is_unsure and len(plain) >= _EVERYDAY_SHARE * len(WORD.findall(match.text))


def is_unrelated(match: Match, title: str) -> bool:
    """Whether the best code, with this title, shares neither a word nor a meaning with the row."""
    if not match.wording.needed <= match.fit.missing:
        return False
    row, code = word_vectors.shipped().encode([match.text, title])
    return float(row @ code) < _RELATED_FROM
