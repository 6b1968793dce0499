"""What a set of coded notes shows: phrases that led to codes, and how often each was right."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from icdesk.db.charts.annotations import Evidence
from icdesk.engine.charts.suggest.dictionary import Dictionary, category
from icdesk.engine.charts.suggest.lexicon import Bag, Lexicon, Mention, Phrase, PhraseOrigin
from icdesk.engine.charts.suggest.mentions import ReadNote
from icdesk.engine.charts.suggest.scoring import outranked
from icdesk.engine.charts.suggest.sentences import Word

TRUST, OUTRANKED = 0, -5
"""Where a mention's facts hold the best single guess at it, and that for a longer one around it."""

_LONGEST_MARKED = 8
_LONGEST_ASSOCIATED = 3
_ASSOCIATED_FROM = 0.4


@dataclass(frozen=True)
class CodedNote:
    note: ReadNote
    codes: Mapping[str, Sequence[Evidence]]


class PhraseCounts:
    """In how many notes each key was met, and in how many it was right."""

    def __init__(self) -> None:
        self.met: Counter[object] = Counter()
        self.right: Counter[object] = Counter()

    def add(self, outcomes: Mapping[object, bool]) -> None:
        self.met.update(outcomes.keys())
        self.right.update(key for key, is_right in outcomes.items() if is_right)

    def precision(self, key: object, prior: float) -> float:
        return (self.right[key] + prior) / (self.met[key] + 1)


class Memory:
    def __init__(self, examples: Sequence[CodedNote], dictionary: Dictionary) -> None:
        self._dictionary = dictionary
        # Not a set: its order changes from process to process, and the trees would follow it.
        marked = Counter(p for example in examples for p in dict.fromkeys(self._marked(example)))
        self._lexicon = Lexicon([*marked, *self._associated(examples)])
        self._times_marked = {(phrase.bag, phrase.code): n for phrase, n in marked.items()}
        self._frequency = Counter(code for example in examples for code in example.codes)
        self._size = len(examples)
        self._tally = PhraseCounts()
        for example in examples:
            self._tally.add(
                {
                    key: mention.code in example.codes
                    for found in self._mentions(example.note)
                    for (mention, _), is_inner in zip(found, _are_inner(found), strict=True)
                    for key in _keys(mention, is_inner)
                }
            )

    def describe(self, note: ReadNote) -> tuple[list[Mention], list[list[float]]]:
        """Every mention, with what is known for and against it."""
        mentions, rows = [], []
        for found in self._mentions(note):
            own = [
                self._facts(*pair, inner)
                for pair, inner in zip(found, _are_inner(found), strict=True)
            ]
            here, trust = [mention for mention, _ in found], [facts[TRUST] for facts in own]
            for mention, facts, above in zip(here, own, outranked(here, trust), strict=True):
                rivals = [
                    t
                    for m, t in zip(here, trust, strict=True)
                    if m.code != mention.code and m.places == mention.places
                ]
                rows.append([*facts, above, max(rivals, default=0)])
            mentions += here
        best: dict[str, float] = defaultdict(float)
        for mention, row in zip(mentions, rows, strict=True):
            best[mention.code] = max(best[mention.code], row[0] * (1 - row[-2]))
        kin = defaultdict(list)
        for code, trust_in_code in best.items():
            kin[category(code)].append((code, trust_in_code))
        places = {(mention.code, mention.words[0].begin) for mention in mentions}
        repeats = Counter(code for code, _ in places)
        for mention, row in zip(mentions, rows, strict=True):
            others = [t for code, t in kin[category(mention.code)] if code != mention.code]
            row += [
                max(others, default=0),
                repeats[mention.code],
                mention.words[0].begin / len(note.text),
            ]
        return mentions, rows

    def _facts(self, mention: Mention, rule: float, is_inner: bool) -> list[float]:
        phrase, tally = mention.phrase, self._tally
        exact, loose, by_code, by_kind = _keys(mention, is_inner)
        kind = tally.precision(by_kind, rule / 2)
        known = self._dictionary.vocabulary[category(mention.code)]
        uses = self._dictionary.lexicon.uses
        return [
            tally.precision(exact, tally.precision(loose, kind) * (kind if mention.skipped else 1)),
            *(tally.precision(key, kind) for key in (exact, loose, by_code)),
            *(tally.met[exact], tally.right[exact], tally.met[loose], kind, rule, is_inner),
            self._times_marked.get((phrase.bag, mention.code), 0),
            self._frequency[mention.code] / self._size,
            *(
                phrase.origin,
                phrase.penalty,
                len(phrase.bag),
                len(mention.words),
                mention.closeness,
            ),
            *(
                mention.skipped,
                mention.pauses,
                mention.context == "negated",
                mention.context == "family",
            ),
            len(phrase.bag & known) / len(phrase.bag),
            min(uses[concept] for concept in phrase.bag),
            sum(word.end - word.begin for word in mention.words),
            ord(mention.code[0]),
        ]

    def _mentions(self, note: ReadNote) -> Iterator[list[tuple[Mention, float]]]:
        for sentence, listed in zip(note.sentences, note.mentions, strict=True):
            if found := [
                *listed,
                *((mention, 0.0) for mention in self._lexicon.mentions(sentence)),
            ]:
                yield found

    def _marked(self, example: CodedNote) -> Iterator[Phrase]:
        words = [word for sentence in example.note.sentences for word in sentence]
        for code, evidence in example.codes.items():
            for piece in evidence:
                held = [w for w in words if any(b < w.end and w.begin < e for b, e in piece.spans)]
                if 0 < len(held) <= _LONGEST_MARKED and not self._is_drug(held, example.note.text):
                    yield Phrase(_bag(held), code, PhraseOrigin.MARKED)

    def _associated(self, examples: Sequence[CodedNote]) -> Iterator[Phrase]:
        """For codes given without evidence: the runs of words that mostly come with the code."""
        runs = [
            set(self._runs(example.note)) for example in examples if not all(example.codes.values())
        ]
        unmarked = [example for example in examples if not all(example.codes.values())]
        met = Counter(bag for bags in runs for bag in bags)
        by_code = defaultdict(list)
        for example, bags in zip(unmarked, runs, strict=True):
            for code in (code for code, evidence in example.codes.items() if not evidence):
                by_code[code].append(bags)
        for code, notes in by_code.items():
            known = self._dictionary.vocabulary[category(code)]
            together = Counter(bag for bags in notes for bag in bags)
            merit = {
                bag: 2 * n / (met[bag] + len(notes)) + 0.3 * len(bag & known) / len(bag)
                for bag, n in together.items()
                # One note proves nothing, unless the code set uses the same words.
                if n / met[bag] >= _ASSOCIATED_FROM
                and (
                    known >= bag
                    or (n >= 2 and known & bag)
                    or n >= max(3, (met[bag] + len(notes)) / 4)
                )
            }
            for bag in sorted(merit, key=lambda bag: (-merit[bag], sorted(bag)))[
                : 2 + len(notes) // 3
            ]:
                yield Phrase(bag, code, PhraseOrigin.ASSOCIATED)

    def _runs(self, note: ReadNote) -> Iterator[Bag]:
        for sentence in note.sentences:
            for start in range(len(sentence)):
                for end in range(start + 1, min(start + _LONGEST_ASSOCIATED, len(sentence)) + 1):
                    run = sentence[start:end]
                    if run[0].clause != run[-1].clause or self._is_drug(run[-1:], note.text):
                        break
                    yield _bag(run)

    def _is_drug(self, words: Sequence[Word], text: str) -> bool:
        """A drug alone is no evidence of a diagnosis, since it may be given for another."""
        return all(self._dictionary.language.is_drug(text[w.begin : w.end]) for w in words)


def _bag(words: Sequence[Word]) -> Bag:
    return frozenset(concept for word in words for concept in word.said)


def _are_inner(found: Sequence[tuple[Mention, float]]) -> list[bool]:
    """Whether each lies within an unbroken mention of another code."""
    mentions = [mention for mention, _ in found]
    return [
        above > 0
        for above in outranked(mentions, [not m.skipped and not m.pauses for m in mentions])
    ]


def _keys(mention: Mention, is_inner: bool) -> tuple[object, ...]:
    phrase, is_whole = mention.phrase, not (mention.skipped or mention.pauses)
    return (
        (phrase.bag, mention.code, is_whole, is_inner),
        (phrase.bag, mention.code),
        (mention.code, is_whole),
        (
            phrase.origin,
            min(len(phrase.bag), 3),
            min(mention.skipped + mention.pauses, 3),
            is_inner,
        ),
    )
