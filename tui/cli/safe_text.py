"""Keeping odd bytes in arguments, and odd locales, from breaking a command or its terminal."""

import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from typer.core import TyperGroup


class SafeGroup(TyperGroup):
    """Commands that can print any text, and whose usage errors hold no control characters."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                # No terminal is limited to ASCII: such a locale was simply never set.
                encoding = "utf-8" if stream.encoding == "ascii" else stream.encoding
                stream.reconfigure(encoding=encoding, errors="backslashreplace")
        return super().main(*arguments, **options)

    def make_context(self, *arguments: Any, **options: Any) -> Any:
        with _displayable_usage_errors():
            return super().make_context(*arguments, **options)

    def invoke(self, ctx: Any) -> Any:
        with _displayable_usage_errors():
            return super().invoke(ctx)


@contextmanager
def _displayable_usage_errors() -> Iterator[None]:
    try:
        yield
    # Typer's versions give their usage errors no common public class.
    except Exception as error:
        if isinstance(message := vars(error).get("message"), str):
            from icdesk.tui.widgets.control_characters import displayable

            vars(error)["message"] = displayable(message)
        raise


def check_arguments_are_text(values: Iterable[object]) -> None:
    """A path may hold any bytes. Every other argument may be stored, and must be text."""
    from icdesk.db.errors import IcdeskError

    for value in values:
        if isinstance(value, list):
            check_arguments_are_text(value)
        elif isinstance(value, str) and any("\ud800" <= each <= "\udfff" for each in value):
            raise IcdeskError(
                f"The argument '{value}' holds bytes that are not text in "
                f"{sys.getfilesystemencoding()}. Type it again, with the terminal and the locale "
                "both set to UTF-8 (LC_ALL=C.UTF-8)."
            )
