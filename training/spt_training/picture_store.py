"""Any frame's pictures at the network's size: each episode is decoded once, into the cache."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

import av
import cv2
import numpy as np
import torch

from spt.data.episode import Episode
from spt.model.config import Config
from spt.model.transforms import Transforms
from spt_training.frame_store import FrameStore
from spt_training.picture_cache import Cache

_VERSION = 1  # raise it when a reader or `Transforms.shrink` gives other pixels for the same files


class PictureStore(FrameStore):
    """A frame is raw pixels: (cameras, size, size, 3)."""

    def __init__(self, episodes: Sequence[Episode], config: Config, cache: Cache) -> None:
        self._cameras, self._shrink = config.cameras, Transforms(config).shrink
        self._shape = (len(config.cameras), config.image_size, config.image_size, 3)
        keys, lengths = list(map(self._key, episodes)), list(map(len, episodes))
        super().__init__(keys, lengths, np.dtype((np.uint8, self._shape)), cache)
        self.fill(lambda position: self._decode(episodes[position]), "Reading pictures", torch.get_num_threads())

    def _key(self, episode: Episode) -> str:
        clips = {str(column): episode.clips[camera] for column, camera in enumerate(self._cameras)}  # by any name
        # A fingerprint samples a file and trusts its date, which `cp -p` sets back. Nothing sets back this time.
        changes = [(file.resolve(), file.stat().st_ctime_ns) for clip in clips.values() for file in clip.files]
        recipe = (_VERSION, av.__version__, cv2.__version__, self._shape)
        return hashlib.sha256(repr((recipe, replace(episode, clips=clips).fingerprint(), changes)).encode()).hexdigest()

    def _decode(self, episode: Episode) -> Iterator[bytes]:
        for _, *pictures in zip(range(len(episode)), *map(episode.images, self._cameras), strict=True):
            yield b"".join(self._shrink(picture).tobytes() for picture in pictures)
