"""The titles of an annotation set's codes."""

from collections.abc import Sequence

from icdesk.db.charts import annotation_sets
from icdesk.db.charts.annotations import Annotation, AnnotationSet
from icdesk.db.codesets import code_sets
from icdesk.db.codesets.codes import CodeSet
from icdesk.db.store import Store
from icdesk.engine.codesets.systems import profile


class CodeTitles:
    def __init__(
        self, store: Store, annotation_set: AnnotationSet | None, added: Sequence[CodeSet] = ()
    ) -> None:
        """`added` are code sets that the set is about to be given."""
        self._store = store
        self._code_sets = (
            annotation_sets.code_sets_of(store, annotation_set) if annotation_set else {}
        )
        self._code_sets |= {code_set.system.value: code_set for code_set in added}
        # A user's own code set called "cpt" serves the system of that name.
        for code_set in list(self._code_sets.values()):
            if profile(code_set.system).is_local:
                self._code_sets.setdefault(code_set.name.lower(), code_set)

    def has_system(self, system: str) -> bool:
        return system in self._code_sets

    def of(self, annotation: Annotation) -> str | None:
        """None if no code set has the code."""
        code_set = self._code_sets.get(annotation.system)
        code = code_sets.get(self._store, code_set, annotation.code) if code_set else None
        return code.title if code else None
