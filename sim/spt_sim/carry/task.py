"""The task file of a pick-and-place or a push."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from spt.preference import Preference, format_number
from spt_sim import measures
from spt_sim.carry.checks import faults
from spt_sim.carry.styles import OTHER_WAYS
from spt_sim.layout import BELT_M, CORNERED, PICK_S, Layout, Prop, Rgb
from spt_sim.spec import PlacedSpec, PropSpec, Size, TaskSpec, draw_color, draw_start_rad, draw_table_color

_Axis = Literal["contact_height", "release_height", "clearance", "orientation", "placement", "clearance_cm"]
_Gap = Annotated[float, Field(ge=2, le=25)]

_COMMANDED_GAPS = 5
_LEDGE_M = 0.02  # of a riser, all round the object


class CarryTask(TaskSpec):
    skill: Literal["pick_and_place", "push"]
    axes: tuple[_Axis, ...] = Field(min_length=1)
    tolerance_m: Size | None = None  # between the centres of object and goal; by default, anywhere on the goal
    belt_m_s: float = Field(default=0.0, ge=-0.1, le=0.1)  # a conveyor carries the object along x
    riser_m: float = Field(default=0.0, ge=0, le=0.1)  # the object and the goal each stand on one so high
    gap_cm: tuple[_Gap, _Gap] = (3, 18)  # what is demonstrated of the axis `clearance_cm`
    # Of demonstrations, in which the expert lets go too early. No label says which.
    rough_share: float = Field(default=0.0, ge=0, le=1, exclude_if=lambda share: not share)
    object: PlacedSpec  # on a belt, where it is after `PICK_S`
    goal: PlacedSpec
    obstacle: PropSpec | None = None  # stands in the way, about half-way from the object to the goal
    # By default, those that the built-in source tasks give.
    contact_height_threshold_m: Size | None = None
    release_height_threshold_m: Size | None = None
    clearance_threshold_m: Size | None = None
    orientation_threshold_deg: float | None = Field(default=None, gt=0, lt=90)
    placement_threshold_m: Size | None = None

    @model_validator(mode="after")
    def _can_be_done(self) -> Self:
        if fault := next(faults(self), None):
            raise ValueError(fault)
        return self

    def ranges(self) -> dict[str, tuple[float, float]]:
        return {"clearance_cm": self.gap_cm} if "clearance_cm" in self.axes else {}

    def values(self, axis: str) -> Sequence[str]:
        """For a number, the middles of equal parts of its range, so that all lie within what was demonstrated."""
        if axis not in self.ranges():
            return super().values(axis)
        return [format_number(round(cm, 1)) for cm in np.linspace(*self.ranges()[axis], 2 * _COMMANDED_GAPS + 1)[1::2]]

    def other_ways(self) -> list[Preference]:
        return [
            command
            for axis in self.axes
            for way in OTHER_WAYS.get(axis, ())
            if (self.skill, way) != ("push", "over")
            for command in self.commands({axis: way})
        ]

    def measures(self) -> dict[str, measures.Measure]:
        """For each of its axes that has two values."""
        dropped = {"placement": measures.FINAL_PLACEMENT} if "release_height" in self.axes else {}
        return {axis: each for axis, each in (measures.MEASURES | dropped).items() if axis in self.axes}

    def threshold(self, axis: str) -> float:
        statistic = self.measures()[axis].statistic
        own = getattr(self, f"{axis}_threshold_{statistic.rpartition('_')[2]}")
        return float(own or measures.threshold(statistic))

    def draw_layout(self, rng: np.random.Generator) -> Layout:
        """Every hue is as likely for every prop: objects are vivid, goals pale, and obstacles and risers dark."""
        item = self.object.place(rng, draw_color(rng, saturation=(0.6, 0.95), value=(0.7, 1.0)))
        goal = self.goal.place(rng, draw_color(rng, saturation=(0.05, 0.35), value=(0.88, 1.0)))
        obstacle, risers = None, []
        if self.obstacle:
            xy_m = item.xy_m + rng.uniform(0.44, 0.58) * (goal.xy_m - item.xy_m) + rng.uniform(-0.015, 0.015, 2)
            obstacle = self.obstacle.draw(rng, xy_m, _draw_dark(rng))
        if self.belt_m_s:
            item = replace(item, xy_m=item.xy_m - [self.belt_m_s * PICK_S, 0], floor_m=BELT_M)
        if self.riser_m:
            color, width_m = _draw_dark(rng), 2 * (item.radius_m + _LEDGE_M)
            risers = [
                Prop("cylinder", item.xy_m, 0.0, width_m, self.riser_m, color),
                replace(
                    goal, shape="box" if goal.shape in CORNERED else "cylinder", height_m=self.riser_m, color=color
                ),
            ]
            item, goal = replace(item, floor_m=self.riser_m), replace(goal, floor_m=self.riser_m)
        table_color, start_rad = draw_table_color(rng), draw_start_rad(rng)
        return Layout(item, goal, obstacle, table_color, start_rad, self.belt_m_s, risers=tuple(risers))


def _draw_dark(rng: np.random.Generator) -> Rgb:
    return draw_color(rng, saturation=(0.4, 0.9), value=(0.15, 0.35))
