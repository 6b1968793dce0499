"""Noticing evidence that begins or ends inside a word: a sign that its offsets are shifted."""

from icdesk.db.charts.annotations import Evidence

# Thai and Lao, Burmese, Khmer, and the scripts of China, Japan and Korea, where a span rightly
# ends between two letters.
_UNSPACED = ((0x0E00, 0x109F), (0x1780, 0x17FF), (0x2E80, 0xD7FF), (0xF900, 0x3FFFF))


def cuts_word(evidence: Evidence, text: str) -> bool:
    edges = (edge for span in evidence.spans for edge in span if 0 < edge < len(text))
    return any(_is_spaced(text[edge - 1]) and _is_spaced(text[edge]) for edge in edges)


def _is_spaced(character: str) -> bool:
    """Whether it is a letter of a script that puts spaces between words."""
    point = ord(character)
    return character.isalpha() and not any(first <= point <= last for first, last in _UNSPACED)
