import pytest

from tests import key_manual


def test_the_manual_is_current():
    written = key_manual.PATH.read_text(encoding="utf-8")
    assert written == key_manual.manual(), "run: python -m tests.key_manual"


@pytest.mark.parametrize("page", key_manual.PAGES.values())
def test_no_press_has_two_meanings(page):
    presses = [press for key in page.KEYS for press in key.presses]
    assert len(presses) == len(set(presses))
