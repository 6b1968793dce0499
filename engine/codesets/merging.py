"""Merge a code list with the outlines and indexes that came with it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from icdesk.db.codesets.codes import UNKNOWN_LANGUAGE, Classification, Code, System, Term, TermKind
from icdesk.db.errors import IcdeskError
from icdesk.engine.codesets.extract import Extract, bounded
from icdesk.engine.codesets.formats.index_terms import index_terms
from icdesk.engine.codesets.tree import build_tree


def merge(
    system: System, lists: Sequence[Extract], extras: Sequence[Extract], *, is_whole: bool
) -> tuple[Classification, list[str]]:
    """The code set, and warnings about what was left out of it."""
    releases = sorted({part.release for part in lists if part.release})
    if len(releases) > 1:
        raise IcdeskError(
            f"The files list the codes of several releases ({', '.join(releases)}). "
            "Import each release under a name of its own."
        )
    listed = chain.from_iterable(part.entries for part in lists)
    outline = chain.from_iterable(part.entries for part in extras)
    codes = build_tree(system, listed, outline, is_whole=is_whole)
    parts = [*lists, *extras]
    index = [line for part in parts for line in part.index]
    indexed = bounded("The index", index_terms(index), lambda term: len(term.text))
    by_wording: dict[tuple[str, TermKind, str], Term] = {}
    for term in chain(*(part.terms for part in parts), indexed):
        by_wording.setdefault(term.wording, term)
    terms = by_wording.values()
    values = {code.value for code in codes}
    kept = tuple(term for term in terms if term.code in values)
    warnings = [warning for part in parts for warning in part.warnings]
    warnings += _dropped("terms", [term.code for term in terms if term.code not in values])
    languages = {part.language for part in lists}
    language = languages.pop() if len(languages) == 1 else UNKNOWN_LANGUAGE
    edition = next((part.edition for part in parts if part.edition), "")
    return Classification(system, "".join(releases), codes, kept, language, edition), warnings


def with_usage(
    classification: Classification, tables: Sequence[Extract]
) -> tuple[Classification, list[str]]:
    """Add the counts of the user's tables to a code set that a publisher's list decided."""
    counts = {e.value: e.usage for table in tables for e in table.entries if e.usage is not None}

    def with_count(code: Code) -> Code:
        return replace(code, usage=counts.pop(code.value)) if code.value in counts else code

    codes = tuple(map(with_count, classification.codes))
    return replace(classification, codes=codes), _dropped("counts", list(counts))


def _dropped(what: str, codes: Sequence[str]) -> list[str]:
    if not codes:
        return []
    return [
        f"Dropped the {what} of codes that the code list lacks, such as {codes[0]}: "
        f"{len(codes):,} in all."
    ]
