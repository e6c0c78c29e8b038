"""Quantise as much of a checkpoint as leaves its actions as they are."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from spt.model.checkpoint import Checkpoint
from spt.model.engine import Engine
from spt.model.fast.calibration import Calibration, Drift
from spt.model.fast.levelling import Candidate, Sample, candidates
from spt.model.fast.products import Levelling
from spt.model.precision import quick_dtype
from spt.model.transforms import Transforms
from spt.progress import track

_PROBES = 8
_MARGIN = 0.5  # the policy has been trained on these frames. On new ones, where it is less sure, it drifts twice as far
_SPARED = (0.0, 0.07, 0.15, 0.3, 0.5, 0.8)  # shares of the work, tried in turn


def calibrate(
    checkpoint: Checkpoint, fitted_on: Sequence[Sample], checked_on: Sequence[Sample], tolerance: float
) -> Calibration:
    """It has no levellings if nothing could be quantised. Its drift is then that of the last attempt."""
    units = Transforms(checkpoint.config).code_units
    found = candidates(checkpoint.network(quick_dtype(torch.device("cpu"))), fitted_on, _PROBES, units)
    exact = codes_of(Engine(checkpoint, "cpu", "float32"), checked_on, "Acting in float32")
    for share in _SPARED:
        levellings, quantised = sparing(found, share)
        codes = codes_of(Engine(checkpoint, "cpu", "fast", levellings), checked_on, "Checking int8")
        if (drift := Drift.between(codes, exact, units)).p99 <= _MARGIN * tolerance:
            return Calibration(levellings, quantised, drift)
    return Calibration({}, 0.0, drift)


def sparing(found: Mapping[str, Candidate], share: float) -> tuple[dict[str, Levelling], float]:
    """Leave out those that do most harm for their work, up to that share of it. Also gives the share that is left."""
    total = sum(each.work for each in found.values())
    levellings, spared = {}, 0
    for name, each in sorted(found.items(), key=lambda item: -item[1].harm / item[1].work):
        if spared + each.work <= share * total:
            spared += each.work
        else:
            levellings[name] = each.levelling
    return levellings, 1 - spared / total


def codes_of(engine: Engine, samples: Sequence[Sample], title: str) -> Tensor:
    """Whole chunks, with no prefix to hold them in place."""
    chunks = (
        engine.complete(each.images, each.features, [each.prompt], *engine.afresh())[0]
        for each in track(samples, title, len(samples))
    )
    return torch.cat(list(chunks))
