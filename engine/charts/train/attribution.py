"""How much each token of a note counts towards a code."""

from collections.abc import Sequence

import torch
from torch import Tensor

from icdesk.engine.charts.train.network import Network
from icdesk.engine.charts.train.settings import Attribution
from icdesk.engine.charts.train.tokens import Chunks

_CHUNKS_AT_ONCE = 16


class ForwardPass:
    """A network's pass over one note, a few chunks at a time so that any length fits."""

    def __init__(self, network: Network, chunks: Chunks) -> None:
        self._network, self._groups = network.eval(), list(chunks.groups(_CHUNKS_AT_ONCE))
        with torch.no_grad():
            self._hidden = [network.encode(network.embed(g.ids), g) for g in self._groups]
        hidden = torch.cat([part.requires_grad_() for part in self._hidden])
        self._logits, log_attention = network.decide(hidden)
        self._attention = log_attention.detach().exp()
        self.probabilities = self._logits.detach().sigmoid()

    def scores(self, codes: Sequence[int], method: str) -> Tensor:
        """A row for each of the codes, which sums to 1 over the tokens."""
        scores = self._attention[list(codes)]
        if codes and method != Attribution.ATTENTION:
            gradients = self._input_x_gradient(codes)
            scores = gradients * scores if method == Attribution.ATTINGRAD else gradients
        return torch.nn.functional.normalize(scores, p=1, dim=-1, eps=1e-30)

    def _input_x_gradient(self, codes: Sequence[int]) -> Tensor:
        parts = []
        for group, hidden in zip(self._groups, self._hidden, strict=True):
            embedded = self._network.embed(group.ids).detach().requires_grad_()
            encoded = self._network.encode(embedded, group)
            rows = []
            for code in codes:
                (outer,) = torch.autograd.grad(self._logits[code], hidden, retain_graph=True)
                (gradient,) = torch.autograd.grad(encoded, embedded, outer, retain_graph=True)
                rows.append((embedded.detach() * gradient).norm(dim=-1)[group.is_text])
            parts.append(torch.stack(rows))
        return torch.cat(parts, dim=-1)
