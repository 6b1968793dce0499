"""How far to trust a mention when nothing has been learned. The scores are rules of thumb."""

import re
from collections.abc import Sequence

from icdesk.db.codesets.codes import System
from icdesk.engine.charts.suggest.dictionary import Dictionary
from icdesk.engine.charts.suggest.lexicon import Mention, PhraseOrigin

SUGGESTED_FROM = 0.5

# External causes and reasons for contact are worded like everyday life.
_EVERYDAY_CHAPTERS = {System.ICD9CM: ("E", "V"), System.ICD11: ("23", "24")}
# Pregnancy and the newborn repeat the other chapters' diseases for a special patient.
_SPECIAL_CHAPTERS = {System.ICD9CM: ("11", "15"), System.ICD11: ("18", "19")}
_PLAINLY_STATED = re.compile("history|allergy status", re.IGNORECASE)
_SHORTEST_WORD = 4
_SHORT_WORDS = ("flu", "hiv", "tic", "tos")


def rule_score(mention: Mention, text: str, dictionary: Dictionary, system: System) -> float:
    phrase, chapter = mention.phrase, dictionary.codes[mention.code].chapter
    if phrase.origin is PhraseOrigin.PARAPHRASE:
        score = 0.5 + 2 * (mention.closeness - 0.84)
    else:
        score = min(0.62 + 0.1 * len(phrase.bag), 0.95) * mention.closeness
    score -= 0.2 * mention.skipped + 0.4 * mention.pauses + 0.15 * phrase.penalty
    is_vague = dictionary.language.vague.issuperset(phrase.bag)
    if len(phrase.bag) == 1:
        written = text[mention.words[0].begin : mention.words[-1].end]
        is_acronym = (
            phrase.wording.split(" ")[0].isupper()
            or max(len(written), len(min(phrase.bag))) < _SHORTEST_WORD
        )
        score -= 0.5 * (is_vague or dictionary.language.is_drug(written))
        score -= 0.5 * (
            is_acronym and not written.isupper() and written.lower() not in _SHORT_WORDS
        )
        # A lone word listed under a code is often just a site: "Axis" under its fracture.
        score -= 0.3 * (
            phrase.origin is PhraseOrigin.INCLUSION
            and not phrase.wording.endswith("NOS")
            and dictionary.lexicon.uses[min(phrase.bag)] > 10
        )
    elif is_vague:
        score -= 0.35
    if chapter in _EVERYDAY_CHAPTERS.get(system, ("20", "21")) and not _PLAINLY_STATED.search(
        phrase.wording
    ):
        score -= 0.35
    elif chapter in _SPECIAL_CHAPTERS.get(system, ("15", "16")):
        score -= 0.25
    return max(score, 0.01)


def outranked(mentions: Sequence[Mention], scores: Sequence[float]) -> list[float]:
    """For each mention, the best score among those that say all it does and more."""
    found = [(m.code, m.places, m.phrase.bag) for m in mentions]
    return [
        max(
            (
                score
                for (other, theirs, their_bag), score in zip(found, scores, strict=True)
                if other != code and not own.isdisjoint(theirs)
                if own < theirs or bag < their_bag or (own == theirs and len(bag) < len(their_bag))
            ),
            default=0,
        )
        for code, own, bag in found
    ]
