"""Deleting a model for good: its weights may hold what it read."""

from icdesk.db.charts import models
from icdesk.db.errors import IcdeskError
from icdesk.db.store import Store
from icdesk.engine.charts.notes.erasing import scrub
from icdesk.engine.charts.train.settings import job_name
from icdesk.engine.runtime import jobs


def delete_model(store: Store, name: str) -> None:
    with store.writing():
        if jobs.running(store, job_name(name)):
            raise IcdeskError(f"The model {name!r} is being trained. Stop that first.")
        models.delete(store, models.named(store, name))
    try:
        scrub(store)
    except IcdeskError as error:
        raise IcdeskError(
            f"The model is deleted, but its weights may still be on disk in {store.path}. "
            "Close other programs that use it, check the free space, and run `icdesk notes scrub`."
        ) from error
