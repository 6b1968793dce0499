"""What a name given for review stands for."""

from icdesk.db.charts import annotation_sets, notes
from icdesk.db.charts.annotations import AnnotationSet
from icdesk.db.crosswalks import maps
from icdesk.db.crosswalks.rows import Map
from icdesk.db.errors import IcdeskError, unknown_name
from icdesk.db.store import Store


def reviewable(store: Store, name: str) -> Map | AnnotationSet:
    """A map, CORPUS:SET, or a corpus that has just one set."""
    if map_ := maps.find(store, name):
        return map_
    corpora = notes.all_corpora(store)
    if not corpora:
        return maps.named(store, name)
    every_set = [found for corpus in corpora for found in annotation_sets.all_sets(store, corpus)]
    matching = [found for found in every_set if name in (found.label, found.corpus.name)]
    if len(matching) == 1:
        return matching[0]
    if matching:
        labels = ", ".join(annotation_set.label for annotation_set in matching)
        raise IcdeskError(f"{name} has several annotation sets. Name one: {labels}.")
    if notes.find_corpus(store, name):
        raise IcdeskError(
            f"{name} has no codes yet. Run `icdesk evidence suggest {name} --codes icd10cm`, "
            "or start an empty set on the home screen of `icdesk review`."
        )
    known = [map_.name for map_ in maps.all_maps(store)] + [found.label for found in every_set]
    raise unknown_name("map or annotation set", name, known, "`icdesk review` lists them.")
