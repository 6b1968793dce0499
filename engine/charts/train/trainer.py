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

_WARM_UP = 0.1
# Distillation only adjusts a model that is already trained.
_DISTILLING_RATE = 0.1
_TEACHER = "teacher"


def seed_torch(seed: int, step: int) -> None:
    torch.manual_seed(random.Random(f"{seed} {step}").getrandbits(32))


class Trainer:
    def __init__(
        self, coder: Coder, request: TrainingSettings, examples: Sequence[Example]
    ) -> None:
        self._coder, self._request, self._examples = coder, request, examples
        self._optimizer = torch.optim.AdamW(coder.network.parameters(), fused=True)
        self._teacher: Tensor | None = None
        self.steps_an_epoch = math.ceil(len(examples) / request.batch_size)
        self._learning_steps = self.steps_an_epoch * request.epochs
        distils = request.strategy == Strategy.MASKING
        self.steps = self._learning_steps + self.steps_an_epoch * distils

    def take(self, step: int) -> None:
        if step == self._learning_steps:
            self._teacher = torch.stack([self._probabilities(e) for e in self._examples])
            self._optimizer.state.clear()
        network, objective, batch = (
            self._coder.network.train(),
            self._objective(),
            self._batch(step),
        )
        seed_torch(self._request.seed, step)
        self._optimizer.zero_grad()
        for number in batch:
            torch.autograd.backward(objective.loss(self.lesson(number)) / len(batch))
        if not torch.nn.utils.clip_grad_norm_(network.parameters(), 1).isfinite():
            raise IcdeskError("Training diverged. Train again with a lower --learning-rate.")
        self._optimizer.param_groups[0]["lr"] = self._request.learning_rate * self._pace(step)
        self._optimizer.step()

    def lesson(self, number: int) -> EncodedExample:
        example, codes, device = (
            self._examples[number],
            self._coder.design.codes,
            self._coder.device,
        )
        tokens = self._coder.chunker.tokens(example.text, self._request.max_tokens)
        targets = torch.tensor([float(code in example.evidence) for code in codes], device=device)
        evidence = torch.zeros(len(codes), len(tokens.spans), dtype=torch.bool, device=device)
        for row, code in enumerate(codes):
            if spans := example.evidence.get(code):
                evidence[row] = torch.tensor(marked(tokens.spans, spans))
        taught = targets if self._teacher is None else self._teacher[number]
        return EncodedExample(tokens.chunks, taught, evidence)

    def weights(self) -> bytes:
        return _packed(self._coder.network.state_dict())

    def state(self) -> bytes:
        """What resuming needs beside the weights."""
        tensors = {
            f"{number}.{name}": tensor
            for number, moments in self._optimizer.state_dict()["state"].items()
            for name, tensor in moments.items()
        }
        return _packed(tensors if self._teacher is None else tensors | {_TEACHER: self._teacher})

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
        request, strategy = self._request, Strategy(self._request.strategy)
        if strategy is Strategy.MASKING and self._teacher is None:
            strategy = Strategy.PLAIN
        mask = self._coder.design.markers.mask
        return Objective(self._coder.network, strategy, request.weight, request.epsilon, mask)

    def _batch(self, step: int) -> list[int]:
        epoch, place = divmod(step, self.steps_an_epoch)
        order, size = list(range(len(self._examples))), self._request.batch_size
        random.Random(f"{self._request.seed} epoch {epoch}").shuffle(order)
        return order[place * size : (place + 1) * size]

    def _pace(self, step: int) -> float:
        """The share of the learning rate: a linear rise, then a linear fall."""
        if step >= self._learning_steps:
            return _DISTILLING_RATE * (self.steps - step) / self.steps_an_epoch
        rise = (step + 1) / (_WARM_UP * self._learning_steps)
        return min(1, rise, (1 - step / self._learning_steps) / (1 - _WARM_UP))

    def _probabilities(self, example: Example) -> Tensor:
        tokens = self._coder.chunker.tokens(example.text, self._request.max_tokens)
        return ForwardPass(self._coder.network, tokens.chunks).probabilities


def _packed(tensors: Mapping[str, Tensor]) -> bytes:
    return safetensors.torch.save({name: t.cpu().contiguous() for name, t in tensors.items()})
