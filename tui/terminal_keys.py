"""Turning what the terminal sends into key presses, without losing one after Escape."""

from collections.abc import Iterable

from textual import events
from textual._xterm_parser import XTermParser
from textual.drivers import linux_driver
from textual.message import Message

_ESCAPE = "\x1b"
# Arrows, function keys, pastes and the terminal's reports all begin with Escape and one of these.
_SEQUENCE_STARTS = "[O"


class EscapeFirstParser(XTermParser):
    """Textual reads Escape and a key within 0.1 s as Alt with that key, which icdesk never uses."""

    _follows_escape = False

    def feed(self, data: str) -> Iterable[Message]:
        if not data:
            yield from super().feed(data)
        for character in data:
            if self._follows_escape and character not in _SEQUENCE_STARTS:
                yield from self._end_wait()
            self._follows_escape = character == _ESCAPE
            yield from super().feed(character)

    def tick(self) -> Iterable[Message]:
        """The keys of a sequence that never ended. Textual drops the Escape before a bracket."""
        keys = [event for event in super().tick() if isinstance(event, events.Key)]
        if keys and presses(keys[0])[0] != "escape":
            yield events.Key("escape", _ESCAPE)
        yield from keys

    def _end_wait(self) -> Iterable[Message]:
        if self._timeout_time is not None:
            self._timeout_time = 0
            yield from self.tick()


def install_parser() -> None:
    # Textual's driver has no hook for its parser.
    linux_driver.XTermParser = EscapeFirstParser  # type: ignore[attr-defined]


def presses(event: events.Key) -> list[str]:
    """The characters typed, or Textual's names for keys that type none."""
    # Enter typed before the app has the terminal arrives as a line feed.
    if event.key == "ctrl+j":
        return ["enter"]
    if not event.is_printable or event.key == "space":
        return [event.key]
    # Escape before O is known to be no sequence only after the wait, and then reads as Alt.
    if event.key.startswith("alt+"):
        return ["escape", str(event.character)]
    return [str(event.character)]
