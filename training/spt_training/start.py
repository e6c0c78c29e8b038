"""What Stage A starts from: nothing, or a pretrained model."""

from collections.abc import Callable
from dataclasses import dataclass

from spt.data.episode import Dataset
from spt.errors import validating
from spt.model.config import Config
from spt.model.network import Weights
from spt_training.recipes import Recipe

_QUERIES = 4
_MOST_PX = 256


@dataclass(frozen=True)
class Start:
    config: Config
    weights: Callable[[], Weights] = dict  # fetched only if there is training to do


def start_of(config: Config, recipe: Recipe, dataset: Dataset) -> Start:
    """`config` is fitted to the data, and gets its backbone here."""
    if recipe.backbone == "nano":
        return Start(_with(config, image_size=recipe.image_size or config.image_size))
    from spt.model.vlm.hub import Pretrained

    pretrained = Pretrained.open(recipe.backbone)
    recorded_px = max(max(dataset.episodes[0].image(camera, 0).shape[:2]) for camera in config.cameras)
    backbone = pretrained.describe(recipe.image_size or min(recorded_px, _MOST_PX), _QUERIES, recipe.tuning)
    # Every frame of a clip costs as much as an action's whole view, so the recognizer sees one camera.
    config = _with(config, backbone=backbone, image_size=backbone.tower_size, clip_cameras=1)
    return Start(config, lambda: {f"recognizer.backbone.{x}": y for x, y in pretrained.weights(backbone).items()})


def _with(config: Config, **changes: object) -> Config:
    with validating("the model"):
        return Config.model_validate(dict(config) | changes)
