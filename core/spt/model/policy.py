"""A checkpoint that acts. It keeps no state between calls, so one policy can serve many robots."""

from collections.abc import Mapping
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike

from spt.arrays import Floats, Pixels
from spt.control.chunk import Chunk, Observation
from spt.control.poses import has_unit_quaternion
from spt.control.scheduler import Plan, Prior
from spt.data.episode import camera_name
from spt.errors import UserError
from spt.model.checkpoint import Checkpoint
from spt.model.engine import Engine
from spt.model.transforms import Transforms
from spt.preference import Preference, Prompt, format_preference, parse_preference


class Policy:
    def __init__(self, checkpoint: Checkpoint, device: str | None = None) -> None:
        self.config = checkpoint.config
        self.cameras = self.config.cameras
        self.state_dim = len(self.config.state_names)
        self.action_names = self.config.action_names
        self.horizon = self.config.horizon
        self.period_s = 1 / self.config.rate_hz
        self._engine = Engine(checkpoint, device)
        self._transforms = Transforms(self.config)

    @classmethod
    def load(cls, checkpoint: str | Path, device: str | None = None) -> Self:
        """From a folder, or the name of a bundled checkpoint."""
        return cls(Checkpoint.open(checkpoint), device)

    def act(
        self,
        images: Mapping[str, Pixels],
        state: ArrayLike,
        preference: str | Preference | None = None,
        instruction: str | None = None,
    ) -> Floats:
        """The next actions, (horizon, action_dim), in the recording's units. Images are RGB uint8 of any size."""
        if not isinstance(images, Mapping):
            raise UserError(f"give images as a dict with a picture for each of {', '.join(self.cameras)}.")
        try:
            observation = Observation(0.0, images, np.asarray(state, dtype=np.float64))
        except (ValueError, TypeError):
            raise UserError(f"the state must be {self.state_dim} numbers, but is {state!r}.") from None
        return self.plan(observation, self.prompt(preference, instruction)).chunk.targets

    def prompt(self, preference: str | Preference | None = None, instruction: str | None = None) -> Prompt:
        text = format_preference(preference) if isinstance(preference, Mapping) else preference or ""
        if not isinstance(text, str):
            raise UserError(f'give a preference as text, such as "axis=value,axis=value", not as {preference!r}.')
        axes = self.config.axes
        asked = parse_preference(text, axes) or self.config.preference
        return Prompt.of(instruction or self.config.instruction, asked, axes)

    @torch.inference_mode()
    def plan(self, observation: Observation, prompt: Prompt, prior: Prior | None = None) -> Plan:
        """A chunk that keeps what `prior` has settled. Without one, the whole chunk is decoded afresh."""
        state = self._checked_state(observation.state)
        images = torch.from_numpy(np.stack([self._checked_image(observation.images, name) for name in self.cameras]))
        features = self._transforms.features(state)
        if prior is None:
            codes = torch.zeros(self.horizon, len(self.config.code_names))
            known, needed = codes.bool(), self.horizon
        else:
            codes = self._transforms.codes(prior.targets, state)
            known, needed = torch.from_numpy(prior.settled), prior.needed
        codes, known = self._engine.complete(
            images[None], features[None], [prompt], codes[None], known[None], torch.tensor([needed])
        )
        targets = self._transforms.targets(codes[0], state)
        kept = prior.committed if prior and known[0, : prior.committed].all() else 0
        if prior:
            targets[:kept] = prior.targets[:kept]  # exactly, which their codes are not
        targets = self._transforms.smoothed(targets, state, fixed=kept)
        chunk = Chunk(observation.stamp_s, self.period_s, self.action_names, targets)
        return Plan(chunk, known[0].numpy())

    def _checked_state(self, state: Floats) -> Floats:
        if state.shape != (self.state_dim,):
            raise UserError(
                f"the state has shape {state.shape}. "
                f"This checkpoint needs {self.state_dim} values: {', '.join(self.config.state_names)}."
            )
        if not np.isfinite(state).all():
            raise UserError(f"the state must be finite numbers, but is {state.tolist()}.")
        if self.config.handheld and not has_unit_quaternion(state):
            raise UserError(f"qx, qy, qz and qw must be a quaternion of length 1, but are {state[3:7].tolist()}.")
        return state.astype(np.float64)

    def _checked_image(self, images: Mapping[str, Pixels], camera: str) -> Pixels:
        given = {camera_name(key): image for key, image in images.items()}
        if camera not in given:
            raise UserError(
                f'camera "{camera}" is missing. '
                f"This checkpoint needs {', '.join(self.cameras)}, and got {', '.join(given) or 'none'}."
            )
        image = np.asarray(given[camera])
        if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
            raise UserError(
                f'camera "{camera}" gave {image.dtype} of shape {image.shape}. Give RGB uint8, (height, width, 3).'
            )
        return self._transforms.shrink(image)
