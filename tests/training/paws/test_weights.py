import math

import pytest
import torch

from spt_training.paws.weights import effective_size, weigh


def advantages(seed, count=200):
    return torch.randn(count, dtype=torch.float64, generator=torch.Generator().manual_seed(seed))


@pytest.mark.parametrize("share", [0.02, 0.1, 0.5, 0.99])
def test_solved_temperature_gives_the_asked_sample_size_at_any_scale(share):
    for power in range(-200, 201, 25):
        values = advantages(power + 200) * 10.0**power
        found = weigh(values, share)
        by_the_formula = torch.softmax(values / found.temperature, 0)
        assert effective_size(by_the_formula) == pytest.approx(200 * share)
        assert torch.allclose(found.weights, by_the_formula * 200)


def test_one_wild_advantage_does_not_spoil_the_sample_size():
    values = advantages(0)
    values[0] = -1e15
    assert weigh(values, 0.1).effective_size == pytest.approx(20)


@pytest.mark.parametrize("shift", [-1e6, 3.0, 1e6])
def test_weights_ignore_a_constant_shift(shift):
    assert torch.allclose(weigh(advantages(0) + shift, 0.1).weights, weigh(advantages(0), 0.1).weights)


def test_a_poor_group_keeps_its_share_of_the_weight():
    groups = (torch.arange(200) < 50) * 7
    found = weigh(advantages(0) - 1000 * groups, 0.2, groups)
    assert found.weights[:50].sum() == pytest.approx(50)
    assert found.effective_size == pytest.approx(40)
    assert torch.allclose(found.weights, weigh(advantages(0), 0.2, groups).weights)


def test_equal_advantages_get_equal_weights():
    found = weigh(torch.full((8,), 3.0), 0.1)
    assert (found.weights.tolist(), found.temperature) == ([1.0] * 8, math.inf)


def test_a_size_out_of_reach_is_reported_as_it_is():
    found = weigh(torch.tensor([1.0, 1.0, 1.0, 0.0]), 0.25)
    assert found.effective_size == pytest.approx(3)


@pytest.mark.parametrize(("values", "share"), [([0, math.nan], 0.5), ([0, 1.0], 0), ([0, 1.0], 1.1)])
def test_nonsense_is_refused(values, share):
    with pytest.raises(ValueError, match=r"finite|share"):
        weigh(torch.tensor(values), share)
