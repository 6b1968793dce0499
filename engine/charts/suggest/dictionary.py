"""A code set's titles and terms as phrases, and the way from a heading down to a billable code."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from icdesk.db.codesets.codes import Classification, Code, Kind, TermKind
from icdesk.engine.charts.suggest.language import Language
from icdesk.engine.charts.suggest.lexicon import Bag, Lexicon, Mention, Phrase, PhraseOrigin
from icdesk.engine.charts.suggest.sentences import Sentence

_ORIGINS = {TermKind.INDEX: PhraseOrigin.INDEX, TermKind.INCLUSION: PhraseOrigin.INCLUSION}
_BRACKETED = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_UNSAID = re.compile(
    r"\b(with or without|without|not elsewhere|not otherwise|not intractable"
    r"|not specified|unspecified whether)\b[^,;]*"
    r"|\bunspecified (site|organism|type|part|severity|cause)\b|\b(site|organism) unspecified"
    r"|\b(unspecified|nos|uncomplicated|initial encounter( for closed fracture)?)\b"
    r"|(?<=malignant) primary$",
    re.IGNORECASE,
)
_LAST_RESORT = re.compile(r"\b(other|specified( type| site)?|nec)\b", re.IGNORECASE)
_DEFAULT = re.compile(r"unspecified|without|uncomplicated|initial|closed|\bnot\b", re.IGNORECASE)
_SAME_ROOT = 5
_LONGEST_PHRASE = 8
_NEARBY = 5


class Dictionary:
    def __init__(self, content: Classification, language: Language) -> None:
        self.language = language
        self.codes = {code.value: code for code in content.codes if code.kind is Kind.CODE}
        self._children: dict[str, list[Code]] = defaultdict(list)
        for code in self.codes.values():
            self._children[code.parent or ""].append(code)
        self._details: dict[str, Bag] = {}
        best = self._best_by_bag(content)
        for written, listed in language.phrases.items():
            if phrase := best.get(frozenset(language.concepts(listed))):
                bag = frozenset(language.concepts(written))
                best[bag] = replace(phrase, bag=bag)
        self.lexicon = Lexicon(best.values(), language.modifiers)
        self.vocabulary: dict[str, set[str]] = defaultdict(set)
        """By category, every concept that its titles and terms use."""
        for phrase in best.values():
            self.vocabulary[category(phrase.code)].update(phrase.bag)

    def mentions(self, sentence: Sentence) -> Iterator[Mention]:
        for mention in self.lexicon.mentions(sentence):
            yield self.made_billable(mention, sentence)

    def made_billable(self, mention: Mention, sentence: Sentence) -> Mention:
        """Go down by the words around a mention, and where they are silent, by the default."""
        code = self.codes[mention.code]
        if code.billable:
            return mention
        first, last = sentence.index(mention.words[0]), sentence.index(mention.words[-1])
        around = sentence[max(first - _NEARBY, 0) : last + 1 + _NEARBY]
        near = [w for w in around if w.clause == mention.words[0].clause or w in mention.words]
        said = {concept for word in near for concept in word.said + word.implied}
        words, closeness = set(mention.words), mention.closeness
        while not code.billable and (children := self._children.get(code.value)):
            code = max(children, key=lambda child: self._fit(child, said))
            detail = self._detail(code)
            words.update(word for word in near if detail.intersection(word.said))
            if detail - said and not _DEFAULT.search(code.title):
                closeness *= 0.6
        ordered = tuple(sorted(words, key=lambda word: word.begin))
        return replace(mention, code=code.value, words=ordered, closeness=closeness)

    def history_code(self, mention: Mention, whose: str) -> str | None:
        """The code for a personal or family history of what a mention names."""
        said = {concept for word in mention.words for concept in word.said}
        marker = frozenset(self.language.concepts(f"{whose} history"))
        for bag in (mention.phrase.bag, said):
            for phrase in self.lexicon.by_bag.get(marker | bag, ()):
                return self.made_billable(
                    replace(mention, code=phrase.code), list(mention.words)
                ).code
        return None

    def _fit(self, code: Code, said: set[str]) -> float:
        detail = self._detail(code)
        is_default = _DEFAULT.search(code.title) is not None
        return (
            len(detail & said)
            - 0.6 * len(detail - said)
            + 0.3 * is_default
            + 0.01 * code.value.endswith("9")
        )

    def _detail(self, code: Code) -> Bag:
        """What a title adds to its parent's."""
        if code.value not in self._details:
            own = self.language.concepts(_UNSAID.sub(" ", code.title))
            above = self.language.concepts(self.codes[str(code.parent)].title)
            self._details[code.value] = frozenset(own) - frozenset(above)
        return self._details[code.value]

    def _best_by_bag(self, content: Classification) -> dict[Bag, Phrase]:
        named = [
            *((t.code, _ORIGINS[t.kind], t.text) for t in content.terms if t.kind in _ORIGINS),
            *(
                (c.value, PhraseOrigin.TITLE, c.title)
                for c in self.codes.values()
                if c.title != c.value
            ),
        ]
        best: dict[Bag, tuple[tuple[float, ...], Phrase]] = {}
        for code, origin, text in named:
            if code in self.codes and not _is_later_episode(text):
                for phrase in self._phrases(code, origin, text):
                    is_heading = origin is PhraseOrigin.TITLE and not self.codes[code].billable
                    rank = (
                        phrase.penalty,
                        is_heading,
                        origin,
                        text.count(","),
                        -len(phrase.optional),
                    )
                    if phrase.bag not in best or rank < best[phrase.bag][0]:
                        best[phrase.bag] = rank, phrase
        return {bag: phrase for bag, (_, phrase) in best.items()}

    def _phrases(self, code: str, origin: PhraseOrigin, text: str) -> Iterator[Phrase]:
        optional = set(self.language.concepts(" ".join(_BRACKETED.findall(text))))
        core, last_resorts = _LAST_RESORT.subn(" ", _UNSAID.sub(" ", _BRACKETED.sub(" | ", text)))
        readings: list[list[str]] = [[]]
        for previous, concept in (
            pair
            for part in core.split("|")
            for pair in pairwise(["", *self.language.concepts(part)])
        ):
            # An index heading lists a word's forms: "Anomaly, anomalous".
            if (
                origin is PhraseOrigin.INDEX
                and concept != previous
                and concept[:_SAME_ROOT] == previous[:_SAME_ROOT]
            ):
                readings += [[*reading[:-1], concept] for reading in readings[:2]]
            else:
                readings = [[*reading, concept] for reading in readings]
        penalty = min(last_resorts, 1) * (
            0.5 if text.endswith("NEC") and "specified" not in text else 1
        )
        for bag in dict.fromkeys(map(frozenset, readings)):
            if 0 < len(bag) <= _LONGEST_PHRASE:
                yield Phrase(bag, code, origin, text, frozenset(optional - bag), penalty)


def category(code: str) -> str:
    return code.partition(".")[0]


def _is_later_episode(title: str) -> bool:
    return "subsequent encounter" in title or title.endswith(", sequela")
