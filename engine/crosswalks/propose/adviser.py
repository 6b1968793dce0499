"""The questions that mapping puts to a language model."""

import hashlib
from collections.abc import Iterator, Sequence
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


@dataclass(frozen=True)
class Question:
    title: str
    options: tuple[str, ...]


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
        wording = hashlib.sha256(repr(self._files).encode()).hexdigest()[:8]
        self.fingerprint = f"{llm.fingerprint}-{wording}"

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
        """Each question's best option, or None. Options too many for one prompt meet in rounds."""
        alive = [list(range(len(question.options))) for question in questions]
        while heats := [
            (number, heat)
            for number, options in enumerate(alive)
            if len(options) > 1
            for heat in self._heats(questions[number], options)
        ]:
            asked = [_narrowed(questions[number], heat) for number, heat in heats]
            winners: dict[int, list[int | None]] = {}
            for (number, heat), choice in zip(
                heats, self._ask("choose", asked, think), strict=True
            ):
                best = heat[choice.chances.index(max(choice.chances))] if choice.chances else None
                winners.setdefault(number, []).append(best)
            for number, found in winners.items():
                alive[number] = [] if None in found else [n for n in found if n is not None]
        return [options[0] if options else None for options in alive]

    def summary(self) -> str:
        failures = f", and {self.unusable:,} empty or cut-off answers fell back" * bool(
            self.unusable
        )
        asked = f"{self.llm.name} was asked {self.llm.calls:,} times{failures}."
        return " ".join(filter(None, [self.llm.report, asked, *self.remarks]))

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

    def _heats(self, question: Question, options: list[int]) -> Iterator[list[int]]:
        """Halves, until each fits a prompt. A pair that does not fit is the model's to refuse."""
        if len(options) <= 3 or (
            len(options) <= len(LETTERS)
            and self.llm.fits(self._prompt("choose", _narrowed(question, options)))
        ):
            yield options
        else:
            yield from self._heats(question, options[: len(options) // 2])
            yield from self._heats(question, options[len(options) // 2 :])

    def _prompt(self, name: str, question: Question) -> Prompt:
        lines = (f"{LETTERS[i]}. {_one_line(text)}" for i, text in enumerate(question.options))
        return self._files[name].fill(title=_one_line(question.title), options="\n".join(lines))


def _narrowed(question: Question, options: Sequence[int]) -> Question:
    return Question(question.title, tuple(question.options[number] for number in options))


def _one_line(text: str) -> str:
    """So that a title cannot pose as a further option."""
    return " ".join(text.split())
