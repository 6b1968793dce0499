"""What changed between two releases of a classification."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum

from icdesk.db.codesets import code_sets
from icdesk.db.codesets.codes import UNKNOWN_LANGUAGE, Code, CodeSet
from icdesk.db.errors import IcdeskError
from icdesk.db.store import Store
from icdesk.engine.codesets.formats.icd10cm_conversion import Conversions
from icdesk.engine.codesets.systems import profile


class CodeChangeKind(StrEnum):
    ADDED = "added"
    RETIRED = "retired"
    SPLIT = "split"
    """It was billable, and is now a heading."""
    MERGED = "merged"
    """It was a heading, and is now billable."""
    NARROWED = "narrowed"
    """It stays, but by the conversion table new codes take some of its cases."""
    RETITLED = "retitled"


@dataclass(frozen=True, slots=True)
class CodeChange:
    code: str
    change: CodeChangeKind
    title: str
    old_title: str = ""
    """Where it differs."""
    successors: tuple[str, ...] = ()
    """Billable codes of the new release."""

    @property
    def ends_use(self) -> bool:
        return self.change in (CodeChangeKind.RETIRED, CodeChangeKind.SPLIT)

    @property
    def description(self) -> str:
        was = f" (was: {self.old_title})" if self.old_title else ""
        successors = f" > {', '.join(self.successors)}" if self.successors else ""
        return f"{self.title}{was}{successors}"


@dataclass(frozen=True, slots=True)
class ReleaseDiff:
    before: Mapping[str, Code]
    after: Mapping[str, Code]
    changes: Mapping[str, CodeChange]


def compare(
    store: Store, old: CodeSet, new: CodeSet, conversions: Conversions | None = None
) -> ReleaseDiff:
    if old.system is not new.system:
        raise IcdeskError(
            f"{old.name} is {old.system.label} and {new.name} is {new.system.label}. "
            "Name two releases of one system."
        )
    if conversions and not profile(old.system).has_conversion_table:
        raise IcdeskError(f"A conversion table is for ICD-10-CM, and {old.name} is not. Drop it.")
    after = _codes(store, new)
    if old == new:
        return ReleaseDiff(after, after, {})
    before = _codes(store, old)
    successors = _successors(before, after, conversions)
    changes = (
        _change(before.get(value), after.get(value), tuple(sorted(successors.get(value, ()))))
        for value in sorted(before | after)
    )
    return ReleaseDiff(before, after, {change.code: change for change in changes if change})


def change_summary(changes: Iterable[str]) -> str:
    counts = ", ".join(f"{n:,} {change}" for change, n in Counter(changes).most_common())
    return f"Differences: {counts or 'none'}."


def language_warnings(old: CodeSet, new: CodeSet) -> list[str]:
    if old.language == new.language or UNKNOWN_LANGUAGE in (old.language, new.language):
        return []
    return [
        f"{old.name} and {new.name} are in different languages ({old.language} and "
        f"{new.language}), so a title that is only translated counts as retitled."
    ]


def _codes(store: Store, code_set: CodeSet) -> dict[str, Code]:
    return {code.value: code for code in code_sets.each_code(store, code_set) if code.kind.is_code}


def _change(was: Code | None, now: Code | None, successors: tuple[str, ...]) -> CodeChange | None:
    if now is None:
        return (
            CodeChange(was.value, CodeChangeKind.RETIRED, was.title, "", successors)
            if was
            else None
        )
    if was is None:
        return CodeChange(now.value, CodeChangeKind.ADDED, now.title, successors=successors)
    # A heading that its file does not name has its code for a title.
    titles = {was.title, now.title} - {now.value}
    is_retitled = len(titles) > 1 and _words(was.title) != _words(now.title)
    if was.billable != now.billable:
        kind = CodeChangeKind.SPLIT if was.billable else CodeChangeKind.MERGED
    elif successors or is_retitled:
        kind = CodeChangeKind.NARROWED if successors else CodeChangeKind.RETITLED
    else:
        return None
    return CodeChange(now.value, kind, now.title, was.title if is_retitled else "", successors)


def _words(title: str) -> list[str]:
    """Case, spacing and punctuation change no meaning, though a sign such as < or + does."""
    return re.findall(r"\w+|[<>=+%\u2264\u2265]", title.casefold())


def _successors(
    before: Mapping[str, Code], after: Mapping[str, Code], conversions: Conversions | None
) -> dict[str, set[str]]:
    old_billable = sorted(value for value, code in before.items() if code.billable)
    found = defaultdict(set)
    is_table_used = False
    for value, code in after.items():
        if not code.billable or (value in before and before[value].billable):
            continue
        _, *ancestors = _self_and_ancestors(code, after)
        predecessors = {above for above in ancestors if above in before and before[above].billable}
        if conversions:
            is_table_used |= value in conversions.previous
            predecessors |= conversions.predecessors(value, old_billable)
        for predecessor in predecessors:
            found[predecessor].add(value)
    for value in old_billable:
        if value not in after:
            above = next(
                (after[v] for v in _self_and_ancestors(before[value], before) if v in after), None
            )
            if above and above.billable:
                found[value].add(above.value)
    if conversions and not is_table_used:
        raise IcdeskError(
            f"{conversions.file} lists no code that the new release adds. "
            "Give the new release's table, and name the older release first."
        )
    return found


def _self_and_ancestors(code: Code, codes: Mapping[str, Code]) -> Iterator[str]:
    yield code.value
    if code.parent and code.parent in codes:
        yield from _self_and_ancestors(codes[code.parent], codes)
