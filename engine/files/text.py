"""Bytes to text."""

import math

from icdesk.db.errors import IcdeskError
from icdesk.engine.files.members import Member

# Strictest first: nearly any bytes are Windows-1252.
_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
OLD_OFFICE = b"\xd0\xcf\x11\xe0"


class DecodedText(str):
    """A file's text, which knows how it was read."""

    assumed_encoding = ""
    """Such as "UTF-8". Empty if the user named the encoding."""


def decode(member: Member, encoding: str | None = None) -> DecodedText:
    """The member's text without a byte order mark. Line ends stay as they are."""
    if member.data.startswith(OLD_OFFICE):
        raise IcdeskError(
            f"{member.name} is in an old Office format, such as .xls, or has a password. "
            "Save it as .xlsx without one, or as CSV."
        )
    try:
        return _decoded(member, encoding)
    except MemoryError:
        # One emoji makes Python hold a whole text at four bytes a character.
        raise IcdeskError(f"{member.name} does not fit in memory as text. Split it.") from None


def _decoded(member: Member, encoding: str | None) -> DecodedText:
    text, assumed = (_decode_as(member, encoding), "") if encoding else _detect(member)
    if text is None or "\0" in text:
        expected = encoding or "UTF-8, UTF-16 or Windows-1252"
        raise IcdeskError(
            f"{member.name} is not text in {expected}. "
            "Check that it is the right file, and save it as UTF-8 or name its encoding."
        )
    decoded = DecodedText(text.removeprefix("\ufeff"))
    decoded.assumed_encoding = assumed
    return decoded


def encoding_warnings(name: str, assumed: str) -> list[str]:
    """Files in other countries' encodings pass for Windows-1252, with the wrong letters."""
    if assumed != _ENCODINGS["cp1252"]:
        return []
    return [
        f"{name} is not UTF-8, so Windows-1252 (Western European) was assumed. If letters look "
        "wrong, import it again with --encoding, such as cp1250, cp1251 or gbk."
    ]


def _detect(member: Member) -> tuple[str | None, str]:
    from charset_normalizer import from_bytes

    names = list(_ENCODINGS)
    # Tables of codes look like noise to the detector, so it may not judge them on looks.
    matches = from_bytes(
        member.data, cp_isolation=names, threshold=math.inf, preemptive_behaviour=False
    )
    best = min(matches, key=lambda match: names.index(match.encoding), default=None)
    return (None, "") if best is None else (str(best), _ENCODINGS[best.encoding])


def _decode_as(member: Member, encoding: str) -> str | None:
    try:
        return member.data.decode(encoding)
    except UnicodeError:
        return None
    except LookupError as error:
        raise unknown_encoding(encoding) from error


def unknown_encoding(name: str) -> IcdeskError:
    return IcdeskError(f"There is no encoding {name!r}. Try utf-8, utf-16 or cp1252.")
