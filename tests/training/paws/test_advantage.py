import pytest
import torch

from spt_training.paws.advantage import AdvantageRecipe, fit_advantage
from spt_training.paws.segments import Pairs, Segments

ARCHITECTURES = pytest.mark.parametrize("architecture", ["mlp", "transformer"])


def compared(count=120):
    """Segments of 5 to 14 steps, which are better the higher their first feature lies."""
    chance = torch.Generator().manual_seed(0)
    quality = torch.randn(count, generator=chance)
    steps = [torch.randn(5 + row % 10, 3, generator=chance) * 0.3 for row in range(count)]
    rows = torch.randperm(count, generator=chance).view(-1, 2)
    segments = Segments.of([part + torch.tensor([level, 0, 0]) for part, level in zip(steps, quality, strict=True)])
    return segments, Pairs(rows, (quality[rows[:, 0]] > quality[rows[:, 1]]).float())


@ARCHITECTURES
def test_advantage_ranks_segments_that_it_never_saw(architecture):
    segments, pairs = compared()
    advantage = fit_advantage(segments, pairs[:35], AdvantageRecipe(architecture, width=16, updates=40), seed=0)
    assert pairs[35:].accuracy(pairs[35:].margins(advantage.score(segments))) > 0.8


@ARCHITECTURES
def test_padding_changes_no_advantage(architecture):
    segments, pairs = compared(20)
    advantage = fit_advantage(segments, pairs, AdvantageRecipe(architecture, width=16, updates=2), seed=0)
    alone = torch.cat([advantage.score(segments[row : row + 1]) for row in range(20)])
    assert torch.allclose(advantage.score(segments), alone, atol=1e-5)


def test_a_tie_is_half_a_win():
    segments = Segments.of(torch.eye(2)[:, None])
    pairs = Pairs(torch.tensor([[0, 1], [0, 1]]), torch.tensor([1.0, 0.5]))
    advantage = fit_advantage(segments, pairs, AdvantageRecipe(width=16, updates=150, rate=0.01), seed=0)
    assert pairs.margins(advantage.score(segments)).sigmoid()[0] == pytest.approx(0.75, abs=0.01)


def test_accuracy_leaves_ties_out():
    pairs = Pairs(torch.zeros(4, 2, dtype=torch.long), torch.tensor([1, 0, 0.5, 1]))
    assert pairs.accuracy(torch.tensor([2.0, 1.0, 5.0, 0.0])) == 0.5
