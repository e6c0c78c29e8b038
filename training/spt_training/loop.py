"""The one training loop. A step depends only on the seed and its number, so an interrupted run resumes exactly."""

import math
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator

from spt.errors import UserError
from spt.model.precision import best_device, quick_dtype
from spt.progress import track
from spt_training import resume
from spt_training.objective import Objective, Sampler
from spt_training.optimizers import Rates, make_optimizers

BATCH_SIZE = 64

_SAVE_EVERY_S = 10.0
_HISTORY_ENTRIES = 40
_VALIDATION_BATCHES = 3


@dataclass(frozen=True)
class Schedule:
    steps: int
    rates: Rates
    seed: int

    def share_at(self, step: int) -> float:
        """Of the peak rates: a short warm-up, a plateau, and a straight line down to nothing."""
        share = (step + 0.5) / self.steps
        return min(share / 0.03, 1.0, (1 - share) / 0.7)


def fit(
    objective: Objective, training: Sampler, validation: Sampler | None, schedule: Schedule, folder: Path, title: str
) -> resume.History:
    """Train in place, from the progress saved in `folder` if there is any."""
    accelerator = Accelerator(mixed_precision="bf16" if quick_dtype(best_device()) == torch.bfloat16 else "no")
    optimizers = make_optimizers(objective.to(accelerator.device).train(), schedule.rates)
    first, history = resume.restore(folder, objective, optimizers)
    model, *steppers = accelerator.prepare(objective, *optimizers)
    entry_every = max(math.ceil(schedule.steps / _HISTORY_ENTRIES), 10)
    recent: defaultdict[str, list[float]] = defaultdict(list)
    saved_s = time.monotonic()
    for step in track(range(first, schedule.steps), title, schedule.steps, done=first):
        rng = np.random.default_rng([schedule.seed, step, accelerator.process_index])
        torch.manual_seed(rng.integers(2**63))
        losses = model(training.draw(rng, step / schedule.steps))
        accelerator.backward(losses.pop("total"))
        if not accelerator.clip_grad_norm_(model.parameters(), 1.0).isfinite():
            raise UserError(f"training diverged at step {step}. Check the data for wild values.")
        for stepper in steppers:
            for group in stepper.param_groups:
                group["lr"] = group["peak"] * schedule.share_at(step)
            stepper.step()
            stepper.zero_grad()
        for name, loss in losses.items():
            recent[name].append(loss.item())
        if (step + 1) % entry_every == 0 or step + 1 == schedule.steps:
            means = {name: float(np.mean(values)) for name, values in recent.items()}
            held_out = _validate(model, validation, step / schedule.steps) if validation else {}
            history.append({"step": step + 1, **means, **held_out})
            recent.clear()
        if accelerator.is_main_process and time.monotonic() - saved_s > _SAVE_EVERY_S:
            resume.save(folder, objective, optimizers, step + 1, history)
            saved_s = time.monotonic()
    accelerator.unwrap_model(model, keep_fp32_wrapper=False).eval()
    return history


@torch.no_grad()
def _validate(model: Objective, validation: Sampler, progress: float) -> dict[str, float]:
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    model.eval()
    losses = [model(validation.draw(rng, progress)) for _ in range(_VALIDATION_BATCHES)]
    model.train()
    names = [name for name in losses[0] if name != "total"]
    return {f"validation_{name}": float(np.mean([each[name].item() for each in losses])) for name in names}
