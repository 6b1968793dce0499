"""A model's own chat template."""

from icdesk.db.errors import IcdeskError
from icdesk.engine.models.llm.chat import THINK_CLOSE, THINK_OPEN

_PROBE = "Words that no template holds."


class ChatTemplate:
    def __init__(self, source: str, bos: str, eos: str, model: str) -> None:
        from jinja2 import TemplateError
        from llama_cpp.llama_chat_format import Jinja2ChatFormatter

        try:
            self._format = Jinja2ChatFormatter(source, eos_token=eos, bos_token=bos)
            self._has_system_role = self._takes_system()
            shown = self.render("", _PROBE)
        except (TemplateError, ValueError, TypeError) as error:
            raise IcdeskError(
                f"The chat template of {model} does not work ({error}). "
                "Use another GGUF of this model."
            ) from error
        if _PROBE not in shown:
            raise IcdeskError(
                f"The chat template of {model} drops the question. Use another GGUF of this model."
            )
        self.can_think = shown.rstrip().endswith(THINK_CLOSE)

    def render(self, system: str, user: str, *, think: bool = False) -> str:
        """The text up to where the model's answer begins, or its thinking."""
        if system and not self._has_system_role:
            system, user = "", f"{system}\n\n{user}"
        text = self._fill(system, user, think)
        is_thinking = text.rstrip().endswith(THINK_OPEN)
        if think == is_thinking:
            return text
        # Some templates always open the thinking, and others leave that to the model.
        return f"{text}{THINK_OPEN}\n" if think else f"{text}\n{THINK_CLOSE}\n\n"

    def _takes_system(self) -> bool:
        try:
            return _PROBE in self._fill(_PROBE, "?", False)
        except ValueError:
            return False

    def _fill(self, system: str, user: str, think: bool) -> str:
        messages = [{"role": "system", "content": system}] if system else []
        messages.append({"role": "user", "content": user})
        text: str = self._format(messages=messages, enable_thinking=think).prompt
        return text
