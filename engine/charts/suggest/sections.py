"""A note's sections, found by their headings, and the context that each gives its words."""

import re
from bisect import bisect_right
from dataclasses import dataclass

from icdesk.engine.charts.language import Context, Language
from icdesk.engine.text.normalise import folded

_HEADING = re.compile(r"^[ \t]*([^\W\d][^\n:.]{1,40}?)[ \t]*(:|\r?$)", re.MULTILINE)
_BLANK_LINE_OR_LABEL = re.compile(r"\n\s*\n|\n(?=[^\n:.]{1,40}:)")
_SHORTEST_UNKNOWN_HEADING = 4


@dataclass(frozen=True)
class Sections:
    starts: list[int]
    contexts: list[Context]
    body: str
    """The note with known headings blanked out: "History of present illness" names no illness."""

    def context_at(self, offset: int) -> Context:
        return self.contexts[bisect_right(self.starts, offset) - 1]


def find_sections(text: str, language: Language) -> Sections:
    starts, contexts = [0], [Context.AFFIRMED]
    for heading in _HEADING.finditer(text):
        title, end = heading[1], heading.end()
        context = language.headings.get(folded(title))
        has_own_line = not text[end : text.find("\n", end - 1)].strip()
        if context is None:
            # "Mother: diabetes" is a line within a section, and "LABS" starts another.
            if not (has_own_line and title.isupper() and len(title) >= _SHORTEST_UNKNOWN_HEADING):
                continue
            context = Context.AFFIRMED
        starts.append(end)
        contexts.append(context)
        if context is not Context.AFFIRMED and not has_own_line:
            # A heading with text on the same line governs only its paragraph.
            paragraph_end = _BLANK_LINE_OR_LABEL.search(text, end)
            starts.append(paragraph_end.start() if paragraph_end else len(text))
            contexts.append(Context.AFFIRMED)

    def blanked(heading: re.Match[str]) -> str:
        return " " * len(heading[0]) if folded(heading[1]) in language.headings else heading[0]

    return Sections(starts, contexts, _HEADING.sub(blanked, text))
