"""`spt calibrate`."""

from typing import Annotated

import typer

from spt_app.commands.common import CheckpointName, DatasetPath, Json, LabelsFile, Seed, show
from spt_app.commands.learning import Cameras, camera_pairs


def calibrate(
    checkpoint: CheckpointName,
    dataset: DatasetPath,
    labels: LabelsFile = None,
    tolerance: Annotated[
        float, typer.Option(min=0, max=0.05, help="The share of their range that 99 in 100 actions must stay within.")
    ] = 0.01,
    camera: Cameras = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Let a pretrained backbone run in int8 on a CPU, as far as that keeps its actions.

    Give it recordings of its own task. The result is int8.safetensors, in the checkpoint's folder.
    """
    from spt.data.dataset import open_dataset
    from spt.data.labels import labels_of
    from spt.errors import UserError
    from spt.model.checkpoint import Checkpoint
    from spt_training import calibrating
    from spt_training.examples import join
    from spt_training.matching import conform

    opened = Checkpoint.open(checkpoint)
    if reason := calibrating.obstacle(opened):
        raise UserError(reason)
    data = conform(open_dataset(dataset), opened.config, camera_pairs(camera))
    done = calibrating.calibrate(opened, join(data, labels_of(data, opened.config.axes, labels)), seed, tolerance)
    show(as_json, {"int8_share": done.share, "drift": done.drift.model_dump()}, done.verdict)
