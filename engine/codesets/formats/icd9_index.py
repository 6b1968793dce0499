"""The ICD-9-CM alphabetic indexes as RTF, with the neoplasm and hypertension tables."""

import re
from collections.abc import Iterator
from itertools import islice

from icdesk.db.errors import IcdeskError
from icdesk.engine.codesets.extract import Extract, IndexLine, bounded
from icdesk.engine.codesets.tree import MAX_DEPTH
from icdesk.engine.files.members import Member
from icdesk.engine.files.rtf import Paragraph, read_paragraphs

_CODE = r"(?:\d{3}|V\d\d|E\d{3})(?:\.\d\d?)?"
_CLOSING_CODES = re.compile(rf"(?:,? (?:\[{_CODE}\]|{_CODE}))+$")
_NESTED = r"(?:[^()]|\([^()]*\))*"
# A few cross references lack their closing bracket, and end where the code begins.
_ASIDE = re.compile(
    rf" ?\((?:[Ss]ee|M\d{{4}}/\d)\b{_NESTED}(?:\)|(?= {_CODE}(?: \[{_CODE}\])?$))"
    rf"| ?\((?=[^()]*\b{_CODE}\b)(?=[^()]*(?:classifiable|condition|categor))[^()]*\)"
)
_REFERENCE = re.compile(r"(?:\s*-\s*|\s+)(?:[Ss]ee\b(?: also)?|code (?:to|as|by)\b|omit code)")
_NOTE = re.compile(r"Notes?\d*\b|\t")
_PARAGRAPHS_TO_JUDGE_BY = 500
# Each table is known by its number of columns.
_COLUMNS = {
    3: ("malignant", "benign", "unspecified"),
    6: (
        "malignant primary",
        "malignant secondary",
        "ca in situ",
        "benign",
        "uncertain behavior",
        "unspecified behavior",
    ),
}


def is_index(member: Member) -> bool:
    lines = islice(read_paragraphs(member), _PARAGRAPHS_TO_JUDGE_BY)
    return any(_CLOSING_CODES.search(paragraph.text.rstrip()) for paragraph in lines)


def read_index(member: Member) -> Extract:
    return Extract(index=tuple(bounded(member.name, _lines(member), IndexLine.size)))


def _lines(member: Member) -> Iterator[IndexLine]:
    above: list[Paragraph] = []
    for paragraph in read_paragraphs(member):
        if _NOTE.match(paragraph.text):
            continue
        text, cells = _split_cells(paragraph.text)
        title, codes, see = _parse(text)
        above = [outer for outer in above if outer.indent < paragraph.indent]
        if len(above) > MAX_DEPTH:
            raise IcdeskError(
                f"{member.name} nests over {MAX_DEPTH} levels deep. Use the publisher's own file."
            )
        above.append(Paragraph(paragraph.indent, title))
        path = tuple(part.text for part in above)
        yield IndexLine(path, codes, see)
        yield from _cell_lines(path, cells)


def _split_cells(text: str) -> tuple[str, list[str]]:
    title, *cells = text.replace("\xad", " - ").split("\t")
    cells = [cell.strip(" *\n") for cell in cells if cell.strip()]
    if len(cells) not in _COLUMNS:
        title, cells = " ".join([title, *cells]), []
    return " ".join(title.replace("*", "").split()), cells


def _parse(text: str) -> tuple[str, tuple[str, ...], str]:
    """A line's own words, its codes, and the entry that it sends the reader to."""
    text = _ASIDE.sub("", text)
    codes: tuple[str, ...] = ()
    if closing := _CLOSING_CODES.search(text):
        text = text[: closing.start()]
        # In "with conditions classifiable to 401" the code is part of the wording.
        if text.endswith((" to", " in", " or", " and")) and "classifiable" in text:
            wording, _, last = closing[0].rpartition(" ")
            text, codes = (text + wording, (last,)) if wording else (text + closing[0], ())
        else:
            codes = tuple(re.findall(_CODE, closing[0]))
    reference = _REFERENCE.search(text)
    if reference is None:
        return text.strip(" ,:-"), codes, ""
    is_plain = reference[0].casefold().endswith("see")
    see = text[reference.end() :].strip() if is_plain else ""
    return text[: reference.start()].strip(" ,:-"), codes, see


def _cell_lines(path: tuple[str, ...], cells: list[str]) -> Iterator[IndexLine]:
    for heading, cell in zip(_COLUMNS.get(len(cells), ()), cells, strict=True):
        if re.fullmatch(_CODE, cell):
            yield IndexLine((*path, heading), (cell,))
