from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from spt.control.chunk import Chunk
from spt.control.kinematics import ARM_NAMES, HOME_RAD, tool_pose
from spt.yaml_file import read_yaml
from spt_sim import calibrate, experts, measures
from spt_sim.carry.hold import Hold, Moment
from spt_sim.carry.passing import gap_m
from spt_sim.task import SUITES, built_in_tasks, load_task, suite
from spt_sim.trial import Trial
from spt_sim.world import World

PUSH = load_task("push_bowl")


def play(task, layout, chunk):
    trial = Trial(task, layout)
    trial.submit(chunk)
    while trial.outcome is None:
        trial.advance_to(trial.now_s + 0.1)
    return trial.outcome


def perform(task, preference, seed=0):
    rng = np.random.default_rng(seed)
    layout = task.draw_layout(rng)
    return play(task, layout, experts.plan(task, layout, preference, rng))


@cache
def shown(name):
    """A suite's tasks take turns at its commands. Any other task does them all."""
    task = load_task(name)
    turns = {each.name: turn for tasks in map(members, SUITES) for turn, each in enumerate(tasks)}
    seeded = list(enumerate(task.commands()))
    if name in turns:
        seeded = [seeded[turns[name] % len(seeded)]]
    return [(command, perform(task, command, seed)) for seed, command in seeded]


@cache
def members(name):
    return [*suite(name).sources, suite(name).target]


@pytest.mark.parametrize("task", built_in_tasks(), ids=lambda task: task.name)
def test_expert_succeeds_in_the_style_asked_for(task):
    for preference, outcome in shown(task.name):
        assert outcome.failure is None
        assert outcome.follows(preference)
        if not task.ranges():
            assert [command for command in task.commands() if outcome.follows(command)] == [preference]


@pytest.mark.parametrize("name", [name for name in SUITES if name != "strike"])
def test_suite_has_eight_different_sources_and_a_target_with_a_new_object_and_goal(name):
    sources, target = suite(name).sources, suite(name).target
    assert len({task.instruction for task in sources}) == 8
    assert {task.axes for task in sources} == {target.axes}
    if target.skill != "push":  # which holds out a skill instead
        assert not {shape for task in sources for shape in task.object.shapes} & set(target.object.shapes)
        assert not {shape for task in sources for shape in task.goal.shapes} & set(target.goal.shapes)


def test_stored_thresholds_are_what_source_demonstrations_give():
    demonstrations = [(t, style, outcome.statistics) for t in calibrate.sources() for style, outcome in shown(t.name)]
    stored = read_yaml(measures.THRESHOLDS_FILE)
    assert calibrate.thresholds(demonstrations) == pytest.approx(stored, rel=0.1)


@pytest.mark.parametrize(
    ("name", "way", "low", "high"),
    [
        ("stand_bottle_on_saucer", "halfway", 0.07, 0.1),
        ("drop_jar_in_basket", "halfway", 0.055, 0.08),
        ("move_jar_to_stand", "slanted", 43, 47),
        ("put_mug_on_tray", "halfway", 0.035, 0.055),
        ("put_mug_on_tray", "edge", 0.05, 0.08),
        ("push_bowl", "halfway", 0.18, 0.24),
        ("push_bowl", "other_side", 0.18, 0.24),
        ("place_jar", "over", 0, 0.03),
    ],
)
def test_expert_can_succeed_in_neither_style(name, way, low, high):
    task = load_task(name)
    style = {task.axes[0]: way}
    assert style in task.other_ways()
    outcome = perform(task, style)
    (statistic,) = outcome.statistics.values()
    assert outcome.failure is None and low < statistic < high
    assert (np.max(outcome.object_path_m, axis=0)[0] > 0.75) == (way == "other_side")


@pytest.mark.parametrize(("share", "low_m", "high_m"), [(1e-9, 0, 0.005), (1, 0.018, 0.062)])
def test_fall_tells_a_rough_set_down_from_a_gentle_one(share, low_m, high_m):
    outcome = perform(load_task("set_down_mug").model_copy(update={"rough_share": share}), {"placement": "corner"})
    assert low_m <= outcome.statistics["fall_m"] < high_m


@pytest.mark.parametrize(("name", "held"), [("move_jar_to_stand", False), ("leave_carton_in_basket", True)])
def test_episode_that_never_grasps_or_never_releases_follows_nothing(name, held):
    task, rng = load_task(name).model_copy(update={"time_limit_s": 6}), np.random.default_rng(0)
    layout = task.draw_layout(rng)
    plan = experts.plan(task, layout, task.commands()[0], rng)
    plan.targets[:, 6] = np.minimum.accumulate(plan.targets[:, 6]) if held else 1
    outcome = play(task, layout, plan)
    assert not outcome.success and outcome.statistics == {}
    assert not any(map(outcome.follows, task.commands()))


def test_hold_ignores_a_failed_try_a_flicker_and_a_second_grasp():
    hold = Hold()
    fingers = [0, 2, 0, 2, 2, 1, 2, 1, 0, 2, 2, 0]
    for step, (count, z_m) in enumerate(zip(fingers, [0, 0, 0, 0, 0.1, 0.1, 0.2, 0.1, 0, 0, 0.3, 0], strict=True)):
        hold.add(Moment(step, np.array([0, 0, z_m])), count)
    assert (hold.grasp.joints_rad, hold.release.joints_rad) == (3, 6)


def test_gap_is_measured_abreast_of_the_obstacle_and_followed_within_a_margin():
    layout = PUSH.draw_layout(np.random.default_rng(0))
    layout = replace(
        layout,
        object=replace(layout.object, xy_m=np.array([0.6, -0.3])),
        goal=replace(layout.goal, xy_m=np.array([0.6, 0.3])),
        obstacle=replace(layout.obstacle, shape="box", xy_m=np.array([0.6, 0]), yaw_rad=0, width_m=0.06),
    )
    path_m = np.array([[0.6, -0.3], [0.42, -0.1], [0.38, 0.1], [0.6, 0.3]])
    assert gap_m(layout, path_m) == pytest.approx(0.2 - 0.03 - 0.07)
    assert gap_m(layout, path_m[:2]) is None
    followed = [measures.follows({"clearance_cm": "10.00"}, {"clearance_cm": cm}) for cm in ("7", "7.5", "12", "13")]
    assert followed == [False, True, True, False]


def test_resting_beside_a_goal_without_a_tolerance_fails_the_task():
    task, rng = load_task("put_block_on_mat").model_copy(update={"time_limit_s": 7}), np.random.default_rng(0)
    layout = task.draw_layout(rng)
    moved = replace(layout, goal=replace(layout.goal, xy_m=np.add(layout.goal.xy_m, [0.08, 0])))
    assert play(task, moved, experts.plan(task, layout, {"placement": "center"}, rng)).success
    assert not play(task, moved, experts.plan(task, layout, {"placement": "corner"}, rng)).success


def expert_on(layout):
    return experts.plan(PUSH, layout, {"clearance": "near"}, np.random.default_rng(0))


def test_touching_the_obstacle_fails_the_task():
    layout = PUSH.draw_layout(np.random.default_rng(0))
    wider = replace(
        layout, obstacle=replace(layout.obstacle, shape="cylinder", width_m=2 * layout.obstacle.radius_m + 0.11)
    )
    assert play(PUSH, wider, expert_on(layout)).failure == "the obstacle was touched"


def test_resting_beside_the_goal_fails_the_task():
    layout = PUSH.draw_layout(np.random.default_rng(0))
    moved = replace(layout, goal=replace(layout.goal, xy_m=np.add(layout.goal.xy_m, [0.05, 0])))
    assert "did not come to rest at its goal" in play(PUSH, moved, expert_on(layout)).failure


@pytest.mark.parametrize(("name", "speed_m_s"), [("push_bowl", 0), ("pick_from_belt", 0.05)])
def test_only_a_belt_moves_an_untouched_object(name, speed_m_s):
    task = load_task(name)
    layout = task.draw_layout(np.random.default_rng(0))
    outcome = play(task, layout, Chunk(0.0, 0.1, ARM_NAMES, np.append(layout.start_rad, 1)[None]))
    moved_m = np.subtract(outcome.object_path_m[-1], outcome.object_path_m[0])
    np.testing.assert_allclose(moved_m, [speed_m_s * task.time_limit_s, 0, 0], atol=0.01)


def test_simulated_arm_agrees_with_the_kinematics():
    world, joints_rad = World(), HOME_RAD + np.array([0.3, -0.2, -0.1, 0.4, 0.3, 0.5])
    for _ in range(300):
        world.step(joints_rad, 1.0)
    np.testing.assert_allclose(
        world._robot.flange.pose.to_transformation_matrix(), tool_pose(joints_rad, 0.0), atol=1e-3
    )


def test_clearance_is_the_deviation_from_the_chord_of_the_middle_part():
    path = np.column_stack([np.linspace(0, 1, 101), np.zeros(101), np.zeros(101)])
    path[[10, 50, 95], 1] = 0.9, -0.2, 0.9
    path[60, 2] = 0.9
    assert measures.clearance_m(path) == pytest.approx(0.2)
    assert measures.clearance_m(np.zeros((5, 3))) == 0


def test_task_may_have_its_own_threshold():
    layout = PUSH.draw_layout(np.random.default_rng(0))
    strict = PUSH.model_copy(update={"clearance_threshold_m": 0.05})
    assert play(strict, layout, expert_on(layout)).follows({"clearance": "far"})
