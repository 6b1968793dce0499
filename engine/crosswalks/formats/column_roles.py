"""What the user says that the columns of a map table hold."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from icdesk.db.errors import IcdeskError, unknown_name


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
