"""Whether a file's codes belong to the code sets that the user named."""

import re
from collections.abc import Collection, Iterable, Sequence

from icdesk.db.codesets.codes import Classification, Code, Kind, System
from icdesk.db.crosswalks.clusters import Extensions
from icdesk.db.errors import IcdeskError
from icdesk.engine.codesets.code_patterns import is_code
from icdesk.engine.codesets.daggers import ASTERISK, dual_codes
from icdesk.engine.codesets.notation import canonical
from icdesk.engine.crosswalks.formats.parsed_map import ParsedMap
from icdesk.engine.crosswalks.formats.ranges import range_ends
from icdesk.engine.crosswalks.formats.remarks import Fault, listed

_MIN_SHARE_KNOWN = 0.5
_NUMBER = re.compile(r"\d+(\.\d+)?")
_DECIMAL_COMMA = re.compile(r"\d{1,3},\d\d?")
_URI = re.compile(r"<?(https?://|urn:|www\.|id\.who\.int/)", re.IGNORECASE)
_ZEROS_KEPT = re.compile(r"0\d.*|\d+\.\d*0")

Written = Sequence[tuple[str, str]]
"""A column of codes as a file has them, each after its place."""


class MisfitError(IcdeskError):
    """A map of the other direction, or between other systems."""


class CodeLookup:
    """The codes of a set, found by any spelling."""

    def __init__(self, classification: Classification) -> None:
        self.system = classification.system
        self.label = f"{self.system.label} {classification.release}".strip()
        self._codes = {c.value: c for c in classification.codes if c.kind is Kind.CODE}
        folded = {value.upper(): code for value, code in self._codes.items()}
        # In a set where two codes differ only in case, case always counts.
        self._folded = folded if len(folded) == len(self._codes) else {}
        self._extensions = {c.value for c in classification.codes if c.kind is Kind.EXTENSION}

    def find(self, written: str) -> str | None:
        code = self._code(written)
        if code is None and self.system is System.OTHER:
            code = self._code(written.partition(":")[2])
        return code.value if code and not self._is_wildcard(written) else None

    def _code(self, written: str) -> Code | None:
        value = canonical(self.system, written)
        return self._codes.get(value) or self._folded.get(value.upper())

    def _is_wildcard(self, written: str) -> bool:
        """E11.* means the codes below E11, as does E11* in a US set, which has no asterisks."""
        if self.system is System.OTHER or not written.endswith(ASTERISK):
            return False
        code = self._code(written)
        return code is not None and (
            written.endswith(".*") or (self.system.is_us and not code.billable)
        )

    def holds_several(self, written: str) -> bool:
        parts = re.split(r"[\s,;|/&()+†*]+", written)
        return sum(self.find(part) is not None for part in parts) > 1

    def resembles_code(self, written: str) -> bool:
        """A code of the set, or a dotted one of another release."""
        is_dotted = "." in written and not _NUMBER.fullmatch(written)
        if is_dotted and self.system is not System.OTHER and is_code(self.system, written.upper()):
            return True
        return self.find(written) is not None

    def _is_range(self, written: str) -> bool:
        ends = range_ends(written)
        if ends is None or self.system is System.OTHER:
            return ends is not None and all(map(self.find, ends))
        return is_code(self.system, canonical(self.system, ends[0]))

    def complaint(self, side: str, written: str) -> str:
        """Why a cell was not found."""
        if not written:
            return f"the {side} is blank: fill it in on every row, also below a merged cell"
        if self._is_wildcard(written):
            return f"the {side} {written[:40]!r} is a wildcard: give each code a row"
        if _URI.match(written):
            return f"the {side} {written[:80]!r} is a URI, not a code: write the code"
        if self._is_range(written):
            if side == "source" and self.system is not System.OTHER:
                return (
                    f"the source {written[:40]!r} is a range that holds no code of {self.label}: "
                    "write both ends in full, the lower one first"
                )
            return f"the {side} {written[:40]!r} is a range: write it out, one code a row"
        if side == "source" and dual_codes(written, self.system)[1:]:
            return (
                f"the source {written[:40]!r} is a dagger-asterisk pair, but a map has one source "
                "code a row: map each code by itself"
            )
        if self.holds_several(written):
            return (
                f"the {side} {written[:40]!r} holds several codes: write one code a row, and give "
                "targets that are all required one scenario and each its own choice_list"
            )
        return f"the {side} {written[:40]!r} is not in {self.label}"

    def knows_extensions(self, extensions: Extensions) -> bool:
        """A set imported without chapter X cannot tell, and takes any."""
        return not self._extensions or self._extensions.issuperset(extensions.codes)

    def share_known(self, column: Written) -> float:
        """Either side may be an excerpt, so the smaller one is the measure."""
        distinct = {text for _, text in column if text}
        # These are listed by row, and say nothing about the system.
        distinct -= {t for t in distinct if _URI.match(t) or self._is_range(t)}
        size = min(len(distinct), sum(code.billable for code in self._codes.values()))
        known = sum(
            bool(self.find(text)) or self._is_wildcard(text) or self.holds_several(text)
            for text in distinct
        )
        return known / size if size else 1

    def damaged(self, column: Written, titled: Collection[tuple[str, str]]) -> list[Fault]:
        """The codes that look like numbers whose zeros a spreadsheet has dropped."""
        numbers = [(place, text) for place, text in column if _NUMBER.fullmatch(text)]
        if has_kept_zeros(text for _, text in numbers):
            return []
        is_dotted = any("." in text for _, text in numbers)
        # Among billable codes, 250.1 is what is left of 250.10, though it is a code as well.
        among_billable = is_dotted and any(self._is_billable(text) for _, text in numbers)
        return [
            Fault(place, f"{text} may have been {original}")
            for place, text in numbers
            if not (self._is_billable(text) if among_billable else self.find(text))
            if text not in self._codes or (text, self._codes[text].title) not in titled
            if (original := next(filter(self._is_billable, _padded(text, is_dotted)), None))
        ]

    def _is_billable(self, written: str) -> bool:
        code = self._code(written)
        return code is not None and code.billable


def has_kept_zeros(column: Iterable[str]) -> bool:
    """Whether a column shows that no spreadsheet has read it as numbers."""
    return any(map(_ZEROS_KEPT.fullmatch, filter(_NUMBER.fullmatch, column)))


def _padded(number: str, is_dotted: bool) -> list[str]:
    ends = ["", "0"] if "." in number else ["", ".0", ".00"] if is_dotted else [""]
    return [start + number + end for start in ("", "0", "00") for end in ends]


def refuse_damaged(name: str, damaged: Sequence[Fault]) -> None:
    if damaged:
        raise IcdeskError(
            f"A spreadsheet seems to have dropped zeros from the codes of {name}, so none of them "
            f"can be trusted:\n{listed(damaged)}\nSave the codes again as text. "
            "Where a category is really meant, end it with a dot."
        )


def check_fit(name: str, parsed: ParsedMap, source: CodeLookup, target: CodeLookup) -> None:
    sources = [(link.place, link.source) for link in parsed.links]
    targets = [(link.place, t.code) for link in parsed.links for t in link.targets]
    shares = source.share_known(sources), target.share_known(targets)
    swapped = target.share_known(sources), source.share_known(targets)
    is_declared_so = source.system is not target.system and parsed.systems == (
        (target.system, source.system),
    )
    if sources and (min(shares) < _MIN_SHARE_KNOWN <= min(swapped) or is_declared_so):
        strays = [Fault(at, f"{text[:40]!r} is the source") for at, text in sources]
        raise MisfitError(
            f"{name} is in the wrong direction: it maps {target.system.label} to "
            f"{source.system.label}:\n{listed(strays, 3)}\n"
            "Swap --source and --target, or give the other file."
        )
    _check_declared(name, parsed, source.system, target.system)
    refuse_damaged(
        name, source.damaged(sources, parsed.titled) + target.damaged(targets, parsed.titled)
    )
    for place, text in sources + targets:
        if _DECIMAL_COMMA.fullmatch(text) and not (source.find(text) or target.find(text)):
            raise IcdeskError(
                f"{place}: a spreadsheet seems to have made the number {text} of a code. "
                "Format the column as text and paste the codes in again."
            )
    sides = zip(("source", "target"), (source, target), (sources, targets), shares, strict=True)
    for side, lookup, column, share in sides:
        if share < _MIN_SHARE_KNOWN:
            unknown = [Fault(at, repr(text[:40])) for at, text in column if not lookup.find(text)]
            raise MisfitError(
                f"{name} seems to be for another system: most of its {side} codes are not in "
                f"{lookup.label}:\n{listed(unknown, 5)}\nCheck --{side} and the file."
            )


def _check_declared(name: str, parsed: ParsedMap, source: System, target: System) -> None:
    def agrees(declared: System, given: System) -> bool:
        return declared is given or System.OTHER in (declared, given)

    pairs = parsed.systems
    if pairs and not any(agrees(s, source) and agrees(t, target) for s, t in pairs):
        s, t = max(pairs, key=lambda pair: (pair[0] is source) + (pair[1] is target))
        raise MisfitError(
            f"{name} is for another system: this {parsed.format} maps {s.label} to {t.label}, "
            f"not {source.label} to {target.label}. Check --source and --target."
        )
