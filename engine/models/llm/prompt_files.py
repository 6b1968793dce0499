"""Prompts as text files that a user can override.

A file holds the instructions, a line of three dashes, and the question with its $placeholders.
"""

import re
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Self

from icdesk.db.errors import IcdeskError
from icdesk.engine.files.members import read_members
from icdesk.engine.files.text import decode
from icdesk.engine.models.llm.chat import Prompt

_DIVIDER = re.compile(r"^---\s*$", re.MULTILINE)


@dataclass(frozen=True)
class PromptFile:
    instructions: str
    question: str

    @classmethod
    def load(cls, shipped: Path, overrides: str | None = None) -> Self:
        """The file of the same name in the user's folder, or else the shipped one."""
        default = cls._read(shipped)
        if overrides is None:
            return default
        path = Path(overrides) / shipped.name
        if not any((path.parent / other.name).is_file() for other in shipped.parent.iterdir()):
            raise IcdeskError(
                f"{overrides} holds no prompt file. Copy one there from {shipped.parent}."
            )
        own = cls._read(path) if path.is_file() else default
        if own._placeholders() != default._placeholders():
            needed = " and ".join(f"${name}" for name in sorted(default._placeholders()))
            raise IcdeskError(f"{path} must use just {needed} below its --- line. Correct it.")
        return own

    def fill(self, *, note_id: int | None = None, **values: str) -> Prompt:
        return Prompt(self.instructions, Template(self.question).safe_substitute(values), note_id)

    @classmethod
    def _read(cls, path: Path) -> Self:
        *instructions, question = _DIVIDER.split(decode(read_members(path)[0]), maxsplit=1)
        return cls("".join(instructions).strip(), question.strip())

    def _placeholders(self) -> set[str]:
        return set(Template(self.question).get_identifiers())
