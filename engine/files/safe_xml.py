"""XML without entities, external references or runaway nesting."""

from xml.etree.ElementTree import Element, ParseError, TreeBuilder

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from icdesk.db.errors import IcdeskError
from icdesk.engine.files.members import Member

MAX_DEPTH = 100
MAX_TAGS = 5_000_000


class _ShallowTreeBuilder(TreeBuilder):
    def __init__(self, name: str) -> None:
        super().__init__()
        self._name = name
        self._depth = 0

    def start(self, tag: str, attrs: dict[str, str], /) -> Element:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise IcdeskError(
                f"{self._name} nests over {MAX_DEPTH} levels deep. Use the publisher's own file."
            )
        # A namespace that an editor added does not change what an element means.
        return super().start(tag.rpartition("}")[2], attrs)

    def end(self, tag: str, /) -> Element:
        self._depth -= 1
        return super().end(tag.rpartition("}")[2])


def _refuse_default(*_: object) -> None:
    """A default value is copied into every element, and so multiplies as an entity does."""
    raise DefusedXmlException


def parse_xml(member: Member) -> Element:
    if member.data.count(b"<") > MAX_TAGS:
        raise IcdeskError(
            f"{member.name} has over {MAX_TAGS:,} tags. Use the publisher's own file."
        )
    parser = DefusedXMLParser(target=_ShallowTreeBuilder(member.name))
    parser.parser.AttlistDeclHandler = _refuse_default
    try:
        parser.feed(member.data)
        root: Element = parser.close()
    except DefusedXmlException as error:
        raise IcdeskError(
            f"{member.name} declares XML entities or attributes, which is unsafe. "
            "Use the publisher's own file."
        ) from error
    except (ParseError, LookupError, ValueError) as error:
        raise IcdeskError(
            f"{member.name} is damaged or cut short ({error}). Download it again."
        ) from error
    return root


def text_of(element: Element | None) -> str:
    """All the text inside an element, on one line."""
    return "" if element is None else " ".join("".join(element.itertext()).split())
