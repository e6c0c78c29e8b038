"""Demonstrations of mixed quality, the segments that are cut from them, and a scripted judge's verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from spt_app.experiments.paws.world import Episode, World, play
from spt_training.paws.segments import Pairs, Segments

LENGTH = 64


@dataclass(frozen=True)
class Compared:
    """All that a method gets: neither rewards nor the expert's actions. Segments 2i and 2i + 1 make pair i."""

    observations: Tensor  # (segments, LENGTH + 1, size)
    actions: Tensor  # (segments, LENGTH, size)
    first_wins: Tensor

    @property
    def pairs(self) -> Pairs:
        return Pairs(torch.arange(len(self.actions)).view(-1, 2), self.first_wins)

    @property
    def segments(self) -> Segments:
        return Segments.of(torch.cat([self.observations[:, :-1], self.actions], dim=-1))


@dataclass(frozen=True)
class Demonstration:
    observations: Tensor
    actions: Tensor
    likelihoods: Tensor  # of each action, under a Gaussian around the expert's; logarithms, up to scale and shift


def demonstrate(world: World, count: int, steps: int, rng: np.random.Generator) -> list[Demonstration]:
    # Rollouts have layouts from 2**31 up, so no method is scored on one that it has seen.
    seeds = rng.integers(2**31, size=count).tolist()
    return [_judged(world, play(world, world.demonstrator(rng), seed, steps, LENGTH)) for seed in seeds]


def _judged(world: World, episode: Episode) -> Demonstration:
    actions = episode.actions.clip(-1, 1)
    errors = actions - [world.expert(observation) for observation in episode.observations[:-1]]
    return Demonstration(*map(torch.from_numpy, (episode.observations, actions, -np.square(errors).sum(-1))))


def compare(demonstrations: Sequence[Demonstration], comparisons: int, rng: np.random.Generator) -> Compared:
    """Pairs of random segments. The judge prefers the one that the expert is likelier to have played."""
    observations, actions, scores = [], [], []
    for _ in range(2 * comparisons):
        shown = demonstrations[int(rng.integers(len(demonstrations)))]
        # Drawn by its middle, or few segments would hold an episode's first and last steps.
        start = np.clip(rng.integers(len(shown.actions)) - LENGTH // 2, 0, len(shown.actions) - LENGTH)
        observations.append(shown.observations[start : start + LENGTH + 1])
        actions.append(shown.actions[start : start + LENGTH])
        scores.append(shown.likelihoods[start : start + LENGTH].sum())
    first, second = torch.stack(scores).view(-1, 2).T
    return Compared(torch.stack(observations), torch.stack(actions), (1 + torch.sign(first - second).float()) / 2)
