"""The methods under test. Each has one setting to tune, and all but `cpl` are a weighting of the same steps."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import torch
from torch import Tensor

from spt_app.experiments.paws import iql
from spt_app.experiments.paws.data import LENGTH, Compared
from spt_app.experiments.paws.network import Actor
from spt_app.experiments.paws.policy import Learner
from spt_training.paws.advantage import AdvantageRecipe, Architecture, fit_advantage
from spt_training.paws.weights import weigh

CANDIDATES = {
    "cpl": (3e-5, 1e-4, 3e-4, 1e-3),  # the learning rate
    "p-iql": (0.1, 0.3, 1.0, 3.0),  # the temperature, in standard deviations of Q - V
    "paws-mlp": (0.05, 0.1, 0.25, 0.5),  # the effective sample size, as a share of the segments
    "paws-transformer": (0.05, 0.1, 0.25, 0.5),
}
UPDATES = 3000  # of the policy; the other networks' are in proportion

_LARGEST_IQL_WEIGHT = 100
_RECIPES = {"mlp": AdvantageRecipe("mlp"), "transformer": AdvantageRecipe("transformer", width=32, batch_pairs=16)}


@dataclass(frozen=True)
class Variant:
    method: str
    setting: float | None = None
    length: int = LENGTH  # of the runs of steps that share a weight in PAWS's update


CLONING = Variant("bc")


def shared_weights(parts: Tensor, length: int, share: float) -> Tensor:
    """Weights for (segments, steps), from each step's part of the advantage, summed over runs of `length`."""
    weights = weigh(parts.reshape(-1, length).sum(1), share).weights
    return weights.repeat_interleave(length).view(parts.shape).float()


def train(data: Compared, variants: Sequence[Variant], updates: int, seed: int) -> dict[Variant, Actor]:
    learner = Learner(data, seed)

    @cache
    def parts(architecture: Architecture) -> Tensor:
        recipe = replace(_RECIPES[architecture], updates=math.ceil(updates / 15))
        advantage = fit_advantage(data.segments, data.pairs, recipe, seed)
        with torch.no_grad():
            return advantage.per_step(data.segments)

    @cache
    def gaps() -> Tensor:
        # A reward is fitted to comparisons just as an advantage is, so P-IQL has the very network of `paws-mlp`.
        return iql.advantages(learner.seen, data.actions, parts("mlp"), math.ceil(updates / 2), seed)

    def weights(variant: Variant) -> Tensor:
        if variant.setting is None:
            return torch.ones(data.actions.shape[:2])
        if variant.method == "p-iql":
            return (gaps() / variant.setting).exp().clamp(max=_LARGEST_IQL_WEIGHT)
        own = parts("mlp" if variant.method == "paws-mlp" else "transformer")
        return shared_weights(own, variant.length, variant.setting)

    weighted = list(dict.fromkeys(CLONING if variant.method == "cpl" else variant for variant in variants))
    networks = dict(zip(weighted, learner.clone(torch.stack(list(map(weights, weighted))), updates), strict=True))
    for variant in variants:
        if variant.method == "cpl" and variant.setting:
            networks[variant] = learner.contrast(networks[CLONING], variant.setting, math.ceil(updates / 10))
    return {variant: learner.actor(networks[variant]) for variant in variants}
