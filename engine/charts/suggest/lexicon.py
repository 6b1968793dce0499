"""Phrases as bags of concepts, and finding them in a sentence whatever the order of its words."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise

from icdesk.engine.charts.suggest.sentences import PRECEDENCE, Context, Sentence, Word

Bag = frozenset[str]

_REACH = 7
_MOST_SKIPPED = 5


class PhraseOrigin(IntEnum):
    INDEX = 0
    INCLUSION = 1
    TITLE = 2
    PARAPHRASE = 3
    MARKED = 4
    """Someone marked these words as evidence."""
    ASSOCIATED = 5
    """These words are common in the notes that were given the code."""


@dataclass(frozen=True, slots=True)
class Phrase:
    bag: Bag
    code: str
    origin: PhraseOrigin
    wording: str = ""
    """The code set's own words. Empty for a learned phrase, whose words are a note's."""
    optional: Bag = frozenset()
    penalty: float = 0
    """For wording that fits only as a last resort, such as "other" or "NEC"."""


@dataclass(frozen=True, slots=True)
class Mention:
    phrase: Phrase
    code: str
    words: tuple[Word, ...]
    skipped: int = 0
    """Words within it that the phrase does not account for."""
    closeness: float = 1

    @property
    def pauses(self) -> int:
        return self.words[-1].clause - self.words[0].clause

    @property
    def context(self) -> Context:
        # The "non" of non-Hodgkin lymphoma is part of the name.
        after = (word for before, word in pairwise(self.words) if before.said != ("non",))
        return min((word.context for word in (self.words[0], *after)), key=PRECEDENCE.__getitem__)

    @property
    def places(self) -> frozenset[int]:
        return frozenset(word.begin for word in self.words)


class Lexicon:
    def __init__(self, phrases: Iterable[Phrase], modifiers: Bag = frozenset()) -> None:
        self._modifiers = modifiers
        self.by_bag: dict[Bag, list[Phrase]] = defaultdict(list)
        for phrase in phrases:
            self.by_bag[phrase.bag].append(phrase)
        self.uses = Counter(concept for bag in self.by_bag for concept in bag)
        # Each bag is filed under its rarest word, so that few are tried for any word of a note.
        self._by_rarest: dict[str, list[Bag]] = defaultdict(list)
        for bag in self.by_bag:
            self._by_rarest[min(bag, key=lambda concept: (self.uses[concept], concept))].append(bag)

    def mentions(self, sentence: Sentence) -> Iterator[Mention]:
        concepts = [word.said + word.implied for word in sentence]
        seen = set()
        for place, own in enumerate(concepts):
            bags = [bag for concept in own for bag in self._by_rarest.get(concept, ())]
            near = _nearest(concepts, place) if bags else {}
            for bag in filter(set(near).issuperset, bags):
                places = tuple(sorted({near[concept] for concept in bag}))
                if (bag, places) not in seen:
                    seen.add((bag, places))
                    yield from self._at(sentence, bag, places)

    def _at(self, sentence: Sentence, bag: Bag, places: Sequence[int]) -> Iterator[Mention]:
        # A phrase takes the whole of an abbreviation or none of it: CKD is not just "disease".
        for phrase in self.by_bag[bag]:
            known = bag | phrase.optional
            if not all(
                known.issuperset(sentence[p].said) or len(sentence[p].said) == 1 for p in places
            ):
                continue
            inside = [
                p
                for p in range(places[0], places[-1] + 1)
                if p in places or (known | self._modifiers).issuperset(sentence[p].said)
            ]
            skipped = places[-1] + 1 - places[0] - len(inside)
            if skipped <= _MOST_SKIPPED:
                words = _widened(sentence, inside, phrase.optional)
                yield Mention(phrase, phrase.code, words, skipped)


def _nearest(concepts: Sequence[Sequence[str]], place: int) -> Mapping[str, int]:
    near: dict[str, int] = {}
    for distance in range(_REACH, -1, -1):
        for other in (place - distance, place + distance):
            if 0 <= other < len(concepts):
                near.update(dict.fromkeys(concepts[other], other))
    return near


def _widened(sentence: Sentence, places: list[int], optional: Bag) -> tuple[Word, ...]:
    """With the optional words on either side, such as the first of "essential hypertension"."""
    for step, edge in ((-1, 0), (1, -1)):
        while (
            0 <= (beside := places[edge] + step) < len(sentence)
            and optional.issuperset(sentence[beside].said)
            and sentence[beside].clause == sentence[places[edge]].clause
        ):
            places = sorted([*places, beside])
    return tuple(sentence[place] for place in places)
