"""Build the whole tree from a code list and whatever an outline knows of the levels above it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from icdesk.db.codesets.codes import Code, Kind, System
from icdesk.db.errors import IcdeskError
from icdesk.engine.codesets.code_patterns import stems
from icdesk.engine.codesets.extract import ListedCode, chapter_number, chapter_value
from icdesk.engine.codesets.systems import profile

MAX_DEPTH = 100
MAX_BLOCKS = 5_000


def build_tree(
    system: System,
    listed: Iterable[ListedCode],
    outline: Iterable[ListedCode] = (),
    *,
    is_whole: bool,
) -> tuple[Code, ...]:
    """The listed codes and their ancestors in tree order.

    A list that `is_whole` names every category and subcategory itself, so none is added to it.
    """
    tree = _Tree(system, _by_value(listed), {entry.value: entry for entry in outline}, is_whole)
    return tree.codes()


def _by_value(entries: Iterable[ListedCode]) -> dict[str, ListedCode]:
    found: dict[str, ListedCode] = {}
    for entry in entries:
        if not entry.value:
            raise IcdeskError(f"The entry {entry.title[:40]!r} has no code. Get the file again.")
        if not entry.title and entry.kind is Kind.CODE:
            raise IcdeskError(f"Code {entry.value[:40]} has no title. Get the file again.")
        first = found.setdefault(entry.value, entry)
        if first is not entry:
            _refuse_disagreement(first, entry)
    return found


def _refuse_disagreement(first: ListedCode, second: ListedCode) -> None:
    for what, one, other in (
        ("titles", first.title, second.title),
        ("parents", first.parent, second.parent),
        ("counts", first.usage, second.usage),
        ("billable flags", first.billable, second.billable),
    ):
        if one != other:
            places = [f" ({entry.place})" if entry.place else "" for entry in (first, second)]
            raise IcdeskError(
                f"Code {first.value} has two {what}: {one!r}{places[0]} and {other!r}{places[1]}. "
                "Keep one row for each code, and check that no spreadsheet dropped its zeros."
            )


class _Tree:
    def __init__(
        self,
        system: System,
        listed: dict[str, ListedCode],
        outline: dict[str, ListedCode],
        is_whole: bool,
    ) -> None:
        self._system = system
        self._profile = profile(system)
        self._listed = listed
        self._is_whole = is_whole
        chapters = {
            chapter_value(c.number): ListedCode(chapter_value(c.number), c.title, kind=Kind.CHAPTER)
            for c in self._profile.chapters
        }
        self._chapter_order = {value: place for place, value in enumerate(chapters)}
        # The outline may be of another year, so it does not decide what is billable.
        self._known = chapters | {v: replace(e, billable=None) for v, e in outline.items()} | listed
        blocks = (v.partition("-") for v, entry in self._known.items() if entry.kind is Kind.BLOCK)
        self._blocks = [(first, last) for first, _, last in blocks]
        if len(self._blocks) > MAX_BLOCKS:
            raise IcdeskError(f"There are over {MAX_BLOCKS:,} blocks. Check the ranges of codes.")
        # C7A sorts into a block that it does not belong to, so the outline's parent is used.
        self._categories = {
            value: entry.parent
            for value, entry in outline.items()
            if entry.kind is Kind.CODE and entry.parent and "." not in value
        }
        self._children: dict[str | None, list[ListedCode]] = defaultdict(list)
        self._placed: set[str] = set()

    def codes(self) -> tuple[Code, ...]:
        for entry in self._listed.values():
            self._place(entry)
        last = len(self._chapter_order)
        self._children[None].sort(key=lambda root: self._chapter_order.get(root.value, last))
        codes: list[Code] = []
        self._descend(None, "", codes, depth=0)
        return tuple(codes)

    def _place(self, entry: ListedCode) -> None:
        """Put an entry under its parent, and so on up to one that is in the tree already."""
        path: dict[str, None] = {}
        while entry.value not in self._placed:
            path[entry.value] = None
            self._placed.add(entry.value)
            parent = self._parent_of(entry)
            self._children[parent].append(entry)
            if parent is None:
                return
            if parent in path:
                cycle = [*list(path)[list(path).index(parent) :][:10], parent]
                raise IcdeskError(
                    f"The parents form a cycle: {' > '.join(cycle)}. Clear one of their parents."
                )
            entry = self._known.get(parent) or ListedCode(parent, parent)

    def _parent_of(self, entry: ListedCode) -> str | None:
        if entry.kind is Kind.CHAPTER:
            return None
        if self._profile.is_local or (entry.parent and self._keeps_stated_parent(entry)):
            return entry.parent
        if entry.kind is Kind.CODE:
            shorter = stems(self._system, entry.value)
            if stem := next(filter(self._may_be_parent, shorter), None):
                return stem
        return self._group_of(entry)

    def _keeps_stated_parent(self, entry: ListedCode) -> bool:
        """Whether a stated parent is used. That of a code that only an outline has is not."""
        return entry.value in self._listed or entry.kind is not Kind.CODE

    def _may_be_parent(self, stem: str) -> bool:
        if stem in self._listed:
            return True
        # T07.XXX is only the padding before a seventh character, and M45.X before a fifth.
        is_padding = self._profile.has_filler_x and "." in stem and stem.endswith("X")
        return not self._is_whole and (stem in self._known or not is_padding)

    def _group_of(self, entry: ListedCode) -> str | None:
        """The narrowest block around a category or a block, or else its chapter."""
        head = entry.value.partition(".")[0]
        if head in self._categories:
            return self._categories[head]
        low, high = head.partition("-")[0], head.rpartition("-")[2]
        around = [
            (first, last)
            for first, last in self._blocks
            if first <= low and high <= last and f"{first}-{last}" != head
        ]
        if around:
            start = max(first for first, _ in around)
            end = min(last for first, last in around if first == start)
            return f"{start}-{end}"
        chapter = self._profile.chapter_of(head)
        return chapter_value(chapter.number) if chapter else None

    def _descend(self, parent: str | None, above: str, codes: list[Code], depth: int) -> None:
        if depth > MAX_DEPTH:
            raise IcdeskError(f"{parent} lies over {MAX_DEPTH} levels deep. Check its parents.")
        for entry in self._children[parent]:
            chapter = chapter_number(entry.value) if entry.kind is Kind.CHAPTER else above
            has_child = entry.value in self._children
            billable = entry.kind.is_code and not has_child
            if self._profile.billable_only and entry.billable is not None:
                billable = entry.billable
            title = entry.title or entry.value
            codes.append(
                Code(entry.value, title, parent, chapter, billable, entry.kind, entry.usage)
            )
            if has_child:
                self._descend(entry.value, chapter, codes, depth + 1)
