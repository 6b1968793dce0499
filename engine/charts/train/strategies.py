"""The five training objectives of Edin et al. (2024), each as the loss on one note."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, kl_div

from icdesk.engine.charts.train.network import Network
from icdesk.engine.charts.train.settings import Strategy
from icdesk.engine.charts.train.tokens import Chunks

_DEFAULT_WEIGHTS = {
    Strategy.SUPERVISED: 0.2,
    Strategy.IGR: 0.05,
    Strategy.PGD: 0.5,
    Strategy.MASKING: 1.0,
}
_ATTACK_STEPS = 3
_MASK_STEPS = 10
_MASK_LEARNING_RATE = 0.5
_MASK_INITIAL_LOGIT = 2.0


@dataclass(frozen=True)
class EncodedExample:
    chunks: Chunks
    targets: Tensor
    """For each code, 0 or 1. In distillation, the teacher's probability."""
    evidence: Tensor
    """For each code, which tokens are marked."""


@dataclass(frozen=True)
class Objective:
    network: Network
    strategy: Strategy
    weight: float | None
    epsilon: float
    mask_token: int

    def loss(self, example: EncodedExample) -> Tensor:
        embedded = self.network.embed(example.chunks.ids)
        logits, log_attention = self.network(embedded, example.chunks)
        loss = binary_cross_entropy_with_logits(logits, example.targets)
        match self.strategy:
            case Strategy.PLAIN:
                return loss
            case Strategy.SUPERVISED:
                term = divergence(log_attention, example.evidence)
            case Strategy.IGR:
                term = torch.autograd.grad(loss, embedded, create_graph=True)[0].norm()
            case Strategy.PGD:
                attacked, _ = self.network(embedded + self.worst_noise(example), example.chunks)
                term = binary_cross_entropy_with_logits(attacked, example.targets)
            case Strategy.MASKING:
                loss = (logits.sigmoid() - example.targets).abs().sum()
                ids = example.chunks.ids.where(self.needed_tokens(example.chunks), self.mask_token)
                masked, _ = self.network(self.network.embed(ids), example.chunks)
                term = (masked.sigmoid() - logits.sigmoid().detach()).abs().sum()
        return loss + (self.weight or _DEFAULT_WEIGHTS[self.strategy]) * term

    def worst_noise(self, example: EncodedExample) -> Tensor:
        """The noise, at most epsilon in each value of the embeddings, that most raises the loss."""
        embedded = self.network.embed(example.chunks.ids).detach()
        noise = torch.zeros_like(embedded)
        with _without_dropout(self.network):
            for _ in range(_ATTACK_STEPS):
                logits, _ = self.network(embedded + noise.requires_grad_(), example.chunks)
                (gradient,) = torch.autograd.grad(
                    binary_cross_entropy_with_logits(logits, example.targets), noise
                )
                noise = noise.detach() + self.epsilon / 2 * gradient.sign()
                noise = noise.clamp(-self.epsilon, self.epsilon)
        return noise

    def needed_tokens(self, chunks: Chunks) -> Tensor:
        """As few tokens as leave the output unchanged when the rest are masked."""
        embedded = self.network.embed(chunks.ids).detach()
        blank = self.network.embed(chunks.ids.masked_fill(chunks.is_text, self.mask_token)).detach()
        gates = torch.full_like(embedded[..., :1], _MASK_INITIAL_LOGIT, requires_grad=True)
        optimizer = torch.optim.Adam([gates], lr=_MASK_LEARNING_RATE)
        with _without_dropout(self.network):
            whole = self.network(embedded, chunks)[0].sigmoid().detach()
            for _ in range(_MASK_STEPS):
                kept = gates.sigmoid()
                logits, _ = self.network(blank.lerp(embedded, kept), chunks)
                cost = kept[chunks.is_text].mean() + (logits.sigmoid() - whole).abs().sum()
                (gates.grad,) = torch.autograd.grad(cost, gates)
                optimizer.step()
        return (gates.squeeze(-1) > 0) | ~chunks.is_text


def divergence(log_attention: Tensor, evidence: Tensor) -> Tensor:
    """KL from an even spread over the marked tokens, averaged over the codes that have any."""
    is_marked = evidence.any(-1)
    wanted = evidence[is_marked] / evidence[is_marked].sum(-1, keepdim=True)
    return kl_div(log_attention[is_marked], wanted, reduction="sum") / max(len(wanted), 1)


@contextmanager
def _without_dropout(network: Network) -> Iterator[None]:
    was_training = network.training
    network.eval()
    try:
        yield
    finally:
        network.train(was_training)
