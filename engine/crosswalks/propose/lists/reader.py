"""Spells out a list's titles: by the whole vocabulary in English, else by the site's entries."""

import html
import re
from collections import defaultdict
from collections.abc import Iterable

from icdesk.db.codesets.codes import ENGLISH, UNKNOWN_LANGUAGE, Classification, TermOrigin
from icdesk.engine.text.languages import looks_english
from icdesk.engine.text.normalise import base_language, folded_words
from icdesk.engine.text.term_reading import MAX_READINGS, Reading, TermReader


class ListReader:
    def __init__(
        self, content: Classification, site: Iterable[tuple[str, str]], target: Classification
    ) -> None:
        pairs = list(site)
        self._added = {
            tuple(folded_words(term.text))
            for term in target.terms
            if term.origin is TermOrigin.SITE
        }
        self.is_english = _is_english(content)
        self._reader = TermReader(pairs, {word for term in self._added for word in term})
        self._meanings: dict[str, list[str]] = defaultdict(list)
        for short, long in pairs:
            self._meanings[short.lower()].append(long)
        longest_first = sorted(self._meanings, key=len, reverse=True)
        shorts = "|".join(map(re.escape, longest_first))
        self._short = re.compile(rf"(?<!\w)(?:{shorts})(?!\w)", re.IGNORECASE)

    def readings(self, title: str) -> tuple[Reading, ...]:
        """The likeliest first."""
        text = html.unescape(title)
        # Rewritten, a term that the site gave to a target code would no longer find that code.
        if not self.is_english or tuple(folded_words(text)) in self._added:
            return self.by_site(text)
        return tuple(self._reader.readings(text))

    def by_site(self, text: str) -> tuple[Reading, ...]:
        """With only the site's own entries spelt out."""
        found = [short for short in self._short.findall(text) if short.lower() in self._meanings]
        most = max((len(self._meanings[short.lower()]) for short in found), default=1)
        return tuple(self._reading(text, found, rank) for rank in range(min(most, MAX_READINGS)))

    def _reading(self, text: str, shorts: list[str], rank: int) -> Reading:
        """Each short form by its meaning of this rank, or by its last."""
        meanings = {short: self._meanings[short.lower()][: rank + 1][-1] for short in shorts}
        return Reading(
            self._short.sub(lambda found: meanings.get(found[0], found[0]), text),
            tuple(f"{short} = {meaning}" for short, meaning in meanings.items()),
        )


def _is_english(content: Classification) -> bool:
    if content.language == UNKNOWN_LANGUAGE:
        return looks_english([code.title for code in content.codes])
    return base_language(content.language) == ENGLISH
