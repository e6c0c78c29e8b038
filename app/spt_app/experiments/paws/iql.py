"""Implicit Q-learning on a learned reward: the critic of the `p-iql` baseline."""

from copy import deepcopy

import torch
from torch import Tensor, nn

from spt_app.experiments.paws.network import perceptron

_WIDTH, _BATCH, _RATE = 64, 128, 2e-3
_DISCOUNT, _EXPECTILE = 0.99, 0.7
_TARGET_STEP = 0.05  # ten times the usual, so that values travel a segment's length in so few updates


def advantages(observations: Tensor, actions: Tensor, rewards: Tensor, updates: int, seed: int) -> Tensor:
    """Q - V for each step of each segment, in standard deviations. A segment has one more observation than steps."""
    torch.manual_seed(seed)
    now, then = observations[:, :-1].flatten(0, 1), observations[:, 1:].flatten(0, 1)
    steps = torch.cat([now, actions.flatten(0, 1)], dim=1)
    earned = (0.1 * (rewards - rewards.mean()) / (rewards.std() + 1e-8)).view(-1, 1)
    critics = nn.ModuleList(perceptron(steps.shape[1], _WIDTH, _WIDTH, 1) for _ in range(2))
    value, targets = perceptron(now.shape[1], _WIDTH, _WIDTH, 1), deepcopy(critics).requires_grad_(False)
    optimizer = torch.optim.Adam([*critics.parameters(), *value.parameters()], _RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, updates)
    follow = torch.optim.swa_utils.get_ema_multi_avg_fn(1 - _TARGET_STEP)
    slow, fast = list(targets.parameters()), list(critics.parameters())

    def gaps(rows: Tensor) -> Tensor:
        taken = steps[rows]
        ahead: Tensor = torch.minimum(*(target(taken) for target in targets)) - value(now[rows])
        return ahead

    for rows in torch.randint(len(steps), (updates, _BATCH)):
        with torch.no_grad():
            goal = earned[rows] + _DISCOUNT * value(then[rows])
        gap, taken = gaps(rows), steps[rows]
        loss = (torch.where(gap > 0, _EXPECTILE, 1 - _EXPECTILE) * gap.square()).mean()
        optimizer.zero_grad()
        sum((nn.functional.mse_loss(critic(taken), goal) for critic in critics), loss).backward()
        optimizer.step()
        schedule.step()
        follow(slow, fast, 0)
    with torch.no_grad():
        gap = gaps(torch.arange(len(steps))).view(rewards.shape)
    return (gap - gap.mean()) / (gap.std() + 1e-8)
