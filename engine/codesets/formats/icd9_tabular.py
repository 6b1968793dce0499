"""The ICD-9-CM tabular list as RTF: chapters, blocks, category titles and their notes."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from icdesk.db.codesets.codes import ENGLISH, Kind, System, Term, TermKind
from icdesk.engine.codesets.code_patterns import split_range
from icdesk.engine.codesets.extract import Extract, ListedCode, bounded, chapter_value
from icdesk.engine.codesets.systems import profile
from icdesk.engine.files.members import Member
from icdesk.engine.files.rtf import Paragraph, read_paragraphs

_CATEGORY = r"(?:\d{3}|V\d\d|E\d{3})"
_CODE_LINE = re.compile(
    rf"(?P<code>{_CATEGORY}(?= *\t)|{_CATEGORY}\.\d\d?(?= *\t| *[A-Z]))\s*(?P<title>.+)", re.DOTALL
)
_CHAPTER_LEAD = re.compile(r"\d+\. +|SUPPLEMENTARY CLASSIFICATION OF ")
_LABEL = re.compile(r"(Includes|Excludes):\s*", re.IGNORECASE)
_INSTRUCTION = re.compile(r"Use (add|only|E code|\d)|Code(,| first| also| any)|See |Requires ")
_NOTE = re.compile(r"Notes?\b|Definitions?\b", re.IGNORECASE)
_LEGEND = re.compile(r"The following (fourth|fifth)|Fifth-digit |\.?\d *\t")
_VALID_DIGITS = re.compile(r"\[[\d,\s-]+\]|Requires (a |the )?(following )?(fourth|fifth)")
# The overview that opens a chapter or a block names categories at this indent.
_OVERVIEW_INDENT = 360
_LEAST_TERM_INDENT = 900
_PARAGRAPHS_TO_JUDGE_BY = 200
_ACRONYM = re.compile(r"\b(hiv|nec|nos)\b")


def is_tabular(member: Member) -> bool:
    """Only the tabular list opens lines with codes; an index closes them with codes."""
    lines = islice(read_paragraphs(member), _PARAGRAPHS_TO_JUDGE_BY)
    return any(_code_line(paragraph) for paragraph in lines)


def read_tabular(member: Member) -> Extract:
    sections: list[tuple[ListedCode, list[Paragraph]]] = []
    for paragraph in read_paragraphs(member):
        if line := _code_line(paragraph):
            title, *rest = line["title"].strip().split("\n")
            notes = [Paragraph(paragraph.indent, text) for text in rest]
            sections.append((ListedCode(line["code"], " ".join(title.split())), notes))
        elif heading := _heading(paragraph):
            sections.append((heading, []))
        elif sections:
            sections[-1][1].append(paragraph)
    terms = (term for entry, notes in sections for term in _terms(entry, notes))
    kept = tuple(bounded(member.name, terms, lambda term: len(term.text)))
    return Extract(tuple(entry for entry, _ in sections), kept, language=ENGLISH)


def _code_line(paragraph: Paragraph) -> re.Match[str] | None:
    line = _CODE_LINE.fullmatch(paragraph.text.strip())
    is_mention = line and "." not in line["code"] and paragraph.indent == _OVERVIEW_INDENT
    return None if is_mention else line


def _heading(paragraph: Paragraph) -> ListedCode | None:
    title, block = split_range(" ".join(paragraph.text.split()))
    chapter = profile(System.ICD9CM).chapter_of(block) if block and title.isupper() else None
    if block is None or chapter is None:
        return None
    if lead := _CHAPTER_LEAD.match(title):
        title = _sentence_case(title[lead.end() :])
        return ListedCode(chapter_value(chapter.number), title, kind=Kind.CHAPTER)
    return ListedCode(block, _sentence_case(title), kind=Kind.BLOCK)


def _sentence_case(title: str) -> str:
    return _ACRONYM.sub(lambda word: word[0].upper(), title.capitalize())


def _terms(entry: ListedCode, paragraphs: Sequence[Paragraph]) -> Iterator[Term]:
    for kind, items in _passages(entry, paragraphs):
        for text in _whole_items(items):
            yield Term(entry.value, kind, text, ENGLISH)


def _passages(
    entry: ListedCode, paragraphs: Sequence[Paragraph]
) -> list[tuple[TermKind, list[Paragraph]]]:
    """The paragraphs under a code, parted where a label or an instruction begins."""
    unlabelled = TermKind.INCLUSION if entry.kind is Kind.CODE else TermKind.NOTE
    passages: list[tuple[TermKind | None, list[Paragraph]]] = [(unlabelled, [])]
    for paragraph in paragraphs:
        text = " ".join(paragraph.text.split())
        if _VALID_DIGITS.match(text):
            continue
        if label := _LABEL.match(text):
            is_inclusion = label[1].casefold() == "includes"
            passages.append((TermKind.INCLUSION if is_inclusion else TermKind.EXCLUDES, []))
            text = text[label.end() :]
        elif _LEGEND.match(paragraph.text.strip()):
            passages.append((None, []))
        elif _INSTRUCTION.match(text) or _NOTE.match(text):
            passages.append((TermKind.NOTE, []))
        elif _resumes_terms(paragraph, *passages[-1]):
            passages.append((unlabelled, []))
        if text:
            passages[-1][1].append(Paragraph(paragraph.indent, text))
    return [(kind, items) for kind, items in passages if kind]


def _resumes_terms(paragraph: Paragraph, kind: TermKind | None, items: list[Paragraph]) -> bool:
    """Inclusion terms carry no label, and may follow a note of one paragraph."""
    is_whole_note = kind is TermKind.NOTE and len(items) == 1 and items[0].text[-1] != ":"
    return is_whole_note and paragraph.text[0].isupper() and paragraph.indent >= _LEAST_TERM_INDENT


def _whole_items(items: Sequence[Paragraph]) -> Iterator[str]:
    """Complete each item of a list with the heads above it: "Abscess:", "liver"."""
    heads: list[Paragraph] = []
    for item, following in zip(items, [*items[1:], None], strict=False):
        while heads and item.indent < heads[-1].indent:
            heads.pop()
        text = f"{heads[-1].text} {item.text}" if heads else item.text
        if text.endswith(":") and following and following.indent > item.indent:
            # A head lasts while its items do, so it takes the indent of the first of them.
            heads.append(Paragraph(following.indent, text.rstrip(": ")))
        else:
            yield text.rstrip(": ")
