"""ICD-10 as ClaML: WHO's, and national editions such as the German one."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from xml.etree.ElementTree import Element

from icdesk.db.codesets.codes import UNKNOWN_LANGUAGE, Kind, System, Term, TermKind
from icdesk.db.errors import IcdeskError
from icdesk.engine.codesets.code_patterns import is_code
from icdesk.engine.codesets.extract import Extract, ListedCode, bounded, chapter_value, visible
from icdesk.engine.codesets.formats.claml_modifiers import Modifiers
from icdesk.engine.codesets.notation import USAGE_MARKS
from icdesk.engine.files.members import Member
from icdesk.engine.files.safe_xml import parse_xml
from icdesk.engine.text.normalise import base_language

_KINDS = {"chapter": Kind.CHAPTER, "block": Kind.BLOCK}
_RUBRICS = {
    "inclusion": TermKind.INCLUSION,
    "exclusion": TermKind.EXCLUDES,
    "coding-hint": TermKind.NOTE,
    "note": TermKind.NOTE,
}
_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_ROMAN = {"I": 1, "V": 5, "X": 10}


def read_claml(member: Member) -> Extract:
    root = parse_xml(member)
    classes = list(root.iter("Class"))
    _refuse_other_classification(member, classes)
    nodes = list(bounded(member.name, _nodes(member, root, classes), _size))
    language = _language(root)
    rubrics = cache(lambda element: list(_rubrics(element, language)))
    terms = (Term(entry.value, *rubric) for entry, element in nodes for rubric in rubrics(element))
    present = {element.get("code") for element in classes}
    named = (child for element in classes for child in _codes(element, "SubClass"))
    absent = [child for child in named if child not in present]
    warning = f"{member.name} names {len(absent):,} subclasses that it lacks, such as "
    return Extract(
        tuple(entry for entry, _ in nodes),
        tuple(bounded(member.name, terms, lambda term: len(term.text))),
        release=_release(root),
        language=language,
        edition=visible(_title_attribute(root, "name")),
        warnings=(f"{warning}{absent[0]}.",) if absent else (),
    )


def _refuse_other_classification(member: Member, classes: Sequence[Element]) -> None:
    """Procedures and tumours come as ClaML too. A national edition has a few odd codes."""
    codes = [_value(element) for element in classes if element.get("kind") not in _KINDS]
    odd = [code for code in codes if not is_code(System.ICD10, code)]
    if len(odd) > len(codes) / 2:
        raise IcdeskError(
            f"{member.name} is the ClaML of another classification: {odd[0][:40]!r} is no ICD-10 "
            "code. Give that of ICD-10, or import a table of these codes with the system other."
        )


def _nodes(
    member: Member, root: Element, classes: Sequence[Element]
) -> Iterator[tuple[ListedCode, Element]]:
    values = {element.get("code", ""): _value(element) for element in classes}
    modifiers = Modifiers(member.name, root, _title)
    for element in classes:
        parent = values.get(next(iter(_codes(element, "SuperClass")), ""))
        kind = _KINDS.get(element.get("kind", ""), Kind.CODE)
        entry = ListedCode(_value(element), _title(element), parent, kind, place=member.name)
        yield entry, element
        if kind is Kind.CODE and element.find("SubClass") is None:
            subdivisions = modifiers.subdivisions(entry, element)
            yield from (node for node in subdivisions if node[0].value not in values)


def _size(node: tuple[ListedCode, Element]) -> int:
    return len(node[0].value) + len(node[0].title)


def _title_attribute(root: Element, name: str) -> str:
    title = root.find(".//Title")
    return "" if title is None else title.get(name, "")


def _release(root: Element) -> str:
    year = re.search(r"\d{4}", _title_attribute(root, "version"))
    return year[0] if year else ""


def _language(root: Element) -> str:
    """That of the first title or, if that states none, of the file as a whole."""
    meta = root.find("Meta[@name='lang']")
    stated = UNKNOWN_LANGUAGE if meta is None else _language_in(meta, "value", UNKNOWN_LANGUAGE)
    label = root.find(".//Class/Rubric[@kind='preferred']/Label")
    return stated if label is None else _language_in(label, _XML_LANG, stated)


def _language_in(element: Element, attribute: str, default: str) -> str:
    language = base_language(element.get(attribute, "").strip())
    return language if re.fullmatch("[a-z]{2,3}", language) else default


def _codes(element: Element, tag: str) -> list[str]:
    return [child.get("code", "") for child in element.findall(tag)]


def _value(element: Element) -> str:
    code = element.get("code", "")
    if element.get("kind") == "chapter":
        return chapter_value(_arabic(code))
    if element.get("kind") == "block":
        return code if "-" in code else f"{code}-{code}"
    return code.rstrip(USAGE_MARKS).rstrip(".-")


def _arabic(number: str) -> str:
    if not set(number) <= _ROMAN.keys():
        return number.lstrip("0")
    digits = [_ROMAN[letter] for letter in number]
    pairs = zip(digits, [*digits[1:], 0], strict=False)
    return str(sum(-digit if digit < following else digit for digit, following in pairs))


def _title(element: Element) -> str:
    """The long title where there is one, since "Jejunum" means little without its parent."""
    for kind in ("preferredLong", "preferred"):
        if (label := element.find(f"Rubric[@kind='{kind}']/Label")) is not None:
            return _wording(label, with_codes=False)
    return element.get("code", "")


def _rubrics(element: Element, language: str) -> Iterator[tuple[TermKind, str, str]]:
    """The kind, text and language of each term."""
    for rubric in element.findall("Rubric"):
        kind, label = _RUBRICS.get(rubric.get("kind", "")), rubric.find("Label")
        if kind and label is not None:
            text = _wording(label, with_codes=kind is not TermKind.INCLUSION)
            if text:
                yield kind, text, _language_in(label, _XML_LANG, language)


def _wording(label: Element, *, with_codes: bool) -> str:
    text = " ".join(_text(label, with_codes).split())
    return re.sub(r" (?=[,;)])|(?<=\() ", "", re.sub(r" ?\( ?\)", "", text))


def _text(element: Element, with_codes: bool) -> str:
    text = (element.text or "") + "".join(
        _text(child, with_codes) + (child.tail or "") for child in element
    )
    if element.tag == "Reference":
        if element.get("usage") or element.get("class") == "in brackets":
            return f" ({text})" if with_codes else ""
        return f" {text}"
    if element.tag == "Fragment":
        return f" {text.strip().removesuffix(':')} "
    return text if element.tag == "Term" else f" {text} "
