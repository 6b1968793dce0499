"""What every mapping method is given, and what it gives back."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Protocol

from icdesk.db.codesets.codes import Classification, Code, Kind
from icdesk.db.crosswalks.rows import Proposal
from icdesk.engine.crosswalks.propose.options import Granularity
from icdesk.engine.runtime.progress import Progress

CANDIDATES_KEPT = 10
CONFIDENCE_DIGITS = 4


@dataclass(frozen=True)
class Side:
    """A code set, and the part of it that is to be mapped, or mapped to."""

    classification: Classification
    chapter: str | None = None
    granularity: str = Granularity.ANY

    def admits(self, code: Code) -> bool:
        return (
            code.kind is Kind.CODE
            and self.chapter in (None, code.chapter)
            and (code.billable or self.granularity == Granularity.ANY)
        )

    @property
    def codes(self) -> list[Code]:
        return [code for code in self.classification.codes if self.admits(code)]


@dataclass(frozen=True)
class Problem:
    source: Side
    target: Side


class Proposer(Protocol):
    @property
    def fingerprint(self) -> str:
        """Changes whenever the models would answer differently."""
        ...

    def propose(
        self, problem: Problem, wanted: Collection[str], progress: Progress
    ) -> Iterator[dict[str, Proposal]]:
        """Proposals for the wanted sources in small batches, whatever else is wanted."""
        ...
