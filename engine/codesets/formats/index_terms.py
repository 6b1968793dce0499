"""Index lines as terms, with their plain cross references followed."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from icdesk.db.codesets.codes import ENGLISH, Term, TermKind
from icdesk.engine.codesets.extract import IndexLine

_MAX_HOPS = 3
_MAX_TRIES = 300
_ASIDE = re.compile(r"\s*\([^()]*\)|\s+NEC\b")
# References name the neoplasm table's columns more briefly than its headings do.
_COLUMN_NAMES = {
    "malignant primary": "malignant",
    "malignant secondary": "secondary",
    "ca in situ": "in situ",
}

_Path = tuple[str, ...]


def index_terms(lines: Sequence[IndexLine]) -> Iterator[Term]:
    """The terms of the US indexes, which are the only ones that icdesk reads."""
    index = _Index(lines)
    for line in lines:
        for code in index.codes_of(line):
            yield Term(code, TermKind.INDEX, ", ".join(part for part in line.path if part), ENGLISH)


def _bare(text: str) -> str:
    return _ASIDE.sub("", text).casefold().strip(" .,")


class _Index:
    def __init__(self, lines: Sequence[IndexLine]) -> None:
        self._subterms: dict[tuple[_Path, str], list[IndexLine]] = defaultdict(list)
        by_first_word = []
        for line in lines:
            above, name = line.path[:-1], _bare(line.path[-1])
            self._subterms[above, _COLUMN_NAMES.get(name, name)].append(line)
            if ", " in name:
                by_first_word.append((above, name.partition(", ")[0], line))
        # "Ulcer" also names the entry "Ulcer, ulcerated, ulcerating", unless one is just that.
        for above, name, line in by_first_word:
            self._subterms[above, name].append(line)

    def codes_of(self, line: IndexLine, hops: int = _MAX_HOPS) -> tuple[str, ...]:
        if line.codes or not line.see or not hops:
            return line.codes
        words = _bare(line.see).split(", ")
        target = next(filter(None, islice(self._find((), words), _MAX_TRIES)), None)
        return self.codes_of(target, hops - 1) if target else ()

    def _find(self, above: _Path, words: Sequence[str]) -> Iterator[IndexLine | None]:
        """The lines that a reference may mean, and None for each try, so that tries can be counted.

        A comma parts levels, but also lies within them.
        """
        for size in range(len(words), 0, -1):
            yield None
            for line in self._subterms.get((above, ", ".join(words[:size])), ()):
                if size == len(words):
                    yield line
                else:
                    yield from self._find(line.path, words[size:])
