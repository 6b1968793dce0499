"""The phrases that coded notes teach: marked evidence, and words that come with a code."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from icdesk.db.charts.annotations import Evidence
from icdesk.engine.charts.language import Language
from icdesk.engine.charts.suggest.dictionary import Dictionary, category
from icdesk.engine.charts.suggest.lexicon import Phrase, PhraseOrigin
from icdesk.engine.charts.suggest.mentions import ParsedNote
from icdesk.engine.charts.suggest.sentences import Bag, Word, bag_of

_MOST_WORDS_MARKED = 8
_MOST_WORDS_ASSOCIATED = 3
_LEAST_PRECISION = 0.4
_LEAST_DICE, _FEWEST_NOTES = 0.5, 3
"""What a phrase needs if the code set does not use its words."""
_CODE_SET_WORDING_WEIGHT = 0.3
_PHRASES_PER_CODE, _NOTES_PER_EXTRA_PHRASE = 2, 3


@dataclass(frozen=True)
class CodedNote:
    note: ParsedNote
    codes: Mapping[str, Sequence[Evidence]]


def marked_phrases(example: CodedNote, language: Language) -> Iterator[Phrase]:
    words = [word for sentence in example.note.sentences for word in sentence]
    for code, evidence in example.codes.items():
        for piece in evidence:
            marked = [word for word in words if any(map(word.overlaps, piece.spans))]
            is_short = 0 < len(marked) <= _MOST_WORDS_MARKED
            if is_short and not _are_drugs(marked, example.note.text, language):
                yield Phrase(bag_of(marked), code, PhraseOrigin.MARKED)


def associated_phrases(examples: Sequence[CodedNote], dictionary: Dictionary) -> Iterator[Phrase]:
    """For codes given without evidence: the runs of words that mostly come with the code."""
    notes_with_bag = Counter[Bag]()
    notes_by_code = defaultdict(list)
    for example in examples:
        if unmarked := [code for code, evidence in example.codes.items() if not evidence]:
            bags = set(_word_runs(example.note, dictionary.language))
            notes_with_bag.update(bags)
            for code in unmarked:
                notes_by_code[code].append(bags)
    for code, notes in notes_by_code.items():
        code_set_words = dictionary.vocabulary[category(code)]
        ranked = []
        for bag, together in Counter(bag for bags in notes for bag in bags).items():
            if together / notes_with_bag[bag] < _LEAST_PRECISION:
                continue
            dice = 2 * together / (notes_with_bag[bag] + len(notes))
            shared = len(bag & code_set_words)
            is_frequent = together >= _FEWEST_NOTES and dice >= _LEAST_DICE
            # One note proves nothing, unless the code set uses the same words.
            if shared == len(bag) or (shared and together > 1) or is_frequent:
                merit = dice + _CODE_SET_WORDING_WEIGHT * shared / len(bag)
                ranked.append((-merit, sorted(bag)))
        kept = _PHRASES_PER_CODE + len(notes) // _NOTES_PER_EXTRA_PHRASE
        for _, concepts in sorted(ranked)[:kept]:
            yield Phrase(frozenset(concepts), code, PhraseOrigin.ASSOCIATED)


def _word_runs(note: ParsedNote, language: Language) -> Iterator[Bag]:
    for sentence in note.sentences:
        for start in range(len(sentence)):
            for end in range(start + 1, min(start + _MOST_WORDS_ASSOCIATED, len(sentence)) + 1):
                run = sentence[start:end]
                if run[0].clause != run[-1].clause or _are_drugs(run[-1:], note.text, language):
                    break
                yield bag_of(run)


def _are_drugs(words: Sequence[Word], text: str, language: Language) -> bool:
    """A drug alone is no evidence of a diagnosis, since it may be given for another."""
    return all(language.is_drug(text[word.begin : word.end]) for word in words)
