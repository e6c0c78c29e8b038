"""A run's losses: every step's for a tracker, and a few dozen means for the checkpoint."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from spt.errors import UserError
from spt_training.scale import Tracker
from spt_training.team import Team

LOG_FOLDER = "logs"

Figures = dict[str, float]
History = list[Figures]  # "step", and the mean of each loss since the entry before
Log = Callable[[int, Figures], None]


@dataclass
class Record:
    """All that a resumed run must know besides tensors."""

    step: int = 0  # the next to take
    history: History = field(default_factory=list)
    recent: list[Figures] = field(default_factory=list)  # each step's losses since the last entry


class Journal:
    """Figures stay on the device until `settle`, since reading one waits for all its work."""

    def __init__(self, record: Record, team: Team, log: Log) -> None:
        self.record, self._team, self._log = record, team, log
        self._pending: list[dict[str, Tensor]] = []

    def note(self, losses: Mapping[str, Tensor], gradient: Tensor) -> None:
        """This process's share of a step's losses, and the norm of the whole gradient."""
        self._pending.append({**losses, "gradient": gradient / self._team.size})

    def settle(self) -> None:
        pending, self._pending = self._pending, []
        if not pending:
            return
        values = iter(self._team.total(torch.stack([x for each in pending for x in each.values()]).cpu()).tolist())
        for names in pending:
            figures = {name: next(values) for name in names}
            if not np.isfinite(figures["gradient"]):
                raise UserError(f"training diverged at step {self.record.step}. Check the data for wild values.")
            self.record.step += 1
            self._log(self.record.step, figures)
            self.record.recent.append({name: x for name, x in figures.items() if name != "gradient"})

    def enter(self, held_out: Figures) -> None:
        self.settle()
        record = self.record
        means = {name: float(np.mean([each[name] for each in record.recent])) for name in record.recent[0]}
        record.history.append({"step": record.step, **means, **held_out})
        record.recent.clear()
        self._log(record.step, held_out)


def require(tracker: Tracker | None) -> None:
    if tracker and not find_spec(tracker):
        raise UserError(f"--track {tracker} needs that package. Run `pip install {tracker}`.")


@contextmanager
def tracking(tracker: Tracker | None, folder: Path, first: int) -> Iterator[Log]:
    """`first` steps are done. Whatever a killed run logged beyond them is logged again."""
    if tracker == "tensorboard":
        from torch.utils.tensorboard.writer import SummaryWriter

        with SummaryWriter(folder / LOG_FOLDER, purge_step=first + 1, flush_secs=10) as writer:

            def log(step: int, figures: Figures) -> None:
                for name, value in figures.items():
                    writer.add_scalar(name, value, step)

            yield log
    elif tracker == "wandb":
        os.environ.setdefault("WANDB_MODE", "offline")
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        import wandb

        (folder / LOG_FOLDER).mkdir(exist_ok=True)
        project = os.environ.get("WANDB_PROJECT", "spt")
        with wandb.init(project=project, group=folder.resolve().name, dir=folder / LOG_FOLDER) as run:
            yield lambda step, figures: run.log(figures, step=step)
    else:
        yield lambda *_: None
