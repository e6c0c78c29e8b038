"""The one policy network of all methods, and the two ways in which they train it.

It gives the mean of a Gaussian of fixed width, so a log-likelihood is a negated squared error.
"""

from copy import deepcopy

import torch
from torch import Tensor, nn
from torch.nn import functional

from spt_app.experiments.paws.data import Compared
from spt_app.experiments.paws.network import Actor, perceptron

_HIDDEN = (64, 64, 64)
_BATCH, _RATE = 128, 5e-3
_CPL_PAIRS, _CPL_ALPHA, _CPL_BIAS = 16, 0.1, 0.5


class Learner:
    def __init__(self, data: Compared, seed: int) -> None:
        self._data, self._seed = data, seed
        self._mean, self._scale = data.observations.mean((0, 1)), data.observations.std((0, 1)) + 1e-2
        self.seen = (data.observations - self._mean) / self._scale

    def clone(self, weights: Tensor, updates: int) -> list[nn.Sequential]:
        """Weighted maximum likelihood, for each of several (segments, steps) weightings, from the same start.

        Steps are drawn by their weights, so that no part of a batch is spent on those that count for nothing.
        The networks are trained side by side, since at this size an operation costs more to start than to do.
        """
        torch.manual_seed(self._seed)
        seen, actions = self.seen[:, :-1].flatten(0, 1), self._data.actions.flatten(0, 1)
        start = perceptron(seen.shape[1], *_HIDDEN, actions.shape[1])
        stacked = [torch.stack([part.detach()] * len(weights)).requires_grad_() for part in start.parameters()]
        # The same draws serve every weighting, so that no network depends on which others are trained with it.
        bounds, draws = weights.flatten(1).double().cumsum(1), torch.rand(updates * _BATCH, dtype=torch.float64)
        batches = torch.searchsorted(bounds, draws * bounds[:, -1:]).split(_BATCH, dim=1)
        optimizer = torch.optim.Adam(stacked, _RATE, fused=True)
        schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, updates)
        for rows in batches:
            values = functional.embedding(rows, seen)
            for depth, (weight, bias) in enumerate(zip(stacked[::2], stacked[1::2], strict=True)):
                values = torch.baddbmm(bias[:, None], values.relu_() if depth else values, weight.mT)
            optimizer.zero_grad()
            functional.mse_loss(values, functional.embedding(rows, actions), reduction="sum").backward()
            optimizer.step()
            schedule.step()
        networks = [deepcopy(start) for _ in weights]
        for index, network in enumerate(networks):
            network.load_state_dict({name: part[index] for name, part in zip(start.state_dict(), stacked, strict=True)})
        return networks

    def contrast(self, cloned: nn.Sequential, rate: float, updates: int) -> nn.Sequential:
        """Contrastive preference learning: the policy's own log-likelihood stands for the advantage."""
        torch.manual_seed(self._seed)
        network, pairs = deepcopy(cloned), self._data.pairs
        optimizer = torch.optim.Adam(network.parameters(), rate, fused=True)
        schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, updates)
        for _ in range(updates):
            batch = pairs[torch.randperm(len(pairs))[:_CPL_PAIRS]]
            errors = network(self.seen[batch.rows, :-1]) - self._data.actions[batch.rows]
            advantages = -_CPL_ALPHA * errors.square().sum((2, 3))
            wins = torch.stack([batch.first_wins, 1 - batch.first_wins], dim=1)
            optimizer.zero_grad()
            (-wins * functional.logsigmoid(advantages - _CPL_BIAS * advantages.flip(1))).mean().backward()
            optimizer.step()
            schedule.step()
        return network

    def actor(self, network: nn.Sequential) -> Actor:
        return Actor.of(network, self._mean.numpy(), self._scale.numpy())
