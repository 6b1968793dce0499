"""Finding the codes that a file names in a code set, and noticing those that have lost zeros."""

import re
from collections.abc import Collection, Iterable, Sequence

from icdesk.db.codesets.codes import Classification, Code, Kind
from icdesk.db.errors import IcdeskError
from icdesk.engine.codesets.code_patterns import is_code
from icdesk.engine.codesets.daggers import ASTERISK
from icdesk.engine.codesets.notation import canonical
from icdesk.engine.codesets.systems import profile
from icdesk.engine.files.listing import one_per_line

_NUMBER = re.compile(r"\d+(\.\d+)?")
_NUMBER_WITH_OUTER_ZERO = re.compile(r"0\d.*|\d+\.\d*0")
_BETWEEN_CODES = re.compile(r"[\s,;|/&()+†*]+")

WrittenCodes = Sequence[tuple[str, str]]
"""A column of a file: each cell's place, and its code as written."""


class CodeLookup:
    """The codes of a set, found by any spelling."""

    def __init__(self, classification: Classification, name: str = "") -> None:
        """Messages call a local set by its `name`, since its system does not tell which it is."""
        self.system = classification.system
        self._profile = profile(self.system)
        if name and self._profile.is_local:
            self.label = f"the code set {name!r}"
        else:
            self.label = f"{self.system.label} {classification.release}".strip()
        self._codes = {c.value: c for c in classification.codes if c.kind is Kind.CODE}
        self.billable_count = sum(code.billable for code in self._codes.values())
        in_capitals = {value.upper(): code for value, code in self._codes.items()}
        # In a set where two codes differ only in case, case always counts.
        self._in_capitals = in_capitals if len(in_capitals) == len(self._codes) else {}
        self._extensions = {c.value for c in classification.codes if c.kind is Kind.EXTENSION}

    def find(self, written: str) -> str | None:
        """The stored spelling of a code. A local code may carry a prefix, as in `site:A1`."""
        code = self._code(written)
        if code is None and self._profile.is_local:
            code = self._code(written.partition(":")[2])
        return code.value if code and not self.is_wildcard(written) else None

    def is_wildcard(self, written: str) -> bool:
        """E11.* means the codes below E11, as does E11* in a US set, which has no asterisks."""
        if self._profile.is_local or not written.endswith(ASTERISK):
            return False
        code = self._code(written)
        return code is not None and (
            written.endswith(".*") or (self._profile.billable_only and not code.billable)
        )

    def holds_several(self, written: str) -> bool:
        return sum(self.find(part) is not None for part in _BETWEEN_CODES.split(written)) > 1

    def resembles_code(self, written: str) -> bool:
        """Whether it is a code of the set, or a dotted one of another release."""
        is_dotted = "." in written and not _NUMBER.fullmatch(written)
        if is_dotted and not self._profile.is_local and is_code(self.system, written.upper()):
            return True
        return self.find(written) is not None

    def knows_extensions(self, codes: Iterable[str]) -> bool:
        """A set imported without chapter X cannot tell, and takes any."""
        return not self._extensions or self._extensions.issuperset(codes)

    def damaged(self, column: WrittenCodes, titled: Collection[tuple[str, str]]) -> list[str]:
        """A line for each code that looks like a number whose zeros a spreadsheet has dropped.

        `titled` holds the codes and titles of the file: a code beside its own title is meant.
        """
        numbers = [(place, text) for place, text in column if _NUMBER.fullmatch(text)]
        if has_kept_zeros(text for _, text in numbers):
            return []
        is_dotted = any("." in text for _, text in numbers)
        # Among billable codes, 250.1 is what is left of 250.10, though it is a code as well.
        among_billable = is_dotted and any(self._is_billable(text) for _, text in numbers)
        is_intact = self._is_billable if among_billable else self.find
        lines = []
        for place, text in numbers:
            has_own_title = text in self._codes and (text, self._codes[text].title) in titled
            if is_intact(text) or has_own_title:
                continue
            if original := next(filter(self._is_billable, _with_zeros(text, is_dotted)), None):
                lines.append(f"{place}: {text} may have been {original}")
        return lines

    def _code(self, written: str) -> Code | None:
        value = canonical(self.system, written)
        return self._codes.get(value) or self._in_capitals.get(value.upper())

    def _is_billable(self, written: str) -> bool:
        code = self._code(written)
        return code is not None and code.billable


def has_kept_zeros(column: Iterable[str]) -> bool:
    """Whether a column shows that no spreadsheet has read it as numbers."""
    return any(map(_NUMBER_WITH_OUTER_ZERO.fullmatch, filter(_NUMBER.fullmatch, column)))


def refuse_damaged(name: str, damaged: Sequence[str]) -> None:
    """Refuse the file or column `name`, if `CodeLookup.damaged` found anything in it."""
    if not damaged:
        return
    raise IcdeskError(
        f"A spreadsheet seems to have dropped zeros from the codes of {name}, so none of them "
        f"can be trusted:\n{one_per_line(damaged)}\nSave the codes again as text. "
        "Where a category is really meant, end it with a dot."
    )


def _with_zeros(number: str, is_dotted: bool) -> list[str]:
    """The codes of which a spreadsheet would have made this number."""
    if "." in number:
        endings = ["", "0"]
    elif is_dotted:
        endings = ["", ".0", ".00"]
    else:
        endings = [""]
    return [start + number + ending for start in ("", "0", "00") for ending in endings]
