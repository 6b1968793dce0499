"""Telling a national edition of ICD-10 from WHO's, since both are stored as the system `icd10`."""

import re
from enum import Enum, auto

from icdesk.db.codesets import code_sets
from icdesk.db.codesets.codes import CodeSet
from icdesk.db.store import Store
from icdesk.engine.codesets.systems import profile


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


def edition_of(store: Store, code_set: CodeSet) -> Edition:
    """By what its files stated, or its name and release, or else by codes that WHO's lacks."""
    if not profile(code_set.system).has_national_editions:
        return Edition.STANDARD
    names = code_set.edition or f"{code_set.name} {code_set.release}"
    if _GERMAN_NAME.search(names):
        return Edition.GERMAN
    if _NATIONAL_NAME.search(names):
        return Edition.NATIONAL
    codes = code_sets.titles(store, code_set)
    if any(code in codes for code in _GERMAN_CODES):
        return Edition.GERMAN
    is_extended = any(_ANY_CODE.fullmatch(c) and not _WHO_CODE.fullmatch(c) for c in codes)
    return Edition.NATIONAL if is_extended else Edition.STANDARD
