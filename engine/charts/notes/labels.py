"""Checking the short fields of a note: its id, chart, category and language."""

import re

from icdesk.db.errors import IcdeskError
from icdesk.db.limits import check_name
from icdesk.engine.files.cell_artifacts import is_rounded

DEFAULT_LANGUAGE = "en"
MAX_LABEL_CHARACTERS = 200


def language_code(typed: str) -> str:
    if found := re.fullmatch(r"([a-z]{2})(?:[-_]\w+)?", typed.strip().lower()):
        return found[1]
    raise IcdeskError("A language is given by its two-letter code. Use one such as en or es.")


def check_label(place: str, what: str, label: str) -> None:
    """Labels are shown in lists and messages, so a note's text must not pass for one."""
    if len(label) > MAX_LABEL_CHARACTERS or re.search(r"[\0\r\n]", label):
        raise IcdeskError(
            f"{place}: the {what} has a line break or over {MAX_LABEL_CHARACTERS} characters. "
            "Check that the right column holds it."
        )
    if not label.isprintable():
        check_name(label.replace("\t", " "), f"{place}, {what}")


def check_labels(place: str, name: str, chart: str, category: str) -> None:
    if not name:
        raise IcdeskError(f"{place} has no note id. Give it one.")
    for what, label in (("note id", name), ("chart", chart), ("category", category)):
        check_label(place, what, label)
        if is_rounded(label):
            raise IcdeskError(
                f"{place}: a spreadsheet rounded the {what} to {label}, so different ones would "
                "pass for the same. Export the table again, with that column as text."
            )


def shown_id(name: str) -> str:
    """The id for a message. One of several words is not shown: it may be a note's text."""
    return repr(name) if len(name.split()) == 1 else "given there"
