"""The publishers' formats, each known by its content."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from icdesk.db.codesets.codes import System
from icdesk.engine.codesets.extract import Extract
from icdesk.engine.codesets.formats import (
    claml,
    cms,
    icd9_index,
    icd9_tabular,
    icd10cm_index,
    icd10cm_tabular,
)
from icdesk.engine.files.members import Member
from icdesk.engine.files.text import decode

_HEAD_BYTES = 16_384
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)


class FileRole(IntEnum):
    """What a file is to a code set. Of the lists, the lowest decides which codes exist."""

    ORDER_FILE = 1
    LONG_TITLES = 2
    SHORT_TITLES = 3
    TABULAR = 4
    """A list where there is no other, and else an outline."""
    OUTLINE = 5
    INDEX = 6
    ADDENDA = 7


@dataclass(frozen=True)
class Source:
    """A file, or a member of an archive, whose format is still to be found."""

    member: Member
    encoding: str | None

    @cached_property
    def head(self) -> str:
        """The opening, good for telling formats apart by their ASCII in any encoding."""
        opening = self.member.data[:_HEAD_BYTES].replace(b"\0", b"").replace(b"\xc2\xa0", b" ")
        return opening.lstrip(b"\xef\xbb\xbf\xff\xfe").decode("ascii", "replace")

    @property
    def is_rtf(self) -> bool:
        return self.head.startswith("{\\rtf")

    @property
    def is_markup(self) -> bool:
        return self.is_rtf or self.head.lstrip().startswith(("<?xml", "<!", "<html", "%PDF"))

    def has_root(self, tag: str) -> bool:
        root = re.search(r"<([A-Za-z][\w.:]*)", _COMMENT.sub("", self.head))
        return self.head.lstrip().startswith("<") and root is not None and root[1] == tag

    def text(self) -> str:
        return decode(self.member, self.encoding)


@dataclass(frozen=True, slots=True)
class PublisherFormat:
    description: str
    role: FileRole
    systems: tuple[System, ...]
    matches: Callable[[Source, System], bool]
    read: Callable[[Source, System], Extract]


_US = (System.ICD9CM, System.ICD9PCS, System.ICD10CM, System.ICD10PCS)
_FORMATS = (
    PublisherFormat(
        "an order file",
        FileRole.ORDER_FILE,
        (System.ICD10CM, System.ICD10PCS),
        lambda source, system: cms.is_order_file(source.head, system),
        lambda source, system: cms.read_order_file(source.member, source.text(), system),
    ),
    PublisherFormat(
        "CMS's short titles",
        FileRole.SHORT_TITLES,
        _US,
        lambda source, system: (
            cms.is_title_file(source.head, system) and cms.has_short_titles(source.head)
        ),
        lambda source, system: cms.read_title_file(source.member, source.text(), system),
    ),
    PublisherFormat(
        "CMS's titles",
        FileRole.LONG_TITLES,
        _US,
        lambda source, system: cms.is_title_file(source.head, system),
        lambda source, system: cms.read_title_file(source.member, source.text(), system),
    ),
    PublisherFormat(
        "addenda",
        FileRole.ADDENDA,
        (System.ICD10CM, System.ICD10PCS),
        lambda source, _: cms.is_addenda(source.head),
        lambda _, __: Extract(),
    ),
    PublisherFormat(
        "the tabular list",
        FileRole.TABULAR,
        (System.ICD10CM,),
        lambda source, _: source.has_root("ICD10CM.tabular"),
        lambda source, _: icd10cm_tabular.read_tabular(source.member),
    ),
    PublisherFormat(
        "an index",
        FileRole.INDEX,
        (System.ICD10CM,),
        lambda source, _: source.has_root("ICD10CM.index"),
        lambda source, _: icd10cm_index.read_index(source.member),
    ),
    PublisherFormat(
        "ClaML",
        FileRole.TABULAR,
        (System.ICD10, System.ICD10AM),
        lambda source, _: source.has_root("ClaML"),
        lambda source, _: claml.read_claml(source.member),
    ),
    PublisherFormat(
        "the tabular list",
        FileRole.OUTLINE,
        (System.ICD9CM,),
        lambda source, _: source.is_rtf and icd9_tabular.is_tabular(source.member),
        lambda source, _: icd9_tabular.read_tabular(source.member),
    ),
    PublisherFormat(
        "an index",
        FileRole.INDEX,
        (System.ICD9CM,),
        lambda source, _: source.is_rtf and icd9_index.is_index(source.member),
        lambda source, _: icd9_index.read_index(source.member),
    ),
)


def recognise(source: Source, system: System) -> PublisherFormat | None:
    fitting = (form for form in _FORMATS if system in form.systems)
    return next((form for form in fitting if form.matches(source, system)), None)


def release_of(source: Source, system: System) -> str:
    """The release as the file's name gives it, or else the name of its archive."""
    for name in reversed(source.member.name.split("/")):
        if system in (System.ICD9CM, System.ICD9PCS):
            if version := re.search(r"(?:CMS|(?<![a-z])v)(\d\d)(?!\d)", name, re.IGNORECASE):
                return f"v{version[1]}"
        elif system in _US and (year := re.search(r"(?<!\d)20\d\d(?!\d)", name)):
            return f"FY{year[0]}"
    return ""
