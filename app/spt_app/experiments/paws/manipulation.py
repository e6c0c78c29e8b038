"""Meta-World's tasks. Their demonstrators are its scripts, made to misjudge where the hand is and to react late."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np
from metaworld.env_dict import ALL_V3_ENVIRONMENTS
from metaworld.policies import ENV_POLICY_MAP

from spt_app.experiments.paws.world import Act, Array

# The scripts warn whenever they ask for more than the arm can do, which is at nearly every step.
warnings.filterwarnings("ignore", r"Constant\(s\) may be too high", module="metaworld")


@dataclass(frozen=True)
class _Task:
    solved: Callable[[Any, Array, Array], bool]  # Meta-World's own rule, from its data, the object and the goal
    error_m: float  # of the worst demonstrator; set so that cloning succeeds about half of the time


TASKS = {
    "button-press": _Task(lambda data, at, goal: abs(at[1] - goal[1]) <= 0.02, 0.05),
    "door-open": _Task(lambda data, at, goal: abs(at[0] - goal[0]) <= 0.08, 0.095),
    "peg-insert-side": _Task(
        lambda data, at, goal: math.hypot(*(data.site("pegHead").xpos - goal) * (1, 2, 2)) <= 0.07, 0.02
    ),
    "push-back": _Task(lambda data, at, goal: math.dist(at, goal) <= 0.07, 0.085),
    "sweep-into": _Task(lambda data, at, goal: math.dist(at[:2], goal[:2]) <= 0.05, 0.11),
    "window-close": _Task(lambda data, at, goal: abs(at[0] - goal[0]) <= 0.05, 0.19),
}

_GRADES = (0, 1 / 3, 2 / 3, 1)  # shares of the worst flaws
_BIAS = np.ones(3) / math.sqrt(3)  # errors that had no common direction would cancel in cloning
_SCATTER, _LAG, _NOISE = 0.3, 0.7, 0.2
_STATE = mujoco.mjtState.mjSTATE_INTEGRATION


class Arm:
    """Meta-World's physics and rule of success, without the shaped reward that takes half of its time.

    An observation is the hand, the gripper's opening, the object, the goal, and the way from each place to the next.
    """

    horizon = 250

    def __init__(self, task: str) -> None:
        script: Any = ENV_POLICY_MAP[f"{task}-v3"]
        self._task, self._script = TASKS[task], script()
        self.env: Any = ALL_V3_ENVIRONMENTS[f"{task}-v3"]()
        # A new layout at each reset, from the seed, in place of one of a benchmark's 50.
        self.env._freeze_rand_vec, self.env.seeded_rand_vec = False, True
        self._model, self._data = self.env.model, self.env.data
        self._hand, self._left, self._right = (self._data.body(name).xpos for name in ("hand", "leftclaw", "rightclaw"))
        self._starts: dict[int, tuple[Array, Array, Array]] = {}  # a reset takes as long as 60 steps

    def reset(self, seed: int) -> Array:
        if seed not in self._starts:
            self.env.seed(seed)
            self.env.reset()
            state = np.empty(mujoco.mj_stateSize(self._model, _STATE))
            mujoco.mj_getState(self._model, self._data, state, _STATE)
            self._starts[seed] = state, self._model.body_pos.copy(), self.env._target_pos.copy()
        state, self._model.body_pos, self._goal = self._starts[seed]
        mujoco.mj_setState(self._model, self._data, state, _STATE)
        return self._observe()

    def step(self, action: Array) -> tuple[Array, float, bool]:
        target = self._data.mocap_pos[0]
        target[:] = (target + self.env.action_scale * action[:3]).clip(self.env.mocap_low, self.env.mocap_high)
        self._data.ctrl = action[3], -action[3]
        mujoco.mj_step(self._model, self._data, self.env.frame_skip)
        observation = self._observe()
        solved = bool(self._task.solved(self._data, observation[4:7], self._goal))
        return observation, float(solved), solved

    def _observe(self) -> Array:
        mujoco.mj_kinematics(self._model, self._data)
        at, opening = self.env._get_pos_objects(), min(math.dist(self._left, self._right) / 0.1, 1)
        return np.concatenate([self._hand, [opening], at, self._goal, at - self._hand, self._goal - at])

    def expert(self, observation: Array, hand_error_m: Array | float = 0) -> Array:
        whole = np.zeros(39)
        whole[:7], whole[-3:] = observation[:7], observation[7:10]
        whole[:3] += hand_error_m
        return np.asarray(self._script.get_action(whole).clip(-1, 1))

    def demonstrator(self, rng: np.random.Generator) -> Act:
        grade = rng.choice(_GRADES)
        error_m, intent = grade * self._task.error_m * rng.normal(_BIAS, _SCATTER), np.zeros(4)

        def act(observation: Array) -> Array:
            intent[:] += (1 - grade * _LAG) * (self.expert(observation, error_m) - intent)
            return rng.normal(intent, _NOISE)

        return act
