"""Telling a national edition of ICD-10 from WHO's, since both are stored as the system `icd10`."""

import re
from collections.abc import Collection
from enum import Enum, auto

from icdesk.db.codesets.codes import CodeSet


class Edition(Enum):
    STANDARD = auto()
    """What the system's name says."""
    GERMAN = auto()
    NATIONAL = auto()
    """Some other country's."""


_GERMAN_NAME = re.compile(r"(?<![a-z])gm(?![a-z])|bfarm|dimdi", re.IGNORECASE)
_NATIONAL_NAME = re.compile(r"10[\W_]*(am|ca|se|tm|bmsg)(?![a-z])|(?<![a-z])kcd", re.IGNORECASE)
# Diabetes that is not out of control, and hypertension without a crisis.
_GERMAN_CODES = frozenset(["E10.90", "E11.90", "I10.00", "I10.90"])
# WHO has a fifth character only in these places, and never a sixth.
_WHO_CODE = re.compile(r"[A-Z]\d\d(\.\d)?|(B18|I70|J96|[MSTVWXY]\d\d)\.\d\d")
_ANY_CODE = re.compile(r"[A-Z]\d\d\.\d+")


def edition_of(code_set: CodeSet, codes: Collection[str]) -> Edition:
    """For an `icd10` set: by its name or release, or else by codes that WHO's cannot have."""
    names = f"{code_set.name} {code_set.release}"
    if _GERMAN_NAME.search(names):
        return Edition.GERMAN
    if _NATIONAL_NAME.search(names):
        return Edition.NATIONAL
    if any(code in codes for code in _GERMAN_CODES):
        return Edition.GERMAN
    is_extended = any(_ANY_CODE.fullmatch(c) and not _WHO_CODE.fullmatch(c) for c in codes)
    return Edition.NATIONAL if is_extended else Edition.STANDARD
