"""The ICD-10-CM alphabetic indexes and their drug and neoplasm tables, as XML."""

import re
from collections.abc import Iterator, Mapping
from xml.etree.ElementTree import Element

from icdesk.engine.codesets.extract import Extract, IndexLine, bounded
from icdesk.engine.codesets.formats.icd10cm_tabular import fiscal_year
from icdesk.engine.files.members import Member
from icdesk.engine.files.safe_xml import parse_xml, text_of

_CODE = re.compile(r"\b[A-Z](?:\d[0-9A-Z]|[A-Z]\d)(?:\.[0-9A-Z]{1,4})?\b")
_REFERENCE = re.compile(r" ?\(see [^()]*\)")
_CODE_TAGS = ("code", "manif", "subcat", "seecat")


def read_index(member: Member) -> Extract:
    root = parse_xml(member)
    headings = {head.get("col"): text_of(head).lower() for head in root.iter("head")}
    lines = (line for term in root.iter("mainTerm") for line in _lines(term, (), headings))
    return Extract(
        index=tuple(bounded(member.name, lines, IndexLine.size)), release=fiscal_year(root)
    )


def _lines(
    term: Element, above: tuple[str, ...], headings: Mapping[str | None, str]
) -> Iterator[IndexLine]:
    path = (*above, _title(term))
    codes = tuple(code for child in term if child.tag in _CODE_TAGS for code in _codes(child))
    yield IndexLine(path, codes, text_of(term.find("see")))
    for cell in term.findall("cell"):
        if cell.get("col") in headings and (codes := _codes(cell)):
            yield IndexLine((*path, headings[cell.get("col")]), codes)
    for subterm in term.findall("term"):
        yield from _lines(subterm, path, headings)


def _title(term: Element) -> str:
    # Nonessential modifiers are an element of their own, with no space before it.
    title = term.find("title")
    words = "" if title is None else " ".join(" ".join(title.itertext()).split())
    return _REFERENCE.sub("", words).replace(" ,", ",").replace(" (s)", "(s)").rstrip(":")


def _codes(element: Element) -> tuple[str, ...]:
    """The code that an element opens with. A trailing dash only asks for more characters."""
    found = _CODE.match(text_of(element))
    return (found[0],) if found else ()
