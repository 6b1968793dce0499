"""The features of a mention, from how often its phrase led to the right code in coded notes."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from icdesk.engine.charts.language import Context
from icdesk.engine.charts.suggest.dictionary import Dictionary, category
from icdesk.engine.charts.suggest.learned_phrases import (
    CodedNote,
    associated_phrases,
    marked_phrases,
)
from icdesk.engine.charts.suggest.lexicon import Lexicon, Mention
from icdesk.engine.charts.suggest.mentions import ParsedNote, Scored
from icdesk.engine.charts.suggest.scoring import best_enclosing_scores

Features = dict[str, float]
"""By name, always in the same order. "estimate" is the best single guess that the code is right."""

_LARGEST_SIZE_COUNTED = 3


class _CountKeys(NamedTuple):
    """What a mention is counted under, from the narrowest group to the widest."""

    exact: Hashable
    phrase: Hashable
    code: Hashable
    kind: Hashable


class PhraseStatistics:
    def __init__(self, examples: Sequence[CodedNote], dictionary: Dictionary) -> None:
        self._dictionary = dictionary
        marked = Counter(
            phrase
            for example in examples
            # Not a set: its order changes from process to process, and the trees would follow it.
            for phrase in dict.fromkeys(marked_phrases(example, dictionary.language))
        )
        self._lexicon = Lexicon([*marked, *associated_phrases(examples, dictionary)])
        self._times_marked = {(phrase.bag, phrase.code): n for phrase, n in marked.items()}
        self._notes_with_code = Counter(code for example in examples for code in example.codes)
        self._note_count = len(examples)
        self._notes_seen, self._notes_right = Counter[Hashable](), Counter[Hashable]()
        for example in examples:
            self._count(example)

    def features(self, note: ParsedNote) -> tuple[list[Mention], list[Features]]:
        """Every mention, by the code set's phrases or by learned ones, and its features."""
        mentions, rows = [], []
        for scored in self._mentions_by_sentence(note):
            in_sentence = [mention for mention, _ in scored]
            own_rows = [
                self._own_features(mention, score, is_nested)
                for (mention, score), is_nested in zip(scored, _are_nested(scored), strict=True)
            ]
            _add_sentence_features(in_sentence, own_rows)
            mentions += in_sentence
            rows += own_rows
        _add_note_features(mentions, rows, len(note.text))
        return mentions, rows

    def _count(self, example: CodedNote) -> None:
        is_right: dict[Hashable, bool] = {}
        for scored in self._mentions_by_sentence(example.note):
            for (mention, _), is_nested in zip(scored, _are_nested(scored), strict=True):
                for key in _count_keys(mention, is_nested):
                    is_right[key] = mention.code in example.codes
        self._notes_seen.update(is_right.keys())
        self._notes_right.update(key for key, right in is_right.items() if right)

    def _precision(self, key: Hashable, prior: float) -> float:
        """Smoothed: the prior counts as one more note."""
        return (self._notes_right[key] + prior) / (self._notes_seen[key] + 1)

    def _own_features(self, mention: Mention, rule_score: float, is_nested: bool) -> Features:
        phrase, keys = mention.phrase, _count_keys(mention, is_nested)
        kind_precision = self._precision(keys.kind, rule_score / 2)
        phrase_precision = self._precision(keys.phrase, kind_precision)
        prior = phrase_precision * kind_precision if mention.skipped else phrase_precision
        code_set_words = self._dictionary.vocabulary[category(mention.code)]
        return {
            "estimate": self._precision(keys.exact, prior),
            "exact_precision": self._precision(keys.exact, kind_precision),
            "phrase_precision": phrase_precision,
            "code_precision": self._precision(keys.code, kind_precision),
            "exact_seen": self._notes_seen[keys.exact],
            "exact_right": self._notes_right[keys.exact],
            "phrase_seen": self._notes_seen[keys.phrase],
            "kind_precision": kind_precision,
            "rule_score": rule_score,
            "is_nested": is_nested,
            "times_marked": self._times_marked.get((phrase.bag, mention.code), 0),
            "code_frequency": self._notes_with_code[mention.code] / self._note_count,
            "origin": phrase.origin,
            "residual": phrase.residual,
            "concepts": len(phrase.bag),
            "words": len(mention.words),
            "similarity": mention.similarity,
            "skipped": mention.skipped,
            "clause_breaks": mention.clause_breaks,
            "is_negated": mention.context is Context.NEGATED,
            "is_family": mention.context is Context.FAMILY,
            "share_in_code_set": len(phrase.bag & code_set_words) / len(phrase.bag),
            "rarest_concept_uses": min(self._dictionary.lexicon.uses[c] for c in phrase.bag),
            "characters": sum(word.end - word.begin for word in mention.words),
            "code_initial": ord(mention.code[0]),
        }

    def _mentions_by_sentence(self, note: ParsedNote) -> Iterator[Scored]:
        for sentence, by_code_set in zip(note.sentences, note.mentions, strict=True):
            learned = [(mention, 0.0) for mention in self._lexicon.mentions(sentence)]
            if by_code_set or learned:
                yield by_code_set + learned


def _add_sentence_features(mentions: Sequence[Mention], rows: Sequence[Features]) -> None:
    estimates = [row["estimate"] for row in rows]
    enclosing = best_enclosing_scores(mentions, estimates)
    for mention, row, best_enclosing in zip(mentions, rows, enclosing, strict=True):
        same_words = [
            estimate
            for other, estimate in zip(mentions, estimates, strict=True)
            if other.code != mention.code and other.offsets == mention.offsets
        ]
        row["best_enclosing"] = best_enclosing
        row["best_on_same_words"] = max(same_words, default=0)


def _add_note_features(mentions: Sequence[Mention], rows: Sequence[Features], length: int) -> None:
    best_by_category: dict[str, dict[str, float]] = defaultdict(dict)
    for mention, row in zip(mentions, rows, strict=True):
        best = best_by_category[category(mention.code)]
        estimate = row["estimate"] * (1 - row["best_enclosing"])
        best[mention.code] = max(best.get(mention.code, 0), estimate)
    occurrences = {(mention.code, mention.words[0].begin) for mention in mentions}
    repeats = Counter(code for code, _ in occurrences)
    for mention, row in zip(mentions, rows, strict=True):
        best = best_by_category[category(mention.code)]
        others = [estimate for code, estimate in best.items() if code != mention.code]
        row["best_in_category"] = max(others, default=0)
        row["repeats"] = repeats[mention.code]
        row["position"] = mention.words[0].begin / length


def _are_nested(scored: Scored) -> list[bool]:
    """Whether each lies within an unbroken mention of another code."""
    mentions = [mention for mention, _ in scored]
    unbroken = [mention.is_unbroken for mention in mentions]
    return [score > 0 for score in best_enclosing_scores(mentions, unbroken)]


def _count_keys(mention: Mention, is_nested: bool) -> _CountKeys:
    phrase = mention.phrase
    size = min(len(phrase.bag), _LARGEST_SIZE_COUNTED)
    gaps = min(mention.skipped + mention.clause_breaks, _LARGEST_SIZE_COUNTED)
    return _CountKeys(
        exact=(phrase.bag, mention.code, mention.is_unbroken, is_nested),
        phrase=(phrase.bag, mention.code),
        code=(mention.code, mention.is_unbroken),
        kind=(phrase.origin, size, gaps, is_nested),
    )
