"""One column of codes in a data file: what each cell becomes, and what the column held."""

from collections import Counter
from collections.abc import Sequence

from icdesk.engine.crosswalks.recode.code_cells import listed_codes, unwrapped
from icdesk.engine.crosswalks.recode.options import Many
from icdesk.engine.crosswalks.recode.recoding import Outcome, Recoder

_SPELLINGS_REMEMBERED = 200_000
_LONGEST_CODE = 40
_LONGEST_LIST = 10_000
_BETWEEN_CODES = "; "

Cells = tuple[str, str]
"""A target and an outcome."""
CellResult = tuple[Cells, Sequence[Cells], list[int]]
"""The cells of the row itself, those of further rows, and a one-item list that counts its uses."""
_RecodedCode = tuple[str, Outcome, Sequence[str]]


class RecodedColumn:
    def __init__(self, recoder: Recoder, name: str, place: int, *, split: bool) -> None:
        self.name, self.place = name, place
        self.results: dict[str, CellResult] = {}
        self.outcomes: Counter[str] = Counter()
        self.unmapped: Counter[str] = Counter()
        self.recoded: Counter[str] = Counter()
        """The codes that were given a row's entry, as written."""
        self.unknown: Counter[str] = Counter()
        self.not_in_map: Counter[str] = Counter()
        self.unsplit_lists = 0
        self._recoder, self._split = recoder, split
        self._codes_by_cell: dict[str, list[_RecodedCode]] = {}

    def recode(self, cell: str) -> CellResult:
        """The result for a cell that is not yet in `results`, where it is then kept."""
        if len(self.results) >= _SPELLINGS_REMEMBERED:
            self.add_up()
        # Raises UnicodeError for bytes that were only to pass through.
        cell.encode()
        text = unwrapped(cell)
        codes = self._listed(text) if self._split else [text]
        recoded: list[_RecodedCode] = [(code, *self._recoder.recode(code)) for code in codes]
        if self._recoder.many is Many.ROWS or len(recoded) == 1:
            rows = [(t, outcome.value) for _, outcome, targets in recoded for t in targets]
        else:
            joined = _BETWEEN_CODES.join(targets[0] for _, _, targets in recoded)
            rows = [(joined, _BETWEEN_CODES.join(outcome for _, outcome, _ in recoded))]
        self._codes_by_cell[cell] = recoded
        self.results[cell] = (rows[0], rows[1:], [0])
        return self.results[cell]

    def add_up(self) -> None:
        """Move the results' counts to the totals, and forget the results."""
        for cell, (_, _, [count]) in self.results.items():
            for text, outcome, targets in self._codes_by_cell[cell]:
                self.outcomes[outcome.value] += count
                if outcome is Outcome.UNKNOWN:
                    self._count_unknown(text, count)
                elif outcome is Outcome.NOT_IN_MAP:
                    self.not_in_map[text] += count
                elif outcome not in (Outcome.EMPTY, Outcome.AMBIGUOUS):
                    self.recoded[text] += count
                if not targets[0] and (code := self._recoder.quotable(text)):
                    self.unmapped[code] += count
        self.results.clear()
        self._codes_by_cell.clear()

    def _count_unknown(self, text: str, count: int) -> None:
        has_room = text in self.unknown or len(self.unknown) < _SPELLINGS_REMEMBERED
        if len(text) <= _LONGEST_CODE and has_room:
            self.unknown[text] += count
        if not self._split and (codes := self._listed(text)) != [text]:
            self.unsplit_lists += count if any(map(self._is_known, codes)) else 0

    def _listed(self, text: str) -> list[str]:
        if len(text) > _LONGEST_LIST:
            return [text]
        return listed_codes(self._recoder.source.system, text, self._is_known)

    def _is_known(self, text: str) -> bool:
        return self._recoder.quotable(text) is not None
