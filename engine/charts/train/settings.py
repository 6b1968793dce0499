"""What a training run is asked to do. Light enough for commands and screens to import."""

import json
import math
from dataclasses import dataclass
from enum import StrEnum

from icdesk.db.errors import IcdeskError


class Strategy(StrEnum):
    PLAIN = "plain"
    SUPERVISED = "supervised"
    IGR = "igr"
    PGD = "pgd"
    MASKING = "masking"


class Attribution(StrEnum):
    ATTENTION = "attention"
    INPUTXGRAD = "inputxgrad"
    ATTINGRAD = "attingrad"


def job_name(model: str) -> str:
    return f"model {model}"


@dataclass(frozen=True)
class TrainingSettings:
    corpus: str
    set_name: str
    codes: str
    model: str
    encoder: str = "FacebookAI/roberta-base"
    strategy: str = Strategy.PLAIN
    attribution: str = Attribution.ATTINGRAD
    top_codes: int = 50
    epochs: int = 20
    seed: int = 0
    learning_rate: float = 5e-5
    batch_size: int = 8
    chunk_size: int = 128
    max_tokens: int = 6000
    validation: float = 0.15
    weight: float | None = None
    """Of the strategy's own term in the loss. None leaves it to the strategy."""
    epsilon: float = 0.005

    def dumps(self) -> str:
        """As stored with a model, and hashed into its fingerprint.

        Databases hold hashes of exactly this text, so the keys and their order are fixed. Add a
        new setting only where it differs from its default.
        """
        stored = {
            "corpus": self.corpus,
            "set_name": self.set_name,
            "codes": self.codes,
            "model": self.model,
            "encoder": self.encoder,
            "strategy": self.strategy,
            "attribution": self.attribution,
            "top_codes": self.top_codes,
            "epochs": self.epochs,
            "seed": self.seed,
            "learning_rate": self.learning_rate,
            "batch_size": self.batch_size,
            "chunk_size": self.chunk_size,
            "max_tokens": self.max_tokens,
            "validation": self.validation,
            "weight": self.weight,
            "epsilon": self.epsilon,
        }
        return json.dumps(stored)

    def check(self) -> None:
        if not self.model.strip():
            raise IcdeskError("A model's name cannot be empty. Give one with --model.")
        for option, value, above, below in (
            ("top-codes", self.top_codes, 0, math.inf),
            ("epochs", self.epochs, 0, math.inf),
            ("learning-rate", self.learning_rate, 0, 1),
            ("batch-size", self.batch_size, 0, math.inf),
            ("chunk-size", self.chunk_size, 7, math.inf),
            ("max-tokens", self.max_tokens, 0, math.inf),
            ("validation", self.validation, 0, 1),
            ("weight", 1 if self.weight is None else self.weight, 0, math.inf),
            ("epsilon", self.epsilon, 0, math.inf),
        ):
            if not above < value < below:
                limit = f" and below {below}" if below < math.inf else ""
                raise IcdeskError(f"--{option} is {value}. Give a number above {above}{limit}.")
