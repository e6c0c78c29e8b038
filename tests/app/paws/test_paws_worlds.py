import numpy as np
import pytest

pytest.importorskip("metaworld")

from spt_app.experiments.paws import locomotion, manipulation, ppo
from spt_app.experiments.paws.world import Episode, play

pytestmark = pytest.mark.filterwarnings("ignore:Constant")  # the scripts ask for more than the arm can do


@pytest.mark.parametrize("task", manipulation.TASKS)
def test_the_quick_arm_moves_and_succeeds_as_meta_world_does(task):
    arm = manipulation.Arm(task)
    quick = play(arm, arm.expert, seed=3)
    assert quick.ended

    arm.env._set_task_called = True
    arm.env.seed(3)
    arm.env.reset()
    steps = [arm.env.step(action) for action in quick.actions]
    assert np.array([step[0][:7] for step in steps]) == pytest.approx(quick.observations[1:, :7], abs=1e-4)
    assert [step[4]["success"] for step in steps] == list(quick.rewards)


def test_a_layout_is_the_same_whatever_was_played_in_between():
    arm = manipulation.Arm("door-open")
    first, other, again = (play(arm, arm.expert, seed).observations for seed in (1, 2, 1))
    assert np.array_equal(first, again)
    assert not np.allclose(first[0], other[0], atol=1e-3)


def test_an_early_end_is_played_through_for_a_whole_segment():
    hopper = locomotion.Walker("Hopper")
    fall = lambda _: -np.ones(3)  # noqa: E731
    assert len(play(hopper, fall, 0).actions) < 64
    assert len(play(hopper, fall, 0, at_least=64).actions) == 64


@pytest.mark.parametrize("task", locomotion.TASKS)
def test_the_bundled_expert_walks_further_than_its_first_snapshot(task):
    walker = locomotion.Walker(task)
    first, expert = (play(walker, act, 0, steps=400).rewards.sum() for act in (walker.snapshots[0], walker.expert))
    assert expert > max(800, 1.2 * first)


def test_no_value_follows_a_fall_but_one_follows_the_clock():
    def last_advantage(ended):
        return ppo.advantages(Episode(np.zeros((3, 1)), np.zeros((2, 1)), np.zeros(2), ended), np.ones(3))[-1]

    assert last_advantage(ended=True) == pytest.approx(-1)
    assert last_advantage(ended=False) == pytest.approx(-0.01)
