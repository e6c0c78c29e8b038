"""A finished checkpoint, calibrated for int8 on frames of its own task."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch

from spt.model.checkpoint import Checkpoint
from spt.model.config import Config, VlmConfig
from spt.model.fast.calibration import TOLERANCE, Calibration
from spt.model.fast.products import multiplies_bytes
from spt.model.network import Network
from spt.model.precision import best_device
from spt.model.transforms import Transforms
from spt.preference import Preference, Prompt
from spt.progress import tell
from spt_training.corpus import Example

if TYPE_CHECKING:
    from spt.model.fast.levelling import Sample

FITTED, CHECKED = 32, 64  # frames


def obstacle(checkpoint: Checkpoint) -> str | None:
    """Why there is nothing to calibrate here, if that is so."""
    if not isinstance(checkpoint.config.backbone, VlmConfig):
        return "nano is too small to gain by int8, and needs no calibration."
    if not multiplies_bytes():
        return "this CPU has no VNNI, so int8 can't be checked on it. Calibrate on the computer that runs the policy."
    from spt.model.fast.levelling import large_products

    if not large_products(Network(checkpoint.config)):
        return "this backbone is too small to gain by int8, and needs no calibration."
    return None


def after_training(checkpoint: Checkpoint, examples: Sequence[Example]) -> None:
    """A GPU never uses int8, and a model that needs one would keep its CPU busy for long."""
    if best_device().type == "cpu" and not obstacle(checkpoint):
        tell(calibrate(checkpoint, examples, 0, TOLERANCE).verdict)


def calibrate(checkpoint: Checkpoint, examples: Sequence[Example], seed: int, tolerance: float) -> Calibration:
    """The result is kept in the checkpoint's folder. Given two episodes or more, the check has some to itself."""
    from spt.model.fast import calibrating

    rng = np.random.default_rng(seed)
    order = [examples[index] for index in rng.permutation(len(examples))]
    cut = max(len(order) // 3, 1)
    fitted_on = samples(checkpoint, order[:cut], FITTED, rng)
    checked_on = samples(checkpoint, order[cut:] or order, CHECKED, rng)
    calibration = calibrating.calibrate(checkpoint, fitted_on, checked_on, tolerance)
    calibration.save(checkpoint)
    return calibration


def samples(
    checkpoint: Checkpoint, examples: Sequence[Example], count: int, rng: np.random.Generator
) -> list["Sample"]:
    """From each episode in turn, and spread evenly from their beginnings to their ends."""
    from spt.model.fast.levelling import Sample

    config, transforms, drawn = checkpoint.config, Transforms(checkpoint.config), []
    for turn, share in enumerate((rng.permutation(count) + rng.random(count)) / count):
        example = examples[turn % len(examples)]
        episode, frame = example.episode, int(share * len(example.episode))
        images = np.stack([transforms.shrink(episode.image(camera, frame)) for camera in config.cameras])
        prompt = Prompt.of(episode.instruction, example.preference or _any_preference(config, rng), config.axes)
        drawn.append(Sample(torch.from_numpy(images)[None], transforms.features(episode.states[None, frame]), prompt))
    return drawn


def _any_preference(config: Config, rng: np.random.Generator) -> Preference:
    return {
        name: usual if config.axes[name].numeric else str(rng.choice(list(config.axes[name].values)))
        for name, usual in config.preference.items()
    }
