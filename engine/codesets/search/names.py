"""Every name under which a code can be found: its title, its terms, and its headings' terms."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from icdesk.db.codesets import search_texts
from icdesk.db.codesets.codes import Code, CodeSet, Kind
from icdesk.db.store import Store
from icdesk.engine.codesets.search.title_words import (
    DEFAULTS,
    SETTING_BITS,
    SIDES,
    Words,
    settings_of,
    with_assumptions,
    words_of,
)
from icdesk.engine.codesets.systems import SystemProfile, profile

_EPISODE = re.compile(r", ((initial|subsequent) encounter.*|sequela)$")
_LATER_EPISODE = re.compile(r", (subsequent encounter.*|initial encounter for open.*|sequela)$")
# A term of a larger heading says too little about each code below it.
_MOST_CODES_INHERITING = 600

_DEFAULT_BONUS = 0.03
_HEADING_PENALTY = 0.08
_EXTENSION_PENALTY = 0.1
_TERM_PENALTY = 0.02
_INHERITED_PENALTY = 0.03
_EXTERNAL_CAUSE_PENALTY = 0.04


class Name(NamedTuple):
    position: int
    """Of the code in its set."""
    words: Words
    term: str
    """Empty for the code's title."""
    family: int
    """The same for codes whose titles differ only in side, episode of care or "unspecified"."""
    settings: int
    prior: float
    """What is added to its score, whatever the query."""


@dataclass(frozen=True, slots=True)
class _Heading:
    title: Words
    terms: list[tuple[str, Words]]


def each_name(store: Store, code_set: CodeSet) -> Iterator[Name]:
    rules = profile(code_set.system)
    terms = defaultdict(list)
    for position, text in search_texts.each_term(store, code_set):
        terms[position].append(text)
    codes_below = _count_codes_below(store, code_set)
    headings: dict[str | None, list[_Heading]] = {}
    for position, code in search_texts.each_code(store, code_set):
        title = with_assumptions(words_of(code.title))
        own_terms = [(text, with_assumptions(words_of(text))) for text in terms.pop(position, ())]
        above = headings.get(code.parent, [])
        if code.value in codes_below:
            is_inherited = own_terms and codes_below[code.value] <= _MOST_CODES_INHERITING
            headings[code.value] = [*above, _Heading(title, own_terms)] if is_inherited else above

        names = [("", title, 0.0), *((text, words, _TERM_PENALTY) for text, words in own_terms)]
        if _inherits(code):
            names += _inherited(title, above)
        family = _family(_EPISODE.sub("", code.title))
        settings = settings_of(title) | _chapter_setting(code, rules)
        prior = _prior(code, rules)
        for term, words, penalty in names:
            is_default = not (DEFAULTS.isdisjoint(words) and DEFAULTS.isdisjoint(title))
            bonus = _DEFAULT_BONUS if is_default else 0
            if words:
                yield Name(position, words, term, family, settings, prior + bonus - penalty)


def _inherits(code: Code) -> bool:
    return code.billable and not _LATER_EPISODE.search(code.title)


def _inherited(title: Words, headings: list[_Heading]) -> Iterator[tuple[str, Words, float]]:
    """Each term of a heading, with what the code's title adds to the heading's.

    "Fracture of hip" at the neck of the femur gives "fracture hip left" at the left one.
    """
    for heading in headings:
        added = {word: share for word, share in title.items() if word not in heading.title}
        for text, words in heading.terms:
            # Only the code's own title can make it the default among those that share the term.
            stated = {word: share for word, share in words.items() if word not in DEFAULTS}
            yield text, added | stated, _INHERITED_PENALTY


def _count_codes_below(store: Store, code_set: CodeSet) -> dict[str | None, int]:
    counts: Counter[str | None] = Counter()
    for value, parent, children in search_texts.headings(store, code_set):
        counts[value] += children
        counts[parent] += counts[value]
    return counts


# The seventh characters of one code follow each other.
@lru_cache(1)
def _family(title_without_episode: str) -> int:
    return hash(frozenset(words_of(title_without_episode).keys() - SIDES - DEFAULTS))


def _chapter_setting(code: Code, rules: SystemProfile) -> int:
    if not rules.chapters or rules.is_procedures:
        return 0
    pregnancy, newborn = rules.pregnancy_and_newborn_chapters
    settings = {pregnancy: SETTING_BITS["pregnancy"], newborn: SETTING_BITS["newborn"]}
    return settings.get(code.chapter, 0)


def _prior(code: Code, rules: SystemProfile) -> float:
    external_causes = rules.external_cause_and_contact_chapters[0] if rules.chapters else None
    penalties = (
        (_HEADING_PENALTY, not code.billable),
        (_EXTENSION_PENALTY, code.kind is Kind.EXTENSION),
        (_EXTERNAL_CAUSE_PENALTY, code.chapter == external_causes),
    )
    return -sum(penalty for penalty, applies in penalties if applies)
