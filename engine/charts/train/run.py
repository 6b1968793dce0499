"""A training run as a background job."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from icdesk.engine.charts.train.settings import TrainingSettings, job_name
from icdesk.engine.runtime.progress import Progress

if TYPE_CHECKING:
    from icdesk.db.store import Store


@dataclass(frozen=True)
class Train(TrainingSettings):
    @property
    def job_name(self) -> str:
        return job_name(self.model)

    def execute(self, store: "Store", user: str, progress: Progress) -> str:
        from icdesk.engine.charts.train.examples import training_data

        self.check()
        data = training_data(store, self)
        progress("loading the encoder", 0, 0)
        # Only now, so that a mistyped name does not wait for torch.
        from icdesk.engine.charts.train.training_loop import run

        return run(store, self, data, progress)
