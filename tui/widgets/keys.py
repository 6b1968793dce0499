"""A key is declared once. Dispatch, the footer, the help and the manual all read that."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True, slots=True)
class Key:
    presses: tuple[str, ...]
    """Characters, or Textual's names for keys that type none."""
    help: str
    action: Callable[[Any, str], object]
    """Called with the page and the press. It may return a message, a page or a task."""
    hint: str = ""
    """Its word in the footer, for the keys that earn a place there."""
    may_be_slow: bool = False

    @property
    def label(self) -> str:
        return "1-9" if self.presses == DIGITS else " ".join(self.presses)


DIGITS = tuple("123456789")
_STEPS = {"j": 1, "down": 1, "k": -1, "up": -1, "pagedown": 10, "pageup": -10}


def keys(presses: str, help: str, action: Callable[[Any], object], hint: str = "") -> Key:
    """A key whose action does not depend on which of its presses was used."""
    return Key(tuple(presses.split()), help, lambda page, _: action(page), hint)


def slow(key: Key) -> Key:
    """For a key whose action may read or write a whole file or map."""
    return replace(key, may_be_slow=True)


def cursor_keys(help: str, move: Callable[[Any, int], object], *, letters: bool = True) -> Key:
    presses = tuple(press for press in _STEPS if letters or len(press) > 1)
    return Key(presses, help, lambda page, press: move(page, _STEPS[press]))
