"""The target's codes with their names and instructions, read only where a row leads."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from icdesk.db.codesets.codes import Code, Kind, Term, TermKind
from icdesk.engine.crosswalks.propose.lists.cues import CUES
from icdesk.engine.crosswalks.propose.lists.wording import Fit, Wording
from icdesk.engine.crosswalks.propose.problem import Side

_NAMES = (TermKind.INCLUSION, TermKind.INDEX)
# In a title "and" means "and/or", so "Syncope and collapse" has two names.
_EITHER = re.compile(r"([\w-]+) and ([\w-]+)")
_SETTING = re.compile(CUES["titles"]["settings"], re.IGNORECASE)
_ASIDE = re.compile(r"\[[^\]]*\]")
_CODE = r"[A-Z]\d[0-9A-Z](?:\.[0-9A-Z]+)?"
_REFERENCE = re.compile(rf"\b({_CODE})(?:\.?-({_CODE}))?")
_CODE_FIRST = re.compile(r"code first", re.IGNORECASE)
_ANY_INSTRUCTION = re.compile(r"code first|use additional|code also", re.IGNORECASE)


class TargetCodes:
    def __init__(self, side: Side) -> None:
        self.is_one_chapter = side.chapter is not None
        self._codes = {code.value: code for code in side.classification.codes}
        self._categories: dict[str, str] = {}
        self._members: dict[str, list[str]] = defaultdict(list)
        for code in side.classification.codes:
            if code.kind is Kind.CODE:
                category = self._categories.get(code.parent or "", code.value)
                self._categories[code.value] = category
                if side.admits(code) and code.billable:
                    self._members[category].append(code.value)
        self._terms: dict[str, list[Term]] = defaultdict(list)
        for term in side.classification.terms:
            self._terms[term.code].append(term)
        self._titles: dict[str, Wording] = {}
        self._synonyms: dict[str, list[Wording]] = {}
        self._all_synonyms: dict[str, list[Wording]] = {}

    def title(self, code: str) -> str:
        return self._codes[code].title

    def category(self, code: str) -> str:
        return self._categories[code]

    def in_categories_of(self, codes: Iterable[str]) -> list[str]:
        """The first of these codes, then the billable ones in their categories, these first."""
        first, *others = codes
        given = [first, *(code for code in others if self._codes[code].billable)]
        categories = dict.fromkeys(map(self.category, [first, *others]))
        return list(
            dict.fromkeys([*given, *(c for name in categories for c in self._members[name])])
        )

    def wording(self, code: str) -> Wording:
        if code not in self._titles:
            # "Zoster [herpes zoster]" gives the codes below it a second name too.
            asides = _ASIDE.findall(self.title(self.category(code)))
            self._titles[code] = Wording.of(" ".join([*asides, self.title(code)]))
        return self._titles[code]

    def fit(self, code: str, row: Wording) -> Fit:
        """By the code's title, or by whichever of its other names fits better."""
        title = self.wording(code)
        best = Fit(code, row.missing_from(title), title.unstated_by(row), is_by_title=True)
        for name in self._synonyms_of(code):
            if not name.needed.isdisjoint(row.needed):
                fit = Fit(code, row.missing_from(name | title), name.unstated_by(row))
                best = min(best, fit, key=lambda one: (one.distance, len(one.unstated)))
        return best

    def calls_for(self, code: str, other: str) -> bool:
        """Whether a "code first", "use additional code" or "code also" note names the other."""
        return self._names(code, other, _ANY_INSTRUCTION)

    def follows(self, code: str, other: str) -> bool:
        """Whether a "code first" note of the code names the other."""
        return self._names(code, other, _CODE_FIRST)

    def _names(self, code: str, other: str, instruction: re.Pattern[str]) -> bool:
        return any(
            first <= other and other[: len(last)] <= last
            for first, last in self._references(code, instruction)
        )

    def coded_first(self, code: str) -> list[str]:
        """The codes in scope that the code's "code first" notes name, other than by a range."""
        return [
            member
            for first, last in self._references(code, _CODE_FIRST)
            if first == last and first in self._categories
            for member in self._members[self.category(first)]
            if member.startswith(first)
        ]

    def named(self, row: Wording) -> list[str]:
        """A code from each category that has a name with the row's main words, or all but one."""
        main = row.main_words
        keys = [main, *(main - {word} for word in sorted(main))]
        categories = [category for key in keys for category in self._by_main_words.get(key, ())]
        return [code for category in categories for code in self._members[category][:1]]

    @cached_property
    def _by_main_words(self) -> dict[frozenset[str], dict[str, None]]:
        """Deeper titles are left out, since they are many and only add details."""
        found: dict[frozenset[str], dict[str, None]] = defaultdict(dict)
        for value, category in self._categories.items():
            names = self._own_synonyms(value) if value in self._terms else []
            if category in (value, self._codes[value].parent):
                names = [self.wording(value), *self._own_synonyms(value)]
            for name in names:
                if name.main_words:
                    found[name.main_words][category] = None
        return found

    def _synonyms_of(self, code: str) -> list[Wording]:
        """Its own, and those of the headings above with what its title adds to theirs."""
        if code not in self._all_synonyms:
            title = self.wording(code)
            self._all_synonyms[code] = self._own_synonyms(code) + [
                name | (title - self.wording(above.value))
                for above in self._lineage(self._codes[code].parent)
                for name in self._own_synonyms(above.value)
            ]
        return self._all_synonyms[code]

    def _own_synonyms(self, code: str) -> list[Wording]:
        if code not in self._synonyms:
            either = self._codes[code].billable and _EITHER.fullmatch(self.title(code))
            setting = Wording.of(" ".join(_SETTING.findall(self.title(code))))
            self._synonyms[code] = [Wording.of(word) for word in either.groups()] if either else []
            self._synonyms[code] += [
                Wording.of(term.text, is_index_term=term.kind is TermKind.INDEX) | setting
                for term in self._terms.get(code, ())
                if term.kind in _NAMES
            ]
        return self._synonyms[code]

    def _references(self, code: str, instruction: re.Pattern[str]) -> Iterator[tuple[str, str]]:
        for above in self._lineage(code):
            for term in self._terms.get(above.value, ()):
                if term.kind is TermKind.NOTE and instruction.match(term.text):
                    for first, last in _REFERENCE.findall(term.text):
                        yield first, last or first

    def _lineage(self, value: str | None) -> Iterator[Code]:
        while value in self._categories:
            code = self._codes[str(value)]
            yield code
            value = code.parent
