"""What a frozen vision tower makes of each frame, worked out once and kept in the cache."""

import hashlib
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from spt.arrays import Ints
from spt.model.checkpoint import digest
from spt.model.precision import autocast
from spt.model.vlm.backbone import Vlm
from spt_training.frame_store import FrameStore
from spt_training.picture_cache import Cache
from spt_training.picture_store import PictureStore

_VERSION = 1  # raise it when `Vlm.see` gives other features for the same weights and pixels
_FRAMES_AT_ONCE = {"cpu": 4, "cuda": 32}  # on a CPU, more spill out of its cache


class FeatureStore:
    def __init__(self, pictures: PictureStore, backbone: Vlm, cache: Cache) -> None:
        self._pictures, self._backbone, self._device = pictures, backbone, backbone.pixel_mean.device
        config, shape = backbone.config, self._see(0, np.arange(1)).shape[1:]
        weights = digest({name: weight.bfloat16() for name, weight in backbone.tower.state_dict().items()})
        recipe = repr((_VERSION, weights, config.tower_size, config.pixel_mean, config.pixel_std, self._device.type))
        keys = [hashlib.sha256((recipe + key).encode()).hexdigest() for key in pictures.keys]
        frame = np.dtype((np.int16, shape))  # the bits of bfloat16, which numpy lacks
        self.size_bytes = frame.itemsize * sum(pictures.lengths)
        self._store = FrameStore(keys, pictures.lengths, frame, cache)

    def fill(self) -> None:
        self._store.fill(self._episode, "Looking at pictures", threads=1)

    def read(self, episodes: Ints, frames: Ints) -> Tensor:
        return torch.from_numpy(self._store.read(episodes, frames)).view(torch.bfloat16)

    def _episode(self, position: int) -> Iterator[bytes]:
        frames, step = np.arange(self._pictures.lengths[position]), _FRAMES_AT_ONCE[self._device.type]
        for first in frames[::step]:
            yield self._see(position, frames[first : first + step]).view(torch.int16).numpy().tobytes()

    @torch.no_grad()
    def _see(self, position: int, frames: Ints) -> Tensor:
        images = torch.from_numpy(self._pictures.read(np.full(len(frames), position), frames))
        with autocast(self._device):
            return self._backbone.see(images.to(self._device)).to("cpu", torch.bfloat16)
