"""What depends on a code set, map, corpus or annotation set."""

import json

from icdesk.db import names
from icdesk.db.charts import annotation_sets, notes
from icdesk.db.charts.annotations import AnnotationSet, Corpus
from icdesk.db.codesets.codes import CodeSet
from icdesk.db.crosswalks import maps
from icdesk.db.crosswalks.rows import Map
from icdesk.db.errors import IcdeskError
from icdesk.db.jobs import Job, JobState
from icdesk.db.jobs import forget as forget_job
from icdesk.db.names import Named
from icdesk.db.store import Store
from icdesk.engine.runtime import jobs

# The fields of the tasks that name each kind of thing. A set is SET or CORPUS:SET.
_CODE_SET_FIELDS = ("source", "target", "codes")
_MAP_FIELDS = ("name", "map_name")
_SET_FIELDS = ("set_name", "gold", "given", "learn_from", "trained_on")


def users_of(store: Store, code_set: CodeSet) -> list[Map | AnnotationSet]:
    every_set = (
        annotation_set
        for corpus in notes.all_corpora(store)
        for annotation_set in annotation_sets.all_sets(store, corpus)
    )
    return [
        *(map_ for map_ in maps.all_maps(store) if code_set in (map_.source, map_.target)),
        *(s for s in every_set if code_set in annotation_sets.code_sets_of(store, s).values()),
    ]


def refuse_while_running(store: Store, named: Named) -> None:
    """A job finds what it works on by name, even something that it has yet to make."""
    for job in _jobs_naming(store, named):
        if job.state is JobState.RUNNING:
            raise IcdeskError(
                f"{job.user}'s job on {job.name} needs {names.in_words(named)}. "
                "Wait for it, or cancel it on the home screen of `icdesk review`."
            )


def forget_jobs(store: Store, named: Named) -> None:
    """Ended jobs would be shown and resumed under a name that now means something else."""
    for job in _jobs_naming(store, named):
        forget_job(store, job.name)


def _jobs_naming(store: Store, named: Named) -> list[Job]:
    return [job for job in jobs.watch(store).values() if _is_named_by(job, named)]


def _is_named_by(job: Job, named: Named) -> bool:
    arguments = json.loads(job.arguments)
    if isinstance(named, CodeSet):
        return named.name in map(arguments.get, _CODE_SET_FIELDS)
    if isinstance(named, Map):
        return named.name in map(arguments.get, _MAP_FIELDS)
    sets = filter(None, map(arguments.get, _SET_FIELDS))
    labels = [name if ":" in name else f"{arguments.get('corpus')}:{name}" for name in sets]
    if isinstance(named, Corpus):
        return any(label.partition(":")[0] == named.name for label in labels)
    return named.label in labels
