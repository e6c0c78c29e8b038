import numpy as np
import pytest
import torch

from spt_app.experiments.paws import iql
from spt_app.experiments.paws.data import LENGTH, compare, demonstrate
from spt_app.experiments.paws.methods import CLONING, Variant, shared_weights, train
from spt_training.paws.weights import effective_size


class Level:
    """The expert does nothing. Each demonstrator leans on the lever, by anything up to 1."""

    horizon = LENGTH

    def reset(self, seed):
        self.rng = np.random.default_rng(seed)
        return self.rng.normal(size=2)

    def step(self, action):
        return self.rng.normal(size=2), 0.0, False

    def expert(self, observation):
        return np.zeros(1)

    def demonstrator(self, rng):
        lean = rng.uniform(size=1)
        return lambda _: lean


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    return compare(demonstrate(Level(), 60, LENGTH, rng), 40, rng)


def test_the_judge_prefers_what_is_nearer_the_expert_and_ties_equals(data):
    first, second = data.actions[:, 0, 0].view(-1, 2).T
    assert data.first_wins.tolist() == [0.5 if a == b else float(a < b) for a, b in zip(first, second, strict=True)]


def test_every_method_improves_on_cloning_where_the_flaw_is_plain(data):
    methods = [Variant("cpl", 1e-2), Variant("p-iql", 0.3), Variant("paws-mlp", 0.1), Variant("paws-transformer", 0.1)]
    actors = train(data, [CLONING, *methods], updates=300, seed=0)
    leans = {variant: actor(data.observations[0].numpy()).mean() for variant, actor in actors.items()}
    assert leans[CLONING] == pytest.approx(float(data.actions.mean()), abs=0.05)
    assert all(abs(leans[variant]) < 0.7 * leans[CLONING] for variant in methods), leans


def test_a_policy_does_not_depend_on_those_trained_beside_it(data):
    alone, beside = (train(data, [*others, CLONING], 20, seed=0)[CLONING] for others in ([], [Variant("p-iql", 1.0)]))
    seen = data.observations[0].numpy()
    assert alone(seen) == pytest.approx(beside(seen), abs=1e-4)


@pytest.mark.parametrize("length", [1, 4, LENGTH])
def test_steps_share_a_weight_in_runs_and_the_sample_size_is_the_same_share(length):
    parts = torch.randn(50, LENGTH, generator=torch.Generator().manual_seed(0))
    runs = shared_weights(parts, length, 0.2).view(-1, length)
    assert (runs == runs[:, :1]).all()
    assert runs[:, 0].argmax() == parts.view(-1, length).sum(1).argmax()
    assert effective_size(runs) == pytest.approx(0.2 * parts.numel(), rel=1e-3)


def test_the_critic_credits_an_action_whose_reward_comes_a_step_later():
    actions = torch.rand(20, LENGTH, 1, generator=torch.Generator().manual_seed(0)) * 2 - 1
    observations = torch.cat([torch.zeros(20, 1, 1), actions], dim=1)
    gaps = iql.advantages(observations, actions, observations[:, :-1, 0], updates=300, seed=0)
    assert np.corrcoef(gaps.flatten(), actions.flatten())[0, 1] > 0.9
