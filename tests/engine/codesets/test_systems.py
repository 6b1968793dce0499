"""The system profiles, and what follows from them."""

import re

import pytest

from icdesk.db.codesets.codes import Classification, Code, System
from icdesk.engine.codesets.daggers import dual_codes
from icdesk.engine.codesets.systems import PROFILES, profile
from icdesk.engine.codesets.variants import billable_stems


@pytest.mark.parametrize("system", [s for s in System if not profile(s).is_local])
def test_a_systems_own_name_finds_it_first(system):
    found = next(s for s, rules in PROFILES.items() if re.search(rules.name_pattern, system))
    assert found is system


@pytest.mark.parametrize("code", ["O41.8X10*", "S72001*", "25001*"])
def test_one_long_code_is_no_pair(code):
    assert dual_codes(code, System.ICD10CM) == (code,)


def test_a_stem_stands_for_its_sides_and_seventh_characters():
    codes = (
        Code("S00", "Graze", billable=False),
        Code("S00.1", "Graze of ear", "S00", billable=False),
        Code("S00.11", "Graze of right ear", "S00.1", billable=False),
        Code("S00.11XA", "Graze of right ear, initial encounter", "S00.11"),
        Code("S00.12", "Graze of left ear", "S00.1", billable=False),
        Code("S00.12XA", "Graze of left ear, initial encounter", "S00.12"),
        Code("S00.2", "Graze of nose", "S00"),
    )
    stems = billable_stems(Classification(System.ICD10CM, "", codes))
    assert [code.value for code in stems] == ["S00.1", "S00.2"]
