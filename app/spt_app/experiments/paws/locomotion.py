"""Gymnasium's walkers. Their demonstrators are snapshots of one policy as it learned to walk."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import gymnasium
import numpy as np
from safetensors.numpy import load_file, save_file

from spt.files import staged
from spt_app.experiments.paws.network import Actor
from spt_app.experiments.paws.world import Act, Array

TASKS = ("Ant", "HalfCheetah", "Hopper", "Walker2d")
SNAPSHOTS = (1 / 8, 1 / 4, 1 / 2, 1)  # shares of the training

_NOISE = 0.1


class Walker:
    horizon = 1000

    def __init__(self, task: str) -> None:
        # Without contact forces Ant has the 27 observations of its earlier versions, and not 105.
        options = {"include_cfrc_ext_in_observation": False} if task == "Ant" else {}
        self._env = gymnasium.make(f"{task}-v5", **options).unwrapped
        self.task, self.action_size = task, gymnasium.spaces.flatdim(self._env.action_space)

    @cached_property
    def snapshots(self) -> list[Actor]:
        return load(Path(__file__).with_name("experts") / f"{self.task}.safetensors")

    def reset(self, seed: int) -> Array:
        return np.asarray(self._env.reset(seed=seed)[0])

    def step(self, action: Array) -> tuple[Array, float, bool]:
        observation, reward, fallen, _, _ = self._env.step(action)
        return observation, float(reward), fallen

    def expert(self, observation: Array) -> Array:
        return self.snapshots[-1](observation).clip(-1, 1)

    def demonstrator(self, rng: np.random.Generator) -> Act:
        actor = self.snapshots[rng.integers(len(self.snapshots))]
        return lambda observation: actor(observation) + rng.normal(0, _NOISE, self.action_size)


def save(path: Path, snapshots: Sequence[Actor]) -> None:
    tensors = {
        f"{kind}.{depth}": np.array([actor.layers[depth][index] for actor in snapshots], np.float32, order="C")
        for depth in range(len(snapshots[0].layers))
        for index, kind in enumerate(("weight", "bias"))
    }
    with staged(path) as draft:
        save_file(tensors, draft, {"version": "1"})


def load(path: Path) -> list[Actor]:
    tensors = {name: tensor.astype(float) for name, tensor in load_file(path).items()}
    layers = [zip(tensors[f"weight.{at}"], tensors[f"bias.{at}"], strict=True) for at in range(len(tensors) // 2)]
    return [Actor(own, tanh=True) for own in zip(*layers, strict=True)]
