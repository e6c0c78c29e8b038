"""The object must rest untouched at its goal, upright unless it may be dropped, and nothing may touch the obstacle."""

import math
from typing import TYPE_CHECKING

import numpy as np

from spt.arrays import Floats
from spt.control.kinematics import tool_pose
from spt_sim.carry.hold import Hold, Moment
from spt_sim.carry.passing import gap_m
from spt_sim.carry.task import CarryTask
from spt_sim.layout import Layout
from spt_sim.measures import clearance_m, tilt_deg

if TYPE_CHECKING:
    from spt_sim.world import World

_UPRIGHT_COS = 0.95
_SAMPLED_STEPS = 10


class CarryRules:
    miss = "the object did not come to rest at its goal in time"
    still_m = 0.002

    def __init__(self, task: CarryTask, layout: Layout) -> None:
        self.foul: str | None = None
        self._task, self._layout = task, layout
        self._steps = 0
        self._hold = Hold()
        self._centers_m: list[Floats] = []

    def watch(self, world: "World") -> None:
        if self._layout.obstacle and not self.foul and world.touched([self._layout.obstacle]):
            self.foul = "the obstacle was touched"
        if self._steps % _SAMPLED_STEPS == 0 and self._task.axes != ("clearance",):
            self._centers_m.append(world.object_center_m())
            self._hold.add(Moment(world.state()[:6], world.object_pose()[:3, 3]), world.fingers_on_object())
        self._steps += 1

    def at_goal(self, world: "World") -> bool:
        pose, goal, tolerance_m = world.object_pose(), self._layout.goal, self._task.tolerance_m
        dropped = "release_height" in self._task.axes
        xy_m = world.object_center_m()[:2] if dropped else pose[:2, 3]
        there = math.dist(xy_m, goal.xy_m) <= tolerance_m if tolerance_m else goal.covers(xy_m)
        return bool(there and (dropped or pose[2, 2] > _UPRIGHT_COS) and not world.robot_touches_object())

    def statistics(self, tool_path_m: Floats) -> dict[str, float]:
        """Those of the task's axes, and of its roughness. One is missing if what it measures never happened."""
        goal = self._layout.goal
        found, goal_m = {"clearance_m": clearance_m(tool_path_m)}, goal.xy_m
        if "clearance_cm" in self._task.axes and self._centers_m:
            passed_m = gap_m(self._layout, np.array(self._centers_m))
            found |= {} if passed_m is None else {"clearance_cm": 100 * passed_m}
        if grasp := self._hold.grasp:
            tool = tool_pose(grasp.joints_rad)
            found["contact_height_m"] = float(tool[2, 3] - grasp.object_m[2])
            found["orientation_deg"] = tilt_deg(tool[:3, 2])
            if release := self._hold.release:
                found["release_height_m"] = float(release.object_m[2] - grasp.object_m[2])
                found["placement_m"] = math.dist(tool_pose(release.joints_rad)[:2, 3], goal_m)
                found["final_placement_m"] = math.dist(self._centers_m[-1][:2], goal_m)
                found["fall_m"] = max(float(release.object_m[2]) - goal.floor_m - goal.seat_m, 0)
        wanted = [*(measure.statistic for measure in self._task.measures().values()), *self._task.ranges()]
        wanted += ["fall_m"] if self._task.rough_share else []
        return {name: found[name] for name in wanted if name in found}

    def style(self, statistics: dict[str, float]) -> dict[str, str]:
        return {axis: f"{statistics[axis]:.2f}" for axis in self._task.ranges() if axis in statistics} | {
            axis: measure.above if statistics[measure.statistic] > self._task.threshold(axis) else measure.below
            for axis, measure in self._task.measures().items()
            if measure.statistic in statistics
        }
