"""From observations and actions to tensors and back: the same code for training, evaluation and the robot."""

import numpy as np
import torch
from torch import Tensor

from spt.arrays import Floats, Ints, Pixels
from spt.model.config import Config
from spt.model.request import shrink
from spt.model.smoothing import smooth

FAR_OUT = 6.0  # a feature that hardly varied in training must not swamp the rest when it does


class Transforms:
    def __init__(self, config: Config) -> None:
        self._size = config.image_size
        self._config, self._space = config, config.make_space()
        scales = config.normalisation
        self._mean, self._scale = np.array(scales.state_mean), np.array(scales.state_scale)
        self._center, self._reach = np.array(scales.action_center), np.array(scales.action_reach)
        self._cuts = np.array([config.cuts.get(name, np.nan) for name in config.action_names])

    def shrink(self, image: Pixels) -> Pixels:
        return shrink(image, self._size)

    def features(self, state: Floats) -> Tensor:
        return self._normalised(self._space.features(state))

    def path(self, states: Floats) -> Tensor:
        """The recognizer's features of one whole episode."""
        return self._normalised(self._space.path(states))

    def _normalised(self, features: Floats) -> Tensor:
        normalised = (features - self._mean) / self._scale
        return torch.from_numpy(normalised.clip(-FAR_OUT, FAR_OUT)).float()

    def codes(self, targets: Floats, state: Floats) -> Tensor:
        codes = self._space.encode(self._cut(targets), state)
        return torch.from_numpy(((codes - self._center) / self._reach).clip(-1, 1)).float()

    def targets(self, codes: Tensor, state: Floats) -> Floats:
        return self._cut(self._space.decode(codes.double().cpu().numpy() * self._reach + self._center, state))

    def _cut(self, targets: Floats) -> Floats:
        return np.where(np.isnan(self._cuts), targets, targets > self._cuts) if self._config.cuts else targets

    def smoothed(self, targets: Floats, state: Floats, fixed: int | Ints) -> Floats:
        config = self._config
        if config.bandwidth_hz is None:
            return targets
        cycles_per_row = config.bandwidth_hz * (1 / config.rate_hz)
        if not config.handheld:
            return smooth(targets, config.action_names, cycles_per_row, fixed)
        # A quaternion may change its sign from one row to the next.
        codes = self._space.encode(targets, state)
        return self._space.decode(smooth(codes, config.code_names, cycles_per_row, fixed), state)

    @property
    def code_units(self) -> Tensor:
        """(horizon, codes): one unit of each code, as a share of the furthest that its dimension goes."""
        return torch.from_numpy(self._reach / self._reach.max(axis=0)).float()
