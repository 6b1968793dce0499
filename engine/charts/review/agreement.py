"""Agreement between the two blind opinions on an annotation set's charts."""

from icdesk.db.charts import opinions
from icdesk.db.charts.annotations import AnnotationSet
from icdesk.db.store import Store
from icdesk.engine.charts.review import blind
from icdesk.engine.review.kappa import Agreement, measure


def chart_agreement(store: Store, annotation_set: AnnotationSet) -> Agreement | None:
    """A pair is one code in one chart. None until two coders have handed in a chart with codes."""
    with store.snapshot():
        pairs = [
            (blind.verdict(first, key), blind.verdict(second, key))
            for first, second in opinions.each_pair(store, annotation_set)
            for key in blind.judged([first, second])
        ]
        return measure(pairs, opinions.conflict_count(store, annotation_set))
