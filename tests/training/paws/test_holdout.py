import pytest
import torch

from spt_training.paws.holdout import cross_validate, folds
from spt_training.paws.segments import Pairs


def judged(quality, count, chance, wrong=0.0):
    """A quarter are ties."""
    every = torch.combinations(torch.arange(len(quality)))
    rows = every[torch.randperm(len(every), generator=chance)[:count]]
    wins = ((quality[rows[:, 0]] > quality[rows[:, 1]]) ^ (torch.rand(len(rows), generator=chance) < wrong)).float()
    wins[::4] = 0.5
    return Pairs(rows, wins)


def p_value(episodes, count, seed, *, visible, wrong):
    """Of a linear learner, and a judge who goes by one of its features or by something else."""
    chance = torch.Generator().manual_seed(seed)
    features = torch.randn(episodes, 4, generator=chance)
    pairs = judged(features[:, 0 if visible else 3], count, chance, wrong)
    seen = features[:, :3]
    return cross_validate(pairs, lambda given: seen @ ((given.first_wins - 0.5) @ given.margins(seen)), seed).p_value


@pytest.mark.parametrize(("episodes", "count"), [(2, 2), (6, 15), (12, 40), (100, 100), (400, 50)])
def test_folds_test_each_decided_pair_once_on_segments_that_they_never_train_on(episodes, count):
    chance = torch.Generator().manual_seed(episodes)
    pairs = judged(torch.randn(episodes, generator=chance), count, chance)
    times_tested = torch.zeros(len(pairs))
    for training, testing in folds(pairs, seed=0):
        assert not torch.isin(pairs.rows[training], pairs.rows[testing]).any()
        times_tested += testing
    assert torch.equal(times_tested, pairs.decided.float())


@pytest.mark.parametrize(("episodes", "count", "wrong"), [(100, 100, 0.5), (12, 66, 0.5), (12, 66, 0.0)])
def test_coin_flips_and_unseen_reasons_seldom_pass(episodes, count, wrong):
    assert sum(p_value(episodes, count, seed, visible=False, wrong=wrong) < 0.05 for seed in range(100)) <= 5


@pytest.mark.parametrize(("episodes", "count"), [(100, 100), (30, 100)])
def test_an_honest_judge_who_sometimes_slips_passes(episodes, count):
    assert sum(p_value(episodes, count, seed, visible=True, wrong=0.1) < 0.05 for seed in range(40)) >= 38
