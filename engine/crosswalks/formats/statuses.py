"""Choosing rows by status, by the names that people type."""

from collections.abc import Collection, Mapping
from enum import StrEnum
from typing import TypeVar

from icdesk.db.charts.annotations import CodeStatus
from icdesk.db.crosswalks.rows import UNDECIDED, Status
from icdesk.db.errors import unknown_name

S = TypeVar("S", bound=StrEnum)


def _groups(every: Collection[S], undecided: Collection[S]) -> dict[str, frozenset[S]]:
    return {
        "all": frozenset(every),
        "undecided": frozenset(undecided),
        "decided": frozenset(every) - frozenset(undecided),
        **{status.value: frozenset([status]) for status in every},
    }


STATUS_GROUPS = _groups(list(Status), UNDECIDED)
CODE_STATUS_GROUPS = _groups(
    list(CodeStatus), [s for s in CodeStatus if s.awaits_decision or s is CodeStatus.WITHHELD]
) | {"final": frozenset([CodeStatus.ACCEPTED, CodeStatus.NO_EVIDENCE, CodeStatus.IMPORTED])}


def parse_statuses(typed: Collection[str], groups: Mapping[str, frozenset[S]]) -> frozenset[S]:
    """Status names and groups, repeated or separated by commas. None at all means all."""
    names = [name.strip().lower().replace("-", "_") for text in typed for name in text.split(",")]
    for name in names:
        if name not in groups:
            raise unknown_name("status", name, groups, "")
    return frozenset().union(*(groups[name] for name in names or ["all"]))
