"""The questions that mapping puts to a language model."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from icdesk.engine.models.llm.chat import LETTERS, Choice, Prompt
from icdesk.engine.models.llm.client import Llm
from icdesk.engine.models.llm.prompt_files import PromptFile
from icdesk.engine.runtime.progress import Progress, silent

PROMPTS = Path(__file__).with_name("prompts")
NONE_OF_THESE = "None of these"
MOST_WORDS = 100

# Medical words run to several tokens each.
_DESCRIPTION_TOKENS = 220
_SAMPLING_TEMPERATURE = 0.7
# Halving this many would leave an option with no rival.
_SMALLEST_GROUP = 3


@dataclass(frozen=True)
class Question:
    title: str
    options: tuple[str, ...]

    def with_options(self, numbers: Sequence[int]) -> "Question":
        return Question(self.title, tuple(self.options[number] for number in numbers))


class Adviser:
    """Counts the answers that were of no use, so that a run can report them."""

    def __init__(self, llm: Llm, prompts: str | None = None, seed: int | None = None) -> None:
        """Without a seed, descriptions are greedy and so the same every time."""
        self.llm = llm
        self.unusable = 0
        self.remarks: list[str] = []
        self._seed = seed
        self._files = {
            name: PromptFile.load(PROMPTS / f"{name}.txt", prompts)
            for name in ("describe", "choose", "consult")
        }
        self.fingerprint = f"{llm.fingerprint}-{_wording_fingerprint(self._files)}"

    def describe(
        self, titles: Sequence[str], progress: Progress = silent, stage: str = ""
    ) -> list[str]:
        """Empty where the model said nothing."""
        answers = self.llm.generate(
            [self._files["describe"].fill(title=_one_line(title)) for title in titles],
            _DESCRIPTION_TOKENS,
            temperature=0 if self._seed is None else _SAMPLING_TEMPERATURE,
            seed=self._seed or 0,
            progress=progress,
            stage=stage,
        )
        texts = [" ".join(answer.text.split()[:MOST_WORDS]) for answer in answers]
        self.unusable += texts.count("")
        return texts

    def consult(
        self,
        questions: Sequence[Question],
        *,
        think: bool = False,
        progress: Progress = silent,
        stage: str = "",
    ) -> list[Choice]:
        """Each question gains a last option, for none of the others."""
        offered = [Question(q.title, (*q.options, NONE_OF_THESE)) for q in questions]
        return self._ask("consult", offered, think, progress, stage)

    def pick(self, questions: Sequence[Question], *, think: bool) -> list[int | None]:
        """Each question's best option, or None where the model gave no usable answer.

        Options too many for one prompt are asked in groups, and then the groups' winners are.
        """
        remaining = [list(range(len(question.options))) for question in questions]
        while any(len(options) > 1 for options in remaining):
            remaining = self._pick_round(questions, remaining, think)
        return [options[0] if options else None for options in remaining]

    def summary(self) -> str:
        asked = f"{self.llm.name} was asked {self.llm.calls:,} times"
        if self.unusable:
            asked += f", and {self.unusable:,} empty or cut-off answers fell back"
        return " ".join(filter(None, [self.llm.report, f"{asked}.", *self.remarks]))

    def _pick_round(
        self, questions: Sequence[Question], remaining: Sequence[list[int]], think: bool
    ) -> list[list[int]]:
        """For each question, the winner of each group of its options. None if any had no winner."""
        groups = [
            list(self._groups(question, options)) if len(options) > 1 else []
            for question, options in zip(questions, remaining, strict=True)
        ]
        asked = [
            question.with_options(group)
            for question, own_groups in zip(questions, groups, strict=True)
            for group in own_groups
        ]
        choices = iter(self._ask("choose", asked, think))
        winners = []
        for options, own_groups in zip(remaining, groups, strict=True):
            answers = [(group, next(choices).chances) for group in own_groups]
            best = [group[chances.index(max(chances))] for group, chances in answers if chances]
            if not own_groups:
                winners.append(options)
            else:
                winners.append(best if len(best) == len(own_groups) else [])
        return winners

    def _ask(
        self,
        name: str,
        questions: Sequence[Question],
        think: bool,
        progress: Progress = silent,
        stage: str = "",
    ) -> list[Choice]:
        choices = self.llm.choose(
            [self._prompt(name, question) for question in questions],
            [len(question.options) for question in questions],
            think=think,
            seed=self._seed or 0,
            progress=progress,
            stage=stage,
        )
        self.unusable += sum(choice.chances is None for choice in choices)
        return choices

    def _groups(self, question: Question, options: list[int]) -> Iterator[list[int]]:
        """Halves the options until each group fits a prompt, or is too small to halve."""
        if len(options) <= _SMALLEST_GROUP or (
            len(options) <= len(LETTERS)
            and self.llm.fits(self._prompt("choose", question.with_options(options)))
        ):
            yield options
        else:
            yield from self._groups(question, options[: len(options) // 2])
            yield from self._groups(question, options[len(options) // 2 :])

    def _prompt(self, name: str, question: Question) -> Prompt:
        lines = (f"{LETTERS[i]}. {_one_line(text)}" for i, text in enumerate(question.options))
        return self._files[name].fill(title=_one_line(question.title), options="\n".join(lines))


def _wording_fingerprint(files: Mapping[str, PromptFile]) -> str:
    """Stored runs hold this hash, so the layout of the hashed text must stay as it is."""
    parts = (
        f"{name!r}: PromptFile(instructions={file.instructions!r}, question={file.question!r})"
        for name, file in files.items()
    )
    text = "{" + ", ".join(parts) + "}"
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def _one_line(text: str) -> str:
    """So that a title cannot pose as a further option."""
    return " ".join(text.split())
