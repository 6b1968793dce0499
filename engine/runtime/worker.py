"""The child process of a background job."""

import json
import os
import pkgutil
import sys
from pathlib import Path

from icdesk.db import jobs
from icdesk.db.store import Store
from icdesk.engine.runtime.jobs import perform


def main(database: str, name: str) -> None:
    # It keeps its parent's priority: at nice 10 it would get a tenth of its share of a busy host.
    with Store(Path(database)) as store:
        # The parent holds the write lock until it has registered the job.
        with store.writing():
            job = jobs.latest(store)[name]
        if job.pid == os.getpid() and job.task.startswith("icdesk.engine."):
            perform(store, pkgutil.resolve_name(job.task)(**json.loads(job.arguments)))


if __name__ == "__main__":
    main(*sys.argv[1:])
