"""The codes that a ClaML file gives only as lists of fourth and fifth characters."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from icdesk.db.errors import IcdeskError
from icdesk.engine.codesets.extract import ListedCode
from icdesk.engine.codesets.tree import MAX_DEPTH

MAX_MODIFIERS = 10
MAX_CHOICES = 100


@dataclass(frozen=True, slots=True)
class _Choice:
    characters: str
    """With a dot in front, if they can only be the fourth."""
    title: str
    not_after: frozenset[tuple[str, ...]]
    """The modifiers, each with its choice, that this one may not follow."""
    element: Element


@dataclass(frozen=True, slots=True)
class _ModifierUse:
    position: str
    valid: frozenset[str]
    """Empty if all choices are."""


class Modifiers:
    def __init__(self, name: str, root: Element, title_of: Callable[[Element], str]) -> None:
        self._name = name
        self._choices: dict[str, list[_Choice]] = defaultdict(list)
        for element in root.iter("ModifierClass"):
            exclusions = element.findall("Meta[@name='excludeOnPrecedingModifier']")
            not_after = frozenset(
                tuple(exclusion.get("value", "").split()) for exclusion in exclusions
            )
            choice = _Choice(element.get("code", ""), title_of(element), not_after, element)
            self._choices[element.get("modifier", "")].append(choice)
        self._uses = {element.get("code", ""): _uses(element) for element in root.iter("Class")}
        self._parents = {
            element.get("code", ""): above.get("code", "")
            for element in root.iter("Class")
            if (above := element.find("SuperClass")) is not None
        }

    def subdivisions(
        self, entry: ListedCode, element: Element
    ) -> Iterator[tuple[ListedCode, Element]]:
        """Each code under a class that has no subclasses, with the element that describes it."""
        return self._expand(entry, self._in_force(element.get("code", "")), frozenset())

    def _in_force(self, code: str) -> list[tuple[str, _ModifierUse]]:
        """A modifier holds for every class below, until one excludes or restates it."""
        ancestors = [code]
        while ancestors[-1] in self._parents and len(ancestors) <= MAX_DEPTH:
            ancestors.append(self._parents[ancestors[-1]])
        uses: dict[str, _ModifierUse | None] = {}
        for outer in reversed(ancestors):
            uses |= self._uses.get(outer, {})
        if len(uses) > MAX_MODIFIERS or any(len(self._choices[m]) > MAX_CHOICES for m in uses):
            raise IcdeskError(
                f"{self._name}: {code[:40]} has over {MAX_MODIFIERS} modifiers, or one of over "
                f"{MAX_CHOICES} choices. Use the publisher's own file."
            )
        applied = [(modifier, use) for modifier, use in uses.items() if use]
        if lacking := next(
            (modifier for modifier, _ in applied if not self._choices[modifier]), None
        ):
            raise IcdeskError(
                f"{self._name} lacks the modifier {lacking[:40]} that {code[:40]} needs. "
                "Download it again."
            )
        return sorted(applied, key=lambda pair: (not self._is_fourth(pair[0]), pair[1].position))

    def _is_fourth(self, modifier: str) -> bool:
        return any(choice.characters.startswith(".") for choice in self._choices[modifier])

    def _expand(
        self,
        entry: ListedCode,
        uses: Sequence[tuple[str, _ModifierUse]],
        chosen: frozenset[tuple[str, ...]],
    ) -> Iterator[tuple[ListedCode, Element]]:
        has_fourth = "." in entry.value
        uses = [pair for pair in uses if not (has_fourth and self._is_fourth(pair[0]))]
        if not uses:
            return
        (modifier, use), *later = uses
        stem = entry.value if has_fourth else f"{entry.value}."
        for choice in self._choices[modifier]:
            if (use.valid and choice.characters not in use.valid) or chosen & choice.not_after:
                continue
            code = stem + choice.characters.lstrip(".")
            child = ListedCode(code, f"{entry.title}: {choice.title}", entry.value)
            yield child, choice.element
            yield from self._expand(child, later, chosen | {(modifier, choice.characters)})


def _uses(element: Element) -> Mapping[str, _ModifierUse | None]:
    """None for a modifier that the class excludes, or that the book calls optional."""
    uses: dict[str, _ModifierUse | None] = {
        exclusion.get("code", ""): None for exclusion in element.findall("ExcludeModifier")
    }
    for use in element.findall("ModifiedBy"):
        valid = frozenset(choice.get("code", "") for choice in use.findall("ValidModifierClass"))
        is_optional = use.find("Meta[@value='optional']") is not None
        uses[use.get("code", "")] = (
            None if is_optional else _ModifierUse(use.get("position", ""), valid)
        )
    return uses
