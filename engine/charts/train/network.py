"""PLM-ICD with cross-attention: an encoder over chunks, and a learned query for each code."""

from typing import Any

import torch
from torch import Tensor, nn

from icdesk.engine.charts.train.tokens import Chunks


class Network(nn.Module):
    """Reads one note at a time, so memory follows the longest note and not the batch."""

    def __init__(self, encoder: Any, codes: int) -> None:
        super().__init__()
        width = encoder.config.hidden_size
        self.encoder = encoder
        self.queries = nn.Parameter(torch.empty(codes, width))
        self.key = nn.Linear(width, width, bias=False)
        self.value = nn.Linear(width, width)
        self.norm = nn.LayerNorm(width)
        self.output = nn.Linear(width, 1)
        for weight in (self.queries, self.key.weight, self.value.weight, self.output.weight):
            # Any smaller, and all codes of a narrow encoder start with the same attention.
            nn.init.normal_(weight, std=width**-0.5)

    def embed(self, ids: Tensor) -> Tensor:
        embedded: Tensor = self.encoder.get_input_embeddings()(ids)
        return embedded

    def encode(self, embedded: Tensor, chunks: Chunks) -> Tensor:
        """A vector for each of the note's own tokens."""
        encoded = self.encoder(inputs_embeds=embedded, attention_mask=chunks.is_filled.long())
        hidden: Tensor = encoded.last_hidden_state[chunks.is_text]
        return hidden

    def decide(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """Each code's logit, and the logarithm of its attention to each token."""
        log_attention = (self.queries @ self.key(hidden).T).log_softmax(-1)
        gathered = log_attention.exp() @ self.value(hidden)
        return self.output(self.norm(gathered)).squeeze(-1), log_attention

    def forward(self, embedded: Tensor, chunks: Chunks) -> tuple[Tensor, Tensor]:
        return self.decide(self.encode(embedded, chunks))
