"""The code near the ranker's candidates that has a row's details, and no others."""

from dataclasses import dataclass

from icdesk.db.crosswalks.rows import Proposal
from icdesk.engine.crosswalks.propose.lists.target_codes import TargetCodes
from icdesk.engine.crosswalks.propose.lists.wording import Fit, Wording

CANDIDATES_SEARCHED = 5


@dataclass(frozen=True)
class Match:
    """A text, what the ranker made of it, and the code that fits it best."""

    text: str
    wording: Wording
    proposal: Proposal
    fit: Fit

    @property
    def code(self) -> str:
        return self.fit.code

    @property
    def is_rankers_first(self) -> bool:
        return self.code == self.proposal.candidates[0].code


def has_learned(proposal: Proposal) -> bool:
    """Whether the code comes from a ranker fitted to this map's decisions, which outranks rules."""
    return proposal.calibrated and bool(proposal.entry.targets)


def best_match(text: str, proposal: Proposal, target: TargetCodes) -> Match:
    """A code that says just what the text says, else the first candidate or a better sibling."""
    wording = Wording.of(text)
    if has_learned(proposal):
        return Match(text, wording, proposal, target.fit(proposal.candidates[0].code, wording))
    offered = [candidate.code for candidate in proposal.candidates[:CANDIDATES_SEARCHED]]
    nearby = target.in_categories_of([*offered, *target.named(wording)])
    fits = [target.fit(code, wording) for code in nearby]
    first = fits[0]
    category = target.category(first.code)
    better = [fit for fit in fits if fit.is_exact] or [
        fit for fit in fits if target.category(fit.code) == category and _is_better(fit, first)
    ]
    best = min(better, key=_order, default=first)
    return Match(text, wording, proposal, best)


def _order(fit: Fit) -> tuple[tuple[int, int], int, bool]:
    """Among equals the ranker's order stands."""
    return fit.distance, len(fit.unstated), not fit.is_by_title


def _is_better(sibling: Fit, first: Fit) -> bool:
    """While a word of the row is unaccounted for, it may be what the first's detail stands for."""
    if not (sibling.missing <= first.missing and sibling.added <= first.added):
        return False
    return sibling.missing < first.missing or (sibling.says_all and sibling.added < first.added)
