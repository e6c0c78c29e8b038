"""What the two benchmarks have in common: a world to step, and episodes played in it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]
Act = Callable[[Array], Array]


class World(Protocol):
    horizon: int

    def reset(self, seed: int) -> Array: ...

    def step(self, action: Array) -> tuple[Array, float, bool]:
        """The observation, the reward, and whether the episode is over before its horizon."""

    def expert(self, observation: Array) -> Array:
        """What the best demonstrator would do."""

    def demonstrator(self, rng: np.random.Generator) -> Act:
        """One of mixed quality, for one episode."""


@dataclass(frozen=True)
class Episode:
    observations: Array  # one more than there are actions
    actions: Array  # as asked for; the world clips them to [-1, 1]
    rewards: Array
    ended: bool  # by the world, and not by the clock


def play(world: World, act: Act, seed: int, steps: int | None = None, at_least: int = 0) -> Episode:
    """Play to the end, or for `steps`. An end within the first `at_least` steps is played through."""
    observations, actions, rewards, ended = [world.reset(seed)], [], [], False
    for step in range(steps or world.horizon):
        actions.append(act(observations[-1]))
        observation, reward, ended = world.step(actions[-1].clip(-1, 1))
        observations.append(observation)
        rewards.append(reward)
        if ended and step + 1 >= at_least:
            break
    return Episode(np.array(observations, np.float32), np.array(actions, np.float32), np.array(rewards), ended)
