"""Weights exp(A / λ) for a maximum-likelihood update, with λ solved from a target effective sample size."""

import math
from dataclasses import dataclass

import torch
from scipy.optimize import brentq
from torch import Tensor

_LOG_REACH = 60.0  # how far λ is sought on either side of the advantages' range


@dataclass(frozen=True)
class Weighting:
    weights: Tensor  # one a segment; their mean is 1 in every group
    temperature: float  # λ; infinite where the weights are equal
    effective_size: float  # more than was asked for, where too many segments share the best advantage


def effective_size(weights: Tensor) -> float:
    """How many equally weighted samples would be worth as much."""
    return float(weights.sum() ** 2 / weights.square().sum())


def weigh(advantages: Tensor, share: float, groups: Tensor | None = None) -> Weighting:
    """Weights whose effective sample size is `share` of the segments.

    `groups` numbers each segment's group. A group keeps its total weight, however poor it is beside the others.
    """
    if not 0 < share <= 1:
        raise ValueError(f"the effective share must be above 0 and at most 1, not {share}")
    if not advantages.isfinite().all():
        raise ValueError("an advantage is not a finite number")
    values = advantages.detach().double()
    numbers = torch.zeros(len(values)) if groups is None else groups
    _, member, sizes = numbers.unique(return_inverse=True, return_counts=True)
    best = values.new_zeros(len(sizes)).scatter_reduce(0, member, values, "amax", include_self=False)
    behind = best[member] - values
    span = float(behind.max())
    if span == 0 or share == 1:
        return Weighting(torch.ones_like(values), math.inf, float(len(values)))

    def weights_at(log_temperature: float) -> Tensor:
        raw = torch.exp(-behind / span / math.exp(log_temperature))
        weights: Tensor = raw * (sizes / torch.bincount(member, raw))[member]
        return weights

    def surplus(log_temperature: float) -> float:
        return effective_size(weights_at(log_temperature)) - share * len(values)

    root = -_LOG_REACH if surplus(-_LOG_REACH) >= 0 else brentq(surplus, -_LOG_REACH, _LOG_REACH)
    weights = weights_at(root)
    return Weighting(weights, span * math.exp(root), effective_size(weights))
