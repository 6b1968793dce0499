"""Writing text to a file or to stdout, and cells that a spreadsheet will not run."""

import csv
import io
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from icdesk.engine.files.controls import replace_control_characters
from icdesk.engine.files.drafts import binary_output

STDOUT = Path("-")
_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")


@contextmanager
def text_output(path: Path, *, private: bool = False, errors: str = "strict") -> Iterator[TextIO]:
    """UTF-8 in every locale. A terminal is for reading, and gets no control characters."""
    if path != STDOUT:
        with binary_output(path, private=private) as file:
            text = io.TextIOWrapper(file, encoding="utf-8", errors=errors, newline="")
            yield text
            text.detach()
    elif sys.stdout.isatty():
        yield _Terminal()
    else:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors=errors)
        yield sys.stdout


class _Terminal(io.StringIO):
    def write(self, text: str, /) -> int:
        return sys.stdout.write(replace_control_characters(text))


def write_csv(
    path: Path,
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    *,
    private: bool = False,
    preamble: str = "",
    separator: str = ",",
) -> None:
    with text_output(path, private=private) as file:
        file.write(preamble)
        writer = csv.writer(file, delimiter=separator)
        writer.writerow(header)
        writer.writerows([_cell(value) for value in row] for row in rows)


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return "true" if value else "false"
    return guarded(value) if isinstance(value, str) else value


def guarded(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text
