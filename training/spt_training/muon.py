"""Muon: momentum with every singular value set to about one. In a short run it halves the policy's error."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from spt_training.sharding import part_like, whole

_MOMENTUM = 0.95
# Each is the odd quintic nearest to 1 on what the one before leaves, as in Amsel et al.'s Polar Express. Together they
# take every singular value from 0.005 to 1 to between 0.5 and 1.5, in three steps where the usual quintic takes five.
_QUINTICS = ((8.14, -23.0368, 16.3967), (3.8518, -2.764, 0.5084), (3.1586, -2.2837, 0.4577))


class Muon(torch.optim.Optimizer):
    """Unlike PyTorch's own, this takes convolutions, and float32 for CPUs on which bfloat16 crawls."""

    def __init__(self, weights: Iterable[Tensor] | Iterable[dict[str, Any]], dtype: torch.dtype) -> None:
        super().__init__(weights, {"lr": 0.0, "weight_decay": 0.05})
        self._dtype = dtype

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            self._step(group)

    def _step(self, group: dict[str, Any]) -> None:
        by_shape = defaultdict(list)
        for weight in group["params"]:
            if weight.grad is not None:
                by_shape[weight.shape].append(weight)
        for weights in by_shape.values():
            directions = torch.stack([self._direction(weight) for weight in weights])
            # This scale makes a learning rate mean what it does for Adam.
            rate = 0.18 * group["lr"] * max(directions.shape[1:]) ** 0.5
            for weight, update in zip(weights, _orthogonalise(directions), strict=True):
                own = part_like(weight, update.reshape(weight.shape))
                weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(own, alpha=rate)

    def _direction(self, weight: Tensor) -> Tensor:
        assert weight.grad is not None
        state = self.state[weight]
        if not state:
            state["momentum"] = torch.zeros_like(weight)
        direction = weight.grad.lerp(state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM)
        return whole(direction.to(self._dtype)).flatten(1)  # a shard has other singular values than its matrix


def _orthogonalise(matrices: Tensor) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalise(matrices.mT.contiguous()).mT
    gram = matrices @ matrices.mT
    bound = gram.float().square().sum(dim=(1, 2), keepdim=True).sqrt() + 1e-18  # of the largest singular value's square
    x, gram = matrices * bound.rsqrt().to(gram.dtype), gram * bound.reciprocal().to(gram.dtype)
    for step, (a, b, c) in enumerate(_QUINTICS):
        gram = x @ x.mT if step else gram
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
