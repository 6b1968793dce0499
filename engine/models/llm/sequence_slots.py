"""One llama.cpp context, in which several sequences advance together."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from icdesk.db.errors import IcdeskError
from icdesk.engine.models.llm.build import library, pop_first_error, threads

T = TypeVar("T")
Logits = NDArray[np.float32]
Exchange = Generator[list[int], Logits, T]
"""One exchange: yields tokens to read, is sent the logits after them, and returns its result."""

_BATCH_TOKENS = 512
_TOKENS_WORTH_A_COPY = 16


@dataclass(frozen=True)
class ContextSize:
    slots: int
    length: int
    embeds: bool = False


@dataclass
class _Running(Generic[T]):
    index: int
    exchange: Exchange[T]
    unread: list[int]


class SequenceSlots:
    """Each slot has its own cache, which keeps what the next prompt shares with the last."""

    def __init__(self, model: Any, size: ContextSize) -> None:
        self.size = size
        self._llama = llama = library()
        self._context = llama.llama_init_from_model(model, _settings(size))
        if not self._context:
            raise MemoryError
        self._memory = llama.llama_get_memory(self._context)
        self._batch_tokens = llama.llama_n_batch(self._context)
        self._batch = llama.llama_batch_init(self._batch_tokens, 0, 1)
        self._vocabulary_size = llama.llama_vocab_n_tokens(llama.llama_model_get_vocab(model))
        self._width = llama.llama_model_n_embd(model)
        self._read: list[list[int]] = [[] for _ in range(size.slots)]

    def close(self) -> None:
        self._llama.llama_batch_free(self._batch)
        self._llama.llama_free(self._context)

    def run(self, exchanges: Iterable[tuple[int, Exchange[T]]]) -> Iterator[tuple[int, T]]:
        """Results as they finish. A slot that falls free takes the next exchange at once."""
        waiting = iter(exchanges)
        running: dict[int, _Running[T]] = {}
        while True:
            for slot in range(self.size.slots):
                while slot not in running and (entry := next(waiting, None)):
                    running[slot] = _Running(*entry, self._start(slot, next(entry[1])))
                    yield from self._advance(running, [slot])
            if not running:
                return
            self._close_gaps(running)
            for slot in [slot for slot, each in running.items() if len(each.unread) > 1]:
                yield from self._advance(running, [slot])
            if together := sorted(slot for slot, each in running.items() if len(each.unread) == 1):
                yield from self._advance(running, together)

    def hidden_state(self, tokens: list[int]) -> NDArray[np.float32]:
        """The final layer's output at the last token."""
        self._decode([(0, self._start(0, tokens))])
        state = self._llama.llama_get_embeddings_ith(self._context, -1)
        return np.ctypeslib.as_array(state, (self._width,)).copy()

    def _advance(
        self, running: dict[int, _Running[T]], slots: Sequence[int]
    ) -> Iterator[tuple[int, T]]:
        self._decode([(slot, running[slot].unread) for slot in slots])
        for place, slot in enumerate(slots, -len(slots)):
            pointer = self._llama.llama_get_logits_ith(self._context, place)
            logits = np.ctypeslib.as_array(pointer, (self._vocabulary_size,))
            try:
                running[slot].unread = running[slot].exchange.send(logits)
            except StopIteration as end:
                yield running.pop(slot).index, end.value

    def _start(self, slot: int, tokens: list[int]) -> list[int]:
        """Start a slot from the longest prefix that any slot has read. Returns the rest."""
        shared = [_shared_length(read, tokens[:-1]) for read in self._read]
        kept = shared[slot]
        if max(shared) >= kept + _TOKENS_WORTH_A_COPY:
            kept = max(shared)
            self._copy(shared.index(kept), slot)
        if not self._llama.llama_memory_seq_rm(self._memory, slot, kept, -1):
            # A recurrent model cannot step back.
            kept = 0
            self._llama.llama_memory_seq_rm(self._memory, slot, -1, -1)
        del self._read[slot][kept:]
        return tokens[kept:]

    def _close_gaps(self, running: dict[int, _Running[T]]) -> None:
        """llama.cpp makes a separate pass over the weights for each run of adjacent slots."""
        for slot in range(len(running)):
            if slot not in running:
                last = max(running)
                self._copy(last, slot)
                running[slot] = running.pop(last)

    def _copy(self, source: int, slot: int) -> None:
        self._llama.llama_memory_seq_rm(self._memory, slot, -1, -1)
        # Copying only a range would abort the process.
        self._llama.llama_memory_seq_cp(self._memory, source, slot, -1, -1)
        self._read[slot] = self._read[source].copy()

    def _decode(self, feeds: Sequence[tuple[int, list[int]]]) -> None:
        cells = [
            (slot, len(self._read[slot]) + offset, token, offset == len(tokens) - 1)
            for slot, tokens in feeds
            for offset, token in enumerate(tokens)
        ]
        batch = self._batch
        for start in range(0, len(cells), self._batch_tokens):
            part = cells[start : start + self._batch_tokens]
            batch.n_tokens = len(part)
            for row, (slot, position, token, is_last) in enumerate(part):
                batch.token[row], batch.pos[row], batch.logits[row] = token, position, is_last
                batch.n_seq_id[row], batch.seq_id[row][0] = 1, slot
            if self._llama.llama_decode(self._context, batch):
                raise IcdeskError(
                    f"llama.cpp failed while reading a prompt ({pop_first_error()}). Finished "
                    "answers are kept. Free some memory or lower --gpu-layers, and run again."
                )
        for slot, tokens in feeds:
            self._read[slot] += tokens


def _shared_length(one: list[int], other: list[int]) -> int:
    differences = (index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))


def _settings(size: ContextSize) -> Any:
    llama = library()
    settings = llama.llama_context_default_params()
    settings.n_ctx = size.slots * size.length
    settings.n_seq_max = size.slots
    settings.n_batch = settings.n_ubatch = _BATCH_TOKENS
    settings.n_threads = settings.n_threads_batch = threads()
    settings.embeddings = size.embeds
    settings.pooling_type = llama.LLAMA_POOLING_TYPE_NONE
    # With either of these, an answer would depend on its neighbours in the batch.
    settings.kv_unified = False
    settings.flash_attn_type = llama.LLAMA_FLASH_ATTN_TYPE_DISABLED
    return settings
