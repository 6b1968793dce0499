"""What people decided for the same wording in other maps."""

import re
from collections import defaultdict
from collections.abc import Iterable

from icdesk.engine.crosswalks.propose.decisions import EarlierDecision
from icdesk.engine.crosswalks.propose.lists.reader import ListReader
from icdesk.engine.crosswalks.propose.problem import Side
from icdesk.engine.text.normalise import WORD, folded
from icdesk.engine.text.words import respelled

_TOKEN = re.compile(rf"\d+\.\d+|{WORD.pattern}|[?+<>≤≥]|(?<=\w)-(?!\s*\w)")
_FILLERS = frozenset(["of", "the", "s", "unspecified"])
# With one of these, the order of the words decides what they mean.
_ORDERING = frozenset(["to", "by", "after", "from", "on", "in", "with", "without", "not", "no"])
_PLURAL = re.compile(r"(?<=\w{3}[^sui])s$")

_Key = tuple[tuple[str, ...], ...]


class EarlierDecisions:
    """Those whose codes are all among the target's, by their wording."""

    def __init__(
        self, decisions: Iterable[EarlierDecision], target: Side, reader: ListReader
    ) -> None:
        self._reader = reader
        self._by_wording: dict[_Key, list[EarlierDecision]] = defaultdict(list)
        in_scope = {code.value for code in target.codes}
        for decision in decisions:
            if in_scope.issuperset(decision.entry.codes):
                self._by_wording[self._key(decision.title)].append(decision)

    def like(self, title: str) -> list[EarlierDecision]:
        """One for each different entry. Word for word comes first, then the newest map."""
        if not self._by_wording:
            return []
        found = self._by_wording.get(self._key(title), [])[::-1]
        distinct: dict[object, EarlierDecision] = {}
        for decision in sorted(found, key=lambda one: not is_same(one.title, title)):
            distinct.setdefault(decision.entry.meaning, decision)
        return list(distinct.values())

    def _key(self, title: str) -> _Key:
        return tuple(_words(reading.text) for reading in self._reader.readings(title))


def is_same(one: str, other: str) -> bool:
    return folded(one).split() == folded(other).split()


def _words(text: str) -> tuple[str, ...]:
    """Without regard to case, spelling, plurals and, where it means nothing, order."""
    respelt = map(respelled, _TOKEN.findall(folded(text)))
    found = [_PLURAL.sub("", word) for word in respelt if word not in _FILLERS]
    has_order = not _ORDERING.isdisjoint(found) or sum(word[0].isdigit() for word in found) > 1
    return tuple(found if has_order else sorted(found))
