"""RTF as paragraphs with their indents, which carry the structure and which converters drop."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from icdesk.db.errors import IcdeskError
from icdesk.engine.files.members import Member

MAX_PARAGRAPH = 10_000

_SIGNS = {
    "tab": "\t",
    "line": "\n",
    "emdash": " - ",
    "endash": "-",
    "lquote": "'",
    "rquote": "'",
    "ldblquote": '"',
    "rdblquote": '"',
}
_ESCAPES = {"~": " ", "_": "-", "\\": "\\", "{": "{", "}": "}"}
_HIDDEN_GROUPS = ("fonttbl", "colortbl", "stylesheet", "info", "header", "footer", "pict")
_WORDS = "|".join(["par", "pard", "li", "fi", "u", *_SIGNS, *_HIDDEN_GROUPS])
# Most of a Word file is formatting, so a run of it is passed over in one match.
_TOKEN = re.compile(
    rf"(?:\\(?!(?:{_WORDS})(?![a-z]))[a-zA-Z]+-?\d* ?|[\r\n]+)*+"
    r"(?:\\(?P<word>[a-z]+)(?P<number>-?\d{1,9})? ?"
    r"|\\'(?P<byte>[0-9a-fA-F]{2})|\\(?P<escape>.)|(?P<brace>[{}])|(?P<text>[^\\{}\r\n]+)|\\?\Z)",
    re.DOTALL,
)


@dataclass(frozen=True, slots=True)
class Paragraph:
    indent: int
    """Of the first line, in twentieths of a point."""
    text: str


def read_paragraphs(member: Member) -> Iterator[Paragraph]:
    """The paragraphs that hold text. Tabs and line breaks inside them are kept."""
    left = first = 0
    pieces: list[str] = []
    stand_in_follows = False
    for token in _visible_tokens(member):
        word, number = token["word"], int(token["number"] or 0)
        if word == "par":
            yield from _paragraph(member, left + first, pieces)
            pieces = []
        elif word == "pard":
            left = first = 0
        elif word == "li":
            left = number
        elif word == "fi":
            first = number
        else:
            # A Unicode character is followed by one for readers that do not know Unicode.
            characters = _characters(token)
            pieces.append(characters[1:] if stand_in_follows else characters)
            stand_in_follows = word == "u"
    yield from _paragraph(member, left + first, pieces)


def _paragraph(member: Member, indent: int, pieces: list[str]) -> Iterator[Paragraph]:
    text = "".join(pieces)
    if len(text) > MAX_PARAGRAPH:
        raise IcdeskError(
            f"{member.name} has a paragraph of over {MAX_PARAGRAPH:,} characters. "
            "Use the publisher's own file."
        )
    if text.strip():
        yield Paragraph(indent, text)


def _characters(token: re.Match[str]) -> str:
    if token["byte"]:
        return bytes.fromhex(token["byte"]).decode("cp1252", "replace")
    if token["word"] == "u":
        return (int(token["number"] or 0) % 65536).to_bytes(2).decode("utf-16-be", "replace")
    return token["text"] or _SIGNS.get(token["word"]) or _ESCAPES.get(token["escape"], "")


def _visible_tokens(member: Member) -> Iterator[re.Match[str]]:
    depth = 0
    hidden_from: int | None = None
    for token in _TOKEN.finditer(member.data.decode("cp1252", "replace")):
        if token["brace"]:
            depth += 1 if token["brace"] == "{" else -1
            if depth == 0:
                return
            if hidden_from is not None and depth < hidden_from:
                hidden_from = None
        elif hidden_from is None:
            if token["escape"] == "*" or token["word"] in _HIDDEN_GROUPS:
                hidden_from = depth
            else:
                yield token
    raise IcdeskError(f"{member.name} is cut short. Download it again.")
