"""What every map format is read into, before its codes are looked up."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property

from icdesk.db.codesets.codes import System
from icdesk.db.crosswalks.entries import Target
from icdesk.db.crosswalks.rows import RowState
from icdesk.db.errors import IcdeskError, unknown_name
from icdesk.engine.codesets.daggers import dual_codes
from icdesk.engine.files.members import Member
from icdesk.engine.files.tables import Contents, Table, contents_of, table_in

STRUCK_OUT = "struck out"
_ICD11_STEM = re.compile(r"[0-9A-Z.]{4,8}")


class ColumnRole(StrEnum):
    """What the user can say that a column holds, besides the source and the target."""

    STATUS = "status"
    RELATION = "relation"
    REVIEWER = "reviewer"
    DATE = "date"
    COMMENT = "comment"
    APPROVED = "approved"
    ACTIVE = "active"
    NO_MAP = "no-map"
    AND = "and"
    """A further code that the target requires."""
    OR = "or"
    """An alternative to the target."""


@dataclass(frozen=True, slots=True)
class ColumnChoices:
    named: tuple[tuple[ColumnRole, str], ...] = ()
    """Headers, each after its role."""
    ignored: tuple[str, ...] = ()


def column_choices(named: Iterable[str], ignored: Iterable[str]) -> ColumnChoices:
    """From what was typed after `--column`, such as "reviewer=Checked by"."""
    pairs: list[tuple[ColumnRole, str]] = []
    for text in named:
        word, _, header = text.partition("=")
        if not header.strip():
            raise IcdeskError(
                f"--column {text[:40]!r} needs a role and a header, as in 'reviewer=Checked by'. "
                f"The roles are {', '.join(ColumnRole)}."
            )
        word = re.sub(r"[ _]", "-", word.strip().lower())
        if word not in list(ColumnRole):
            raise unknown_name("column role", word, list(ColumnRole), "")
        role = ColumnRole(word)
        if role not in (ColumnRole.AND, ColumnRole.OR) and role in dict(pairs):
            raise IcdeskError(f"--column names two columns as the {role}. Give one.")
        pairs.append((role, header))
    return ColumnChoices(tuple(pairs), tuple(ignored))


@dataclass(frozen=True)
class MapFile:
    """One file, and what the user has said about it."""

    member: Member
    source: System
    target: System
    encoding: str | None = None
    source_column: str | None = None
    target_column: str | None = None
    columns: ColumnChoices = field(default_factory=ColumnChoices)

    @cached_property
    def contents(self) -> Contents:
        return contents_of(self.member, self.encoding)

    @property
    def named(self) -> dict[str, str | None]:
        return {"source": self.source_column, "target": self.target_column}

    def table(
        self,
        wanted: Mapping[str, Sequence[str]],
        required: Collection[str] = ("source", "target"),
        named: Mapping[str, str] | None = None,
        contents: Contents | None = None,
    ) -> Table:
        """A row whose code is struck out comes as withdrawn."""
        chosen = {role: name for role, name in self.named.items() if role in wanted}
        chosen |= named or {}

        def table_of(roles: Collection[str]) -> Table:
            return table_in(
                self.member,
                self.contents if contents is None else contents,
                {role: wanted[role] for role in roles},
                required,
                {role: name for role, name in chosen.items() if role in roles},
                ignored=self.columns.ignored,
            )

        table = table_of(wanted)
        if not any(row.is_struck_out for row in table.rows):
            return table
        # A line through a comment or a date withdraws nothing.
        codes = table_of([role for role in wanted if role in required or role == "target"])
        struck = {row.line for row in codes.rows if row.is_struck_out}
        rows = (r.with_cells(withdrawn=STRUCK_OUT) if r.line in struck else r for r in table.rows)
        return replace(table, rows=tuple(rows))


@dataclass(frozen=True, slots=True)
class Link:
    """One row of a file, with its codes as they are written there."""

    place: str
    source: str
    targets: tuple[Target, ...]
    """Empty is no map. Several are all required."""
    state: RowState | None = None
    """The status and the signature, in a format that has them. Its entry is not used."""
    comment: str = ""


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


@dataclass(frozen=True, slots=True)
class Layout:
    """A table, with what its format knows about the columns that it does not read."""

    table: Table
    displayable: Collection[str] = ()
    unused: Collection[str] = ()
    """The roles that were found, but not used."""
    takes_roles: bool = False
    """Whether `--column` applies."""
    advice: str = ""
    """To add to a refusal of unread columns."""


@dataclass(frozen=True, slots=True)
class Listing:
    format: str
    links: list[Link]
    left_out: Counter[str] = field(default_factory=Counter)
    """Rows that are no link between codes, by reason."""
    systems: tuple[tuple[System, System], ...] = ()
    """The sources and targets that the file can be for. Empty if it does not say."""
    titled: frozenset[tuple[str, str]] = frozenset()
    """Codes with the titles written beside them, which vouch for their spelling."""
    rejected: tuple[Link, ...] = ()
    """Rows that say that a source does not map to a target."""
    unsaid: frozenset[str] = frozenset()
    """Which of relation, approximate and scenario the file has no column for."""
    had_scenarios: bool = False
    """Whether it is of a kind that has combinations, so that a missing column was deleted."""
    withdrawn: tuple[Link, ...] = ()
    """Rows that no longer count. Unlike a rejected row, another may say the same again."""
    remarks: tuple[Remark, ...] = ()
    layout: Layout | None = None
    """None for a format that is no table."""


def listed(faults: Sequence[Fault], most: int = 20) -> str:
    more = [f"and {len(faults) - most:,} more"] if len(faults) > most else []
    return "\n".join(f"  {line}" for line in [*faults[:most], *more])


def cluster(text: str, system: System) -> tuple[Target, ...]:
    """The codes that one cell requires: a dagger-asterisk pair, or an ICD-11 cluster.

    ICD-11 joins stems with "/", and hangs extension codes on a stem with "&".
    """
    if system is not System.ICD11:
        return tuple(map(Target, dual_codes(text, system)))
    parts = re.sub(r"\s*([/&])\s*", r"\1", text).upper().split("/")
    stems = [part.partition("&") for part in parts]
    if stems[1:] and not all(_ICD11_STEM.fullmatch(stem) for stem, _, _ in stems):
        # A URI or "N/A" is one cell that is no code, and not several unknown codes.
        return (Target(text),)
    return tuple(Target(stem, extension=mark + rest) for stem, mark, rest in stems)
