"""Noticing that a column of codes mixes two systems. E8889 is a code of ICD-9 and of ICD-10."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from enum import StrEnum

from icdesk.db.codesets.codes import System
from icdesk.db.errors import IcdeskError
from icdesk.engine.codesets.code_patterns import is_code
from icdesk.engine.codesets.notation import canonical
from icdesk.engine.codesets.systems import PROFILES, profile

_MIN_MIXED_SHARE = 0.001
"""Fewer codes of the other system than this are taken for slips, and only warned of."""
_MOST_VERSION_VALUES = 20

_PLACEHOLDER = re.compile(r"([09])(\.?\1)*")
_VERSION_HEADER = re.compile(
    r"^(icd|ver|version|revision|system|vocabulary|vocabularyid)\d*$"
    r"|(icd|dx|diag[a-z]*|dgns|code|coding|source)\d*(ver|vrsn|rev|vocab|type|flag|sys|set|qual|ind)"
)
_NAMED_VERSION = re.compile(r"(?:\S*/)?icd[-_ ]?0?(9|10|11)[-_ ]?(cm|am|dx|mms|pcs|proc)?", re.I)
_BARE_VERSION = re.compile(r"i?0?(9|10|11)(\.0)?", re.I)


class Mixed(StrEnum):
    """What to do with a code that the other system of a mixed column may have too."""

    REFUSE = "refuse"
    BLANK = "blank"
    RECODE = "recode"


class MixedSystemsError(IcdeskError):
    def __init__(self, finding: str, selection: str | None) -> None:
        self.finding = finding
        self.selection = selection
        """A `--where` that selects the rows of the map's source, if a version column has one."""
        where = f"--where '{selection}'" if selection else "--where COLUMN=VALUE"
        super().__init__(
            f"Nothing was recoded. {finding} Recode only the right rows with {where}, or leave "
            "such codes blank with --mixed blank. If they are all of the map's source after "
            "all, add --mixed recode."
        )


def could_be_of(system: System, written: str) -> bool:
    """By its shape, since the other system's codes need not be in the database."""
    code = canonical(system, written)
    unassigned = profile(system).unassigned_codes
    if unassigned and unassigned.match(code):
        return False
    return is_code(system, code)


def could_be_of_other_revision(source: System, written: str) -> bool:
    other = profile(source).mixed_with
    return other is not None and could_be_of(other, written)


class VersionColumns:
    """The columns that may say which ICD revision a row's codes are of."""

    def __init__(
        self, header: Sequence[str], first_rows: Sequence[Sequence[str]], skipped: Iterable[int]
    ) -> None:
        self._header = header
        self._by_header = {
            place
            for place, name in enumerate(header)
            if _VERSION_HEADER.search(re.sub(r"[\W_]", "", name.lower()))
        }
        by_value = {
            place
            for row in first_rows
            for place, cell in enumerate(row[: len(header)])
            if _NAMED_VERSION.fullmatch(cell.strip())
        }
        places = sorted((self._by_header | by_value) - set(skipped))
        self.values: list[tuple[int, set[str]]] = [(place, set()) for place in places]
        """Each column's place, and the values met in it."""

    @staticmethod
    def note(seen: set[str], value: str) -> None:
        if len(seen) < _MOST_VERSION_VALUES:
            seen.add(value)

    def mixtures(self, source: System) -> dict[System, tuple[str, str | None]]:
        """The other systems that are named, each with a column and a selection of the rest."""
        family = profile(source).family
        found: dict[System, tuple[str, str | None]] = {}
        for place, values in self.values:
            name = self._header[place].strip()
            named = _systems_named(values, source, takes_numbers=place in self._by_header)
            own = sorted(value for value in named if profile(named[value]).family == family)
            for system in sorted({named[value] for value in named.keys() - own}):
                found.setdefault(system, (name, f"{name}={','.join(own)}" if own else None))
        return found


def check_mixture(
    column: str,
    source: System,
    recoded: Counter[str],
    unknown: Counter[str],
    versions: VersionColumns,
    policy: Mixed,
) -> list[str]:
    """Returns warnings. Refuses if the column is mixed and a recoded code may be the other's."""
    if profile(source).is_local:
        return []
    signs = [
        (f"The column {name!r} says that some rows hold {system.label} codes.", system, rows, True)
        for system, (name, rows) in versions.mixtures(source).items()
    ]
    other = profile(source).mixed_with
    if other and not signs and (count := _count_of_other_revision(source, unknown)):
        sign = f"The column {column!r} also holds cells that look like {other.label} ({count:,})."
        signs.append((sign, other, None, count >= _MIN_MIXED_SHARE * recoded.total()))
    warnings = []
    for sign, system, selection, is_sure in signs:
        shared = Counter({code: n for code, n in recoded.items() if could_be_of(system, code)})
        if not shared:
            warnings.append(f"{sign} No code of that shape was recoded.")
            continue
        finding = (
            f"{sign} Codes such as {shared.most_common(1)[0][0]} may be {system.label} or "
            f"{source.label}, with different meanings ({shared.total():,} in {column!r})."
        )
        if is_sure and policy is not Mixed.RECODE:
            raise MixedSystemsError(finding, selection)
        warnings.append(f"{finding} They were recoded as {source.label}.")
    return warnings


def _count_of_other_revision(source: System, unknown: Counter[str]) -> int:
    return sum(
        count
        for text, count in unknown.items()
        if could_be_of_other_revision(source, text)
        and not (could_be_of(source, text) or _PLACEHOLDER.fullmatch(text))
    )


def _systems_named(cells: set[str], source: System, *, takes_numbers: bool) -> dict[str, System]:
    values = {cell.strip() for cell in cells}
    has_procedures = profile(source).is_procedures
    named = {}
    for value in values:
        if found := _NAMED_VERSION.fullmatch(value):
            kind = (found[2] or "").lower()
            is_procedures = kind in ("pcs", "proc") if kind else has_procedures
            named[value] = _system_of(int(found[1]), is_procedures)
    bare = {value: found for value in values if (found := _BARE_VERSION.fullmatch(value))}
    # A column with other numbers counts something else.
    if takes_numbers and not any(value.isdigit() for value in values - bare.keys() - {"0"}):
        for value, found in bare.items():
            named[value] = _system_of(int(found[1]), has_procedures)
        if "0" in values and "9" in values:
            # US claims write 0 for ICD-10.
            named["0"] = _system_of(10, has_procedures)
    return named


def _system_of(revision: int, is_procedures: bool) -> System:
    """The first system of a revision and kind. ICD-11 has none for procedures."""
    systems = [system for system, rules in PROFILES.items() if rules.revision == revision]
    return next((s for s in systems if profile(s).is_procedures == is_procedures), systems[0])
