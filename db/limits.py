"""How long a title, a comment and a name may be.

The checks guard what comes in. What a database already holds is never checked again.
"""

import unicodedata

from icdesk.db.errors import IcdeskError

MAX_TITLE_CHARACTERS = 10_000
MAX_COMMENT_CHARACTERS = 100_000
MAX_NAME_CHARACTERS = 500

# Marks that reorder the text after them. Joiners and direction marks are part of ordinary spelling.
BIDI_CONTROLS = frozenset(map(chr, [*range(0x202A, 0x202F), *range(0x2066, 0x206A)]))


def check_title(title: str, place: str) -> str:
    """The title or term, unless it is too long. `place` reads like "codes.csv, row 7"."""
    return _check_text(title, "title", place, MAX_TITLE_CHARACTERS)


def check_comment(comment: str, place: str) -> str:
    """The comment, unless it is too long. `place` reads like "map.csv, row 7"."""
    return _check_text(comment, "comment", place, MAX_COMMENT_CHARACTERS)


def check_name(name: str, place: str) -> str:
    """The name, unless it is too long or cannot be shown. `place` reads like "--user"."""
    _check_text(name, "name", place, MAX_NAME_CHARACTERS)
    for character in name:
        if character in BIDI_CONTROLS or unicodedata.category(character) in ("Cc", "Zl", "Zp"):
            raise IcdeskError(
                f"{place}: the name holds the control character U+{ord(character):04X}. "
                "Write the name without it."
            )
    return name


def _check_text(text: str, what: str, place: str, limit: int) -> str:
    if len(text) > limit:
        raise IcdeskError(
            f"{place}: the {what} has {len(text):,} characters, and the limit is {limit:,}. "
            "Shorten it."
        )
    try:
        text.encode()
    except UnicodeEncodeError:
        raise IcdeskError(
            f"{place}: the {what} holds bytes that are not text. Write it in UTF-8."
        ) from None
    return text
