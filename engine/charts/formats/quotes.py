"""Checking a file's evidence against the note that it points into."""

import re
import unicodedata

from icdesk.db.errors import IcdeskError
from icdesk.engine.charts.formats.imported_codes import QuotedEvidence


def matches_exactly(piece: QuotedEvidence, text: str) -> bool:
    """False for a loose quote that is a character off. Any greater difference is an error."""
    end = piece.evidence.extent[1]
    if end > len(text):
        raise IcdeskError(
            f"{piece.place}: a span ends at {end:,}, but its note has {len(text):,} characters. "
            "Check that the note is the one that was annotated."
        )
    found, quoted = _words(piece.evidence.quote(text)), _words(piece.quote)
    if not quoted or found == quoted:
        return True
    if piece.is_loose and len(piece.evidence.spans) > 1 and sorted(found) == sorted(quoted):
        return True
    shorter, longer = sorted((" ".join(found), " ".join(quoted)), key=len)
    if piece.is_loose and shorter in (longer[1:], longer[:-1]):
        return False
    begin = piece.evidence.extent[0]
    raise IcdeskError(
        f"{piece.place}: the quoted text is not what the note has at {begin}-{end}. Check that "
        "the note is the one that was annotated, with the same language and line ends, and that "
        "offsets count characters from 0."
    )


def _words(text: str) -> list[str]:
    """Editors and spreadsheets rewrite the spaces, line ends and accents of a quote."""
    return re.findall(r"[^\s\x00-\x1f\x7f-\x9f]+", unicodedata.normalize("NFC", text))
