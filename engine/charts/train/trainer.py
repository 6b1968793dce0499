"""The steps of training. Each draws its randomness from the seed and its own number alone."""

import math
import random
from collections import defaultdict
from collections.abc import Mapping, Sequence

import safetensors.torch
import torch
from torch import Tensor

from icdesk.db.errors import IcdeskError
from icdesk.engine.charts.train.attribution import ForwardPass
from icdesk.engine.charts.train.coder import Coder
from icdesk.engine.charts.train.examples import Example
from icdesk.engine.charts.train.settings import Strategy, TrainingSettings
from icdesk.engine.charts.train.strategies import EncodedExample, Objective
from icdesk.engine.charts.train.tokens import marked

_WARM_UP_SHARE = 0.1
# Distillation only adjusts a model that is already trained.
_DISTILLATION_RATE_FACTOR = 0.1
_LARGEST_GRADIENT_NORM = 1
_TEACHER = "teacher"


def seed_torch(seed: int, step: int) -> None:
    torch.manual_seed(random.Random(f"{seed} {step}").getrandbits(32))


class Trainer:
    def __init__(
        self, coder: Coder, settings: TrainingSettings, examples: Sequence[Example]
    ) -> None:
        self._coder, self._settings, self._examples = coder, settings, examples
        self._optimizer = torch.optim.AdamW(coder.network.parameters(), fused=True)
        self._teacher: Tensor | None = None
        self.steps_per_epoch = math.ceil(len(examples) / settings.batch_size)
        self._learning_steps = self.steps_per_epoch * settings.epochs
        self.steps = self._learning_steps
        if settings.strategy == Strategy.MASKING:
            # One more epoch, which distils the trained model into one that ignores masked filler.
            self.steps += self.steps_per_epoch

    def run_step(self, step: int) -> None:
        if step == self._learning_steps:
            self._teacher = torch.stack([self._probabilities(e) for e in self._examples])
            self._optimizer.state.clear()
        network = self._coder.network.train()
        objective, batch = self._objective(), self._batch(step)
        seed_torch(self._settings.seed, step)
        self._optimizer.zero_grad()
        for number in batch:
            torch.autograd.backward(objective.loss(self.encoded(number)) / len(batch))
        if not torch.nn.utils.clip_grad_norm_(
            network.parameters(), _LARGEST_GRADIENT_NORM
        ).isfinite():
            raise IcdeskError("Training diverged. Train again with a lower --learning-rate.")
        rate = self._settings.learning_rate * self._learning_rate_factor(step)
        self._optimizer.param_groups[0]["lr"] = rate
        self._optimizer.step()

    def encoded(self, number: int) -> EncodedExample:
        example = self._examples[number]
        codes, device = self._coder.design.codes, self._coder.device
        tokens = self._coder.chunker.tokens(example.text, self._settings.max_tokens)
        targets = torch.tensor([float(code in example.evidence) for code in codes], device=device)
        evidence = torch.zeros(len(codes), len(tokens.spans), dtype=torch.bool, device=device)
        for row, code in enumerate(codes):
            if spans := example.evidence.get(code):
                evidence[row] = torch.tensor(marked(tokens.spans, spans))
        if self._teacher is not None:
            targets = self._teacher[number]
        return EncodedExample(tokens.chunks, targets, evidence)

    def weights(self) -> bytes:
        return _serialised(self._coder.network.state_dict())

    def state(self) -> bytes:
        """What resuming needs beside the weights."""
        tensors = {
            f"{number}.{name}": tensor
            for number, moments in self._optimizer.state_dict()["state"].items()
            for name, tensor in moments.items()
        }
        return _serialised(
            tensors if self._teacher is None else tensors | {_TEACHER: self._teacher}
        )

    def restore(self, state: bytes) -> None:
        tensors = safetensors.torch.load(state)
        if _TEACHER in tensors:
            self._teacher = tensors.pop(_TEACHER).to(self._coder.device)
        moments: dict[int, dict[str, Tensor]] = defaultdict(dict)
        for key, tensor in tensors.items():
            number, name = key.split(".")
            moments[int(number)][name] = tensor
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": moments})

    def _objective(self) -> Objective:
        settings, strategy = self._settings, Strategy(self._settings.strategy)
        if strategy is Strategy.MASKING and self._teacher is None:
            strategy = Strategy.PLAIN
        mask = self._coder.design.markers.mask
        return Objective(self._coder.network, strategy, settings.weight, settings.epsilon, mask)

    def _batch(self, step: int) -> list[int]:
        epoch, place = divmod(step, self.steps_per_epoch)
        order, size = list(range(len(self._examples))), self._settings.batch_size
        random.Random(f"{self._settings.seed} epoch {epoch}").shuffle(order)
        return order[place * size : (place + 1) * size]

    def _learning_rate_factor(self, step: int) -> float:
        """The share of the learning rate: a linear rise, then a linear fall."""
        if step >= self._learning_steps:
            return _DISTILLATION_RATE_FACTOR * (self.steps - step) / self.steps_per_epoch
        rise = (step + 1) / (_WARM_UP_SHARE * self._learning_steps)
        return min(1, rise, (1 - step / self._learning_steps) / (1 - _WARM_UP_SHARE))

    def _probabilities(self, example: Example) -> Tensor:
        tokens = self._coder.chunker.tokens(example.text, self._settings.max_tokens)
        return ForwardPass(self._coder.network, tokens.chunks).probabilities


def _serialised(tensors: Mapping[str, Tensor]) -> bytes:
    return safetensors.torch.save({name: t.cpu().contiguous() for name, t in tensors.items()})
