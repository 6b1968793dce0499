"""Setting the attribution threshold on the notes that training held out."""

from collections.abc import Sequence
from dataclasses import dataclass

from sklearn.metrics import precision_recall_curve

from icdesk.engine.charts.evaluate.code_scores import MatchCounts
from icdesk.engine.charts.train.coder import PREDICTED_FROM, Coder
from icdesk.engine.charts.train.examples import Example
from icdesk.engine.charts.train.tokens import marked
from icdesk.engine.runtime.progress import Progress

_UNTUNED_THRESHOLD = 0.05


@dataclass(frozen=True)
class Validation:
    code_f1: float
    threshold: float
    word_f1: float | None
    """None where the notes mark no evidence, and so the threshold is not tuned."""


def validate(coder: Coder, examples: Sequence[Example], progress: Progress) -> Validation:
    is_evidence: list[bool] = []
    scores: list[float] = []
    right = predicted = gold = 0
    for done, example in enumerate(examples):
        progress("validating", done, len(examples))
        for found in coder.predict(example.text, example.evidence):
            is_predicted = found.probability >= PREDICTED_FROM
            is_gold = found.code in example.evidence
            right += is_predicted and is_gold
            predicted += is_predicted
            gold += is_gold
            if spans := example.evidence.get(found.code):
                is_evidence += marked(found.words, spans)
                scores += found.scores
    code_f1 = MatchCounts.of(right, predicted, gold).f1
    if not any(is_evidence):
        return Validation(code_f1, _UNTUNED_THRESHOLD, None)
    return Validation(code_f1, *best_threshold(is_evidence, scores))


def best_threshold(is_evidence: Sequence[bool], scores: Sequence[float]) -> tuple[float, float]:
    """With its F1. It lies midway to the next lower score, to leave a margin on new notes."""
    precision, recall, thresholds = precision_recall_curve(is_evidence, scores)
    f1 = (2 * precision * recall / (precision + recall).clip(min=1e-12))[:-1]
    best = f1.argmax()
    return float(thresholds[best] + thresholds[max(best - 1, 0)]) / 2, float(f1[best])
