"""The codes for a row that names several conditions."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_

from icdesk.engine.crosswalks.propose.lists.details import CANDIDATES_SEARCHED, Match
from icdesk.engine.crosswalks.propose.lists.target_codes import TargetCodes
from icdesk.engine.crosswalks.propose.lists.wording import GENERIC, SIDES, Fit, Wording

# A part is a condition of its own if its code adds at most this many words, or the ranker is sure.
_MOST_WORDS_ADDED = 1
_SURE_FROM = 0.7
# A code that calls for a part's code may list alternatives: "stage 5 or end stage".
_MOST_WORDS_ADDED_WITH_NOTE = 2
# Details that a code for two conditions seldom has room for.
_DISPENSABLE = SIDES | Wording.of("bilateral mild moderate severe").needed


@dataclass(frozen=True)
class Component:
    """One of the codes that are required together."""

    code: str
    reason: str
    is_exact: bool


@dataclass(frozen=True)
class _Combined:
    """A code that says several parts."""

    fit: Fit
    said: frozenset[int]
    called_for: frozenset[int]


def components(whole: Match, parts: Sequence[Match], target: TargetCodes) -> list[Component]:
    """The codes that between them say all the parts, or none if the row is best taken whole."""
    if _share_a_site(parts, target):
        return []
    found: dict[str, Component] = {}
    said: set[int] = set()
    called_for: set[int] = set()
    for combined in _combined_codes(whole, parts, target):
        if not combined.said <= said:
            code = combined.fit.code
            both = " and ".join(f'"{parts[number].text}"' for number in sorted(combined.said))
            found[code] = Component(code, f"one code says {both}", not combined.fit.added)
            said |= combined.said
            called_for |= combined.called_for
    are_parts_exact = all(part.fit.is_exact for part in parts)
    if not found and whole.fit.says_all and (whole.fit.is_exact or not are_parts_exact):
        return []
    for number, part in enumerate(parts):
        if number in said and number not in called_for:
            continue
        if asked := _asked_for(part, found, target):
            reason = f'it codes "{part.text}", as a note on the other code asks'
            found.setdefault(asked, Component(asked, reason, asked == part.code))
        elif _is_condition(part):
            reason = f'it codes "{part.text}"'
            found.setdefault(part.code, Component(part.code, reason, part.fit.is_exact))
        else:
            return []
    if any(target.wording(code).denies(whole.wording) for code in found):
        return []
    return list(found.values()) if said or len(found) > 1 else []


def _share_a_site(parts: Sequence[Match], target: TargetCodes) -> bool:
    """As in "carbuncle and furuncle of neck", whose first part is not whole without its end."""
    first, last = parts[0], parts[-1]
    are_akin = target.category(first.code) == target.category(last.code)
    return are_akin and " of " in last.text and " of " not in first.text


def _asked_for(part: Match, codes: Collection[str], target: TargetCodes) -> str | None:
    """The part's best code among those that a note of these codes names, such as an organism's."""
    offered = [candidate.code for candidate in part.proposal.candidates[:CANDIDATES_SEARCHED]]
    for other in (part.code, *offered):
        is_named = any(target.calls_for(code, other) for code in codes)
        if is_named and target.fit(other, part.wording).says_all:
            return other
    return None


def _is_condition(part: Match) -> bool:
    """Not so a bare site or cause, such as "spleen", which only fits "Disease of spleen"."""
    fit = part.fit
    if not fit.says_all or fit.unstated & GENERIC:
        return False
    is_sure = part.is_rankers_first and part.proposal.confidence >= _SURE_FROM
    return is_sure or len(fit.added) <= _MOST_WORDS_ADDED


def _combined_codes(whole: Match, parts: Sequence[Match], target: TargetCodes) -> list[_Combined]:
    """The best first."""
    offered = [candidate.code for candidate in whole.proposal.candidates[:CANDIDATES_SEARCHED]]
    nearby = target.in_categories_of([whole.code, *(part.code for part in parts), *offered])
    noted = [code for part in parts for code in target.coded_first(part.code)]
    codes = [whole.code] if whole.fit.is_exact else dict.fromkeys([*nearby, *noted])
    # "Diabetes" states the type that its own code has by default.
    implied = reduce(or_, (target.wording(p.code) for p in parts if p.fit.is_exact), whole.wording)
    found = []
    for code in codes:
        called_for = frozenset(
            number for number, part in enumerate(parts) if _calls_for(code, part, target)
        )
        said = called_for | {
            number for number, part in enumerate(parts) if _says(code, part, target)
        }
        if len(said) < 2:
            continue
        missing = target.fit(code, whole.wording).missing
        fit = Fit(code, missing, target.fit(code, implied).unstated)
        if len(fit.added) <= (_MOST_WORDS_ADDED_WITH_NOTE if called_for else 0):
            found.append(_Combined(fit, said, called_for))
    return sorted(found, key=_order)


def _order(combined: _Combined) -> tuple[int, ...]:
    fit = combined.fit
    return -len(combined.said), -len(combined.called_for), len(fit.added), len(fit.missing)


def _says(code: str, part: Match, target: TargetCodes) -> bool:
    return not target.fit(code, part.wording).missing - _DISPENSABLE


def _calls_for(code: str, part: Match, target: TargetCodes) -> bool:
    """Whether the code names the part's condition, and a note asks for the part's own code."""
    category = target.category(part.code)
    if target.category(code) == category or not _is_condition(part):
        return False
    return target.calls_for(code, part.code) and (
        target.wording(category).needed <= target.wording(code).needed or _says(code, part, target)
    )
