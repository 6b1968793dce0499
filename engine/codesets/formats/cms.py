"""CMS's fixed-width code lists: the order files, and the files of billable codes and titles."""

import re
from collections.abc import Iterator

from icdesk.db.codesets.codes import ENGLISH, System
from icdesk.db.errors import IcdeskError
from icdesk.engine.codesets.code_patterns import is_code
from icdesk.engine.codesets.extract import Extract, ListedCode, visible
from icdesk.engine.codesets.notation import canonical
from icdesk.engine.files.delimited import LINE_BREAK, check_size
from icdesk.engine.files.members import Member

_ORDER_LINE = re.compile(r"\d{5} (?P<code>[0-9A-Z ]{7}) (?P<flag>[01]) .{60} (?P<title>\S.*)")
# The width of the code column is all that tells ICD-9 diagnoses from procedures.
_TITLE_LINES = {
    System.ICD9CM: re.compile(r"(?P<code>[0-9EV]\d\d[\d ]{2}) (?P<title>\S[^\t]*)"),
    System.ICD9PCS: re.compile(r"(?P<code>\d{3}[\d ]) (?P<title>\S[^\t]*)"),
    System.ICD10CM: re.compile(r"(?P<code>[A-Z][0-9A-Z]{2}[0-9A-Z ]{4}) (?P<title>\S[^\t]*)"),
    System.ICD10PCS: re.compile(r"(?P<code>[0-9A-Z]{7}) (?P<title>\S[^\t]*)"),
}
_SHORT_TITLE_LENGTH = 24
_TITLES_TO_JUDGE_BY = 50
_LONGER_THAN_AN_EXCERPT = 500


def is_order_file(head: str, system: System) -> bool:
    return _opens_with(_ORDER_LINE, head, system)


def is_title_file(head: str, system: System) -> bool:
    return _opens_with(_TITLE_LINES[system], head, system) and not is_gem(head)


def is_gem(head: str) -> bool:
    """A General Equivalence Mapping has the same first column as a file of titles."""
    return re.match(r"\s*\w+ +\w+ +[01]{3}\d\d *(?:[\r\n]|$)", head) is not None


def has_short_titles(head: str) -> bool:
    titles = [line.partition(" ")[2].strip() for line in head.splitlines()]
    return len(titles) > _TITLES_TO_JUDGE_BY and max(map(len, titles)) <= _SHORT_TITLE_LENGTH


def is_addenda(head: str) -> bool:
    return re.search(r"^(Add|Delete|Revise from): ", head, re.MULTILINE) is not None


def read_order_file(member: Member, text: str, system: System) -> Extract:
    return Extract(tuple(_entries(_ORDER_LINE, member, text, system)), language=ENGLISH)


def read_title_file(member: Member, text: str, system: System) -> Extract:
    return Extract(tuple(_entries(_TITLE_LINES[system], member, text, system)), language=ENGLISH)


def _opens_with(layout: re.Pattern[str], head: str, system: System) -> bool:
    line = layout.fullmatch(head.lstrip().partition("\n")[0].partition("\r")[0].rstrip())
    return line is not None and is_code(system, canonical(system, line["code"]))


def _entries(
    layout: re.Pattern[str], member: Member, text: str, system: System
) -> Iterator[ListedCode]:
    check_size(member.name, text)
    lines = LINE_BREAK.split(text.rstrip("\x1a").replace("\xa0", " "))
    if len(lines) > _LONGER_THAN_AN_EXCERPT and lines[-1].strip():
        raise IcdeskError(
            f"{member.name} is cut short: line {len(lines)} has no end. Download it again or, "
            "if you edited it, end the line."
        )
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        place = f"{member.name}, line {number}"
        found = layout.fullmatch(line.rstrip())
        code = canonical(system, found["code"]) if found else ""
        if found is None or not is_code(system, code):
            raise IcdeskError(
                f"{place} is not an {system.label} code and title in CMS's columns. "
                "The file is damaged or cut short: download it again."
            )
        billable = found["flag"] == "1" if layout is _ORDER_LINE else True
        yield ListedCode(code, visible(found["title"]), billable=billable, place=place)
