"""A model behind the OpenAI-compatible API of llama-server or vLLM."""

import hashlib
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from multiprocessing.pool import ThreadPool
from threading import Event
from typing import Any, TypeVar

from icdesk.db.errors import IcdeskError, unknown_name
from icdesk.engine.models.llm.chat import (
    ANSWER_ROOM,
    LETTERS,
    THINK_CLOSE,
    THINK_OPEN,
    THINKING_TEMPERATURE,
    THINKING_TOKENS,
    TOP_K,
    TOP_P,
    Answer,
    Choice,
    Prompt,
)
from icdesk.engine.models.llm.connection import Connection

T = TypeVar("T")

# The server's vocabulary is unknown, so this breaks whatever has a control token's form,
# but not the [HIV] of a title.
_CONTROL_START = re.compile(
    r"<(?=[|\uff5c]|[^\s<>]+>)"
    r"|\[(?=(?:/[A-Z_]+|[A-Za-z]+_\w+|INST|THINK|IMG|ARGS|PREFIX|MIDDLE|SUFFIX|[gs]?MASK)\])"
)
_SURROGATES = re.compile("[\ud800-\udfff]")
_USUAL_CONTEXT = 4096
# Codes and clinical words make short tokens, so this errs towards too many.
_BYTES_A_TOKEN = 2.5
_TEMPLATE_TOKENS = 64
_ASK_FOR_LETTER = "Now give your final answer: the letter alone."


@dataclass(frozen=True)
class _Reply:
    text: str
    thought: str
    is_complete: bool
    first_tokens: tuple[tuple[str, float], ...]


class ServerModel:
    may_think = True

    def __init__(self, url: str) -> None:
        address, _, wanted = url.partition("#")
        self._connection = Connection(address)
        self.report = ""
        try:
            card = self._find_model(wanted)
            self.name = str(card["id"])
            self._context = int(card.get("max_model_len") or self._slot_context())
        except (LookupError, TypeError, AttributeError, ValueError):
            self.close()
            raise self._connection.not_compatible() from None
        except IcdeskError:
            self.close()
            raise
        identity = (self._connection.address, self.name, card.get("root"), card.get("meta"))
        self.fingerprint = hashlib.sha256(ascii(identity).encode()).hexdigest()[:16]

    def close(self) -> None:
        self._connection.close()

    def fits(self, prompt: Prompt) -> bool:
        return self._room(prompt) >= ANSWER_ROOM

    def generate(
        self, prompts: Sequence[Prompt], max_tokens: int, temperature: float, seed: int
    ) -> Iterator[tuple[int, Answer]]:
        def answer(index: int) -> Answer:
            reply = self._write(prompts[index], max_tokens, temperature, seed)
            return Answer(reply.text, reply.is_complete)

        return self._each(len(prompts), answer)

    def choose(
        self, prompts: Sequence[Prompt], counts: Sequence[int], think: bool, seed: int
    ) -> Iterator[tuple[int, Choice]]:
        if think and self._thinks:
            return self._each(
                len(prompts), lambda index: self._think(prompts[index], counts[index], seed)
            )
        return self._each(
            len(prompts),
            lambda index: Choice(self._score(_messages(prompts[index]), counts[index])),
        )

    def _each(self, count: int, work: Callable[[int], T]) -> Iterator[tuple[int, T]]:
        """After a failure nothing more is sent, but answers on their way are still passed on."""
        stopped = Event()
        failures: list[Exception] = []

        def attempt(index: int) -> tuple[int, T] | None:
            try:
                return None if stopped.is_set() else (index, work(index))
            except Exception as error:  # Raised below, in the caller's thread.
                failures.append(error)
                stopped.set()
                return None

        self.report = f"The model runs on the server at {self._connection.address}."
        # Unlike an executor's, these threads do not hold up an interrupted program's exit.
        with ThreadPool(min(self._connection.parallel, count)) as pool:
            try:
                yield from filter(None, pool.imap_unordered(attempt, range(count)))
            finally:
                stopped.set()
        if failures:
            raise failures[0]

    @cached_property
    def _thinks(self) -> bool:
        probe = Prompt("", "What is 17 times 23?")
        return bool(self._write(probe, max_tokens=16, temperature=0, seed=0, think=True).thought)

    def _think(self, prompt: Prompt, options: int, seed: int) -> Choice:
        reply = self._write(prompt, THINKING_TOKENS, THINKING_TEMPERATURE, seed, think=True)
        if not reply.text:
            return Choice(None, reply.thought)
        # The API cannot constrain the end of an answer alone, so the letter takes a second turn.
        messages = [
            *_messages(prompt),
            _message("assistant", f"{reply.thought}\n\n{reply.text}".strip()),
            _message("user", _ASK_FOR_LETTER),
        ]
        return Choice(self._score(messages, options), reply.thought)

    def _write(
        self, prompt: Prompt, max_tokens: int, temperature: float, seed: int, think: bool = False
    ) -> _Reply:
        second_turn = _TEMPLATE_TOKENS if think else 0
        room = max(self._room(prompt) - second_turn, ANSWER_ROOM)
        return self._ask(
            _messages(prompt),
            think,
            max_tokens=min(max_tokens, room),
            temperature=temperature,
            top_k=TOP_K,
            top_p=TOP_P,
            min_p=0,
            seed=prompt.derived_seed(seed),
        )

    def _score(self, messages: list[dict[str, str]], options: int) -> tuple[float, ...] | None:
        reply = self._ask(
            messages, False, max_tokens=1, temperature=0, logprobs=True, top_logprobs=len(LETTERS)
        )
        # A server without log probabilities still gives its pick.
        tokens = reply.first_tokens or ((reply.text, 1.0),)
        weights = [
            sum(chance for token, chance in tokens if token.strip() == letter)
            for letter in LETTERS[:options]
        ]
        total = sum(weights)
        return tuple(weight / total for weight in weights) if total else None

    def _ask(self, messages: list[dict[str, str]], think: bool, **settings: object) -> _Reply:
        body = {
            "model": self.name,
            "messages": messages,
            "chat_template_kwargs": {"enable_thinking": think},
        }
        response = self._connection.call("/v1/chat/completions", body | settings)
        try:
            return _read_reply(response["choices"][0])
        except (LookupError, TypeError, AttributeError):
            raise self._connection.not_compatible() from None

    def _room(self, prompt: Prompt) -> int:
        size = len(f"{prompt.system}{prompt.user}".encode(errors="replace"))
        return self._context - _TEMPLATE_TOKENS - math.ceil(size / _BYTES_A_TOKEN)

    def _find_model(self, wanted: str) -> Any:
        cards = {card["id"]: card for card in self._connection.call("/v1/models")["data"]}
        remedy = "Name one after the URL: URL#MODEL."
        if wanted and wanted not in cards:
            raise unknown_name("model on the server called", wanted, cards, remedy)
        if not wanted and len(cards) > 1:
            raise IcdeskError(f"The server has several models: {', '.join(cards)}. {remedy}")
        return cards[wanted or list(cards).pop()]

    def _slot_context(self) -> Any:
        properties = self._connection.optional("/props") or {}
        return properties.get("default_generation_settings", {}).get("n_ctx") or _USUAL_CONTEXT


def _messages(prompt: Prompt) -> list[dict[str, str]]:
    system = [_message("system", prompt.system)] if prompt.system else []
    return [*system, _message("user", prompt.user)]


def _message(role: str, text: str) -> dict[str, str]:
    return {"role": role, "content": _CONTROL_START.sub(r"\g<0> ", _SURROGATES.sub("?", text))}


def _read_reply(choice: Any) -> _Reply:
    message = choice["message"]
    text = (message.get("content") or "").strip()
    thought = message.get("reasoning_content") or message.get("reasoning") or ""
    if text.startswith(THINK_OPEN) or THINK_CLOSE in text:
        thought, _, text = text.removeprefix(THINK_OPEN).partition(THINK_CLOSE)
    positions = (choice.get("logprobs") or {}).get("content")
    likeliest = positions[0]["top_logprobs"] if positions else []
    first_tokens = tuple((each["token"], math.exp(each["logprob"])) for each in likeliest)
    # A reply that is cut short may end in half a character, which could not be stored.
    text, thought = (_SURROGATES.sub("?", part).strip() for part in (text, thought))
    return _Reply(text, thought, choice["finish_reason"] == "stop", first_tokens)
