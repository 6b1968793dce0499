"""The ICD-10-CM tabular list as XML."""

import re
from collections.abc import Iterator, Mapping
from xml.etree.ElementTree import Element

from icdesk.db.codesets.codes import ENGLISH, Kind, Term, TermKind
from icdesk.engine.codesets.code_patterns import range_holds, split_range
from icdesk.engine.codesets.extract import Extract, ListedCode, bounded, chapter_value
from icdesk.engine.codesets.tree import MAX_DEPTH
from icdesk.engine.files.members import Member
from icdesk.engine.files.safe_xml import parse_xml, text_of

# Each element's kind of term, and the words that the book prints before its notes.
_NOTES = {
    "inclusionTerm": (TermKind.INCLUSION, ""),
    "includes": (TermKind.INCLUSION, ""),
    "excludes1": (TermKind.EXCLUDES1, ""),
    "excludes2": (TermKind.EXCLUDES2, ""),
    "codeFirst": (TermKind.NOTE, "Code first "),
    "codeAlso": (TermKind.NOTE, "Code also "),
    "useAdditionalCode": (TermKind.NOTE, "Use additional "),
    "notes": (TermKind.NOTE, ""),
}
# The book states this exception in prose only: a patient who died has no later encounter.
_FATAL_BRAIN_INJURY = re.compile(r"S06\...[78][DS]")


def fiscal_year(root: Element) -> str:
    year = re.search(r"\d{4}", text_of(root.find("version")))
    return f"FY{year[0]}" if year else ""


def read_tabular(member: Member) -> Extract:
    root = parse_xml(member)
    found = (node for chapter in root.findall("chapter") for node in _chapter(chapter))
    nodes = list(bounded(member.name, found, lambda node: len(node[0].value) + len(node[0].title)))
    terms = (
        term
        for entry, element in nodes
        if element is not None
        for term in _terms(entry.value, element)
    )
    return Extract(
        tuple(entry for entry, _ in nodes),
        tuple(terms),
        release=fiscal_year(root),
        language=ENGLISH,
    )


_Node = tuple[ListedCode, Element | None]


def _chapter(chapter: Element) -> Iterator[_Node]:
    value = chapter_value(text_of(chapter.find("name")))
    yield (
        ListedCode(value, split_range(text_of(chapter.find("desc")))[0], kind=Kind.CHAPTER),
        chapter,
    )
    # Sections follow one another in the file, even those that hold the next.
    around: list[str] = []
    for section in chapter.findall("section"):
        title, printed = split_range(text_of(section.find("desc")))
        ends = (section.get("id") or printed or title).split("-")
        block = f"{ends[0]}-{ends[-1]}"
        around = [outer for outer in around if outer != block and range_holds(outer, block)]
        yield ListedCode(block, title, around[-1] if around else value, Kind.BLOCK), section
        around = [*around[-MAX_DEPTH:], block]
        for diag in section.findall("diag"):
            yield from _diag(diag, block, {})


def _diag(diag: Element, parent: str, seventh_characters: Mapping[str, str]) -> Iterator[_Node]:
    code, title = text_of(diag.find("name")), text_of(diag.find("desc"))
    yield ListedCode(code, title, parent), diag
    # A path such as "sevenChrDef/extension" is searched many times more slowly than a tag.
    own = {
        item.get("char", ""): text_of(item)
        for definition in diag.findall("sevenChrDef")
        for item in definition.findall("extension")
    }
    children = diag.findall("diag")
    for child in children:
        yield from _diag(child, code, own or seventh_characters)
    if not children:
        stem = (code if "." in code else f"{code}.").ljust(7, "X")
        for character, meaning in (own or seventh_characters).items():
            if not _FATAL_BRAIN_INJURY.fullmatch(stem + character):
                yield ListedCode(stem + character, f"{title}, {meaning}", code), None


def _terms(code: str, element: Element) -> Iterator[Term]:
    for group in element:
        if group.tag not in _NOTES:
            continue
        kind, lead = _NOTES[group.tag]
        notes = [text for note in group.findall("note") if (text := text_of(note))]
        if lead and notes:
            joined = "; ".join(notes).replace(":; ", ": ").removeprefix(lead)
            notes = [(lead + joined).replace(" ,", ",")]
        yield from (Term(code, kind, note, ENGLISH) for note in notes)
