"""What the two generations of RoboTwin's evaluator call a model.

Neither remembers an earlier chunk: the world waits for each, and the evaluator's workers may share one server.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spt.arrays import Floats, Pixels
from spt.errors import UserError
from spt.model.policy import Policy
from spt.robotwin.embodiment import CAMERAS, SIDES, TASK_CAMERAS, require_two_arms

_PLAYED_S = 0.4  # of each chunk, before the evaluator is asked to look again


class _Model:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        if not settings.get("checkpoint"):
            raise UserError("no checkpoint is given. Set `checkpoint` after --overrides.")
        if settings.get("action_type") not in (None, "joint", "qpos"):
            raise UserError(f"action_type is {settings['action_type']}, but SPT gives joints. Set it to joint.")
        self._policy = Policy.load(str(settings["checkpoint"]), str(settings.get("device") or "") or None)
        require_two_arms(self._policy.config)
        self._preference = settings.get("preference")
        self._policy.prompt(self._preference)  # an unknown one fails now, not in every episode

    def _act(self, images: Mapping[str, Pixels], joints: ArrayLike, instruction: str | None) -> Floats:
        actions = self._policy.act(images, joints, self._preference, instruction)
        if not self._policy.config.proprioception:  # played whole, as StarVLA's own evaluation does
            return actions
        return actions[: math.ceil(_PLAYED_S / self._policy.period_s - 1e-6)]


class LegacyModel(_Model):
    def get_action(self, observation: Mapping[str, Any]) -> Floats:
        """For what a task's `get_obs` gives, with the `instruction` added."""
        views = observation["observation"]
        images = {ours: views[name]["rgb"] for ours, name in zip(CAMERAS, TASK_CAMERAS, strict=True) if name in views}
        return self._act(images, observation["joint_action"]["vector"], observation["instruction"])

    def reset_model(self) -> None:
        """There is nothing to forget."""

    def call(self, func_name: str, obs: Mapping[str, Any]) -> Any:
        """As RoboTwin's `ModelClient` has it, so that one `eval` works with and without a server."""
        return getattr(self, func_name)(obs)


class Model(_Model):
    """For XPolicyLab's `setup_policy_server.py`."""

    _observation: Mapping[str, Any] | None = None

    def update_obs(self, obs: Mapping[str, Any]) -> None:
        self._observation = obs

    def get_action(self) -> Floats:
        if self._observation is None:
            raise UserError("there is no observation to act on. Call update_obs first.")
        views, state = self._observation["vision"], self._observation["state"]
        images = {name: views[f"cam_{name}"]["color"] for name in CAMERAS if f"cam_{name}" in views}
        joints = np.concatenate([state[f"{side}_{part}_joint_state"] for side in SIDES for part in ("arm", "ee")])
        return self._act(images, joints, self._observation.get("instruction"))

    def reset(self) -> None:
        self._observation = None
