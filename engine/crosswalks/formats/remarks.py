"""What a summary or a refusal says about particular rows of a file."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Fault:
    place: str
    cause: str

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}"


@dataclass(frozen=True, slots=True)
class Remark:
    """Something that the summary must say about how the file was read."""

    text: str
    rows: tuple[Fault, ...] = ()

    @classmethod
    def of(cls, heading: str, rows: Iterable[Fault]) -> tuple["Remark", ...]:
        """One remark on these rows, or none if there are none."""
        found = tuple(rows)
        return (cls(heading, found),) if found else ()
