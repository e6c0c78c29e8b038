"""Requests to plans, in this process. Each step, the kinematics and the smoothing too, is done once for a batch."""

import threading
from collections.abc import Sequence

import numpy as np
import torch

from spt.control.chunk import Chunk
from spt.control.scheduler import Plan
from spt.model.checkpoint import Checkpoint
from spt.model.engine import Engine, Mode
from spt.model.request import Request
from spt.model.transforms import Transforms


class Local:
    def __init__(self, checkpoint: Checkpoint, device: str | None, mode: Mode | None = None) -> None:
        self._config, self._transforms = checkpoint.config, Transforms(checkpoint.config)
        self.engine = Engine(checkpoint, device, mode)
        self._turn = threading.Lock()  # an engine may keep its buffers from one call to the next

    @torch.inference_mode()
    def plans(self, requests: Sequence[Request]) -> list[Plan]:
        config, transforms = self._config, self._transforms
        states = np.stack([request.state for request in requests])
        priors = {row: request.prior for row, request in enumerate(requests) if request.prior}
        shape = len(requests), config.horizon, len(config.code_names)
        codes, known = torch.zeros(shape), np.zeros(shape, bool)
        if rows := list(priors):
            codes[rows] = transforms.codes(np.stack([prior.targets for prior in priors.values()]), states[rows])
            known[rows] = [prior.settled for prior in priors.values()]
        needed = torch.tensor([request.prior.needed if request.prior else config.horizon for request in requests])
        images = torch.from_numpy(np.stack([request.images for request in requests]))
        features, prompts = transforms.features(states), [request.prompt for request in requests]
        with self._turn:
            codes, settled = self.engine.complete(images, features, prompts, codes, torch.from_numpy(known), needed)
            targets, known = transforms.targets(codes, states), settled.numpy().copy()
        kept = np.zeros(len(requests), np.int64)
        for row, prior in priors.items():
            if known[row, : prior.committed].all():
                kept[row] = prior.committed
                targets[row, : prior.committed] = prior.targets[: prior.committed]  # exactly, which codes are not
        targets = transforms.smoothed(targets, states, fixed=kept)
        return [
            Plan(Chunk(request.stamp_s, 1 / config.rate_hz, config.action_names, targets[row]), known[row])
            for row, request in enumerate(requests)
        ]
