"""The former place of these names."""

from icdesk.engine.charts.review.agreement import chart_agreement
from icdesk.engine.crosswalks.review.agreement import map_agreement
from icdesk.engine.review.kappa import in_words

__all__ = ["chart_agreement", "in_words", "map_agreement"]
