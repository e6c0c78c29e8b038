"""Why a task file can't be done, or couldn't be judged fairly. Each message names the cure."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from spt_sim.carry import styles
from spt_sim.layout import BELT_Y_M, CORNERED, HOLLOW, WALL_M
from spt_sim.spec import PropSpec

if TYPE_CHECKING:
    from spt_sim.carry.task import CarryTask

_PASSING = {"clearance", "clearance_cm"}
_SIDEWAYS = {"contact_height", "orientation"}
_LOWEST_SIDE_GRASP_M = 0.065  # any lower, and the guard stops the wrist above the table
_WIDEST_M = 0.075  # the gripper opens to 0.085


def faults(task: "CarryTask") -> Iterator[str]:
    """Take only the first: each check relies on those before it."""
    for check in (_axes, _scene, _grasp, _placement, _thresholds):
        yield from check(task)


def _axes(task: "CarryTask") -> Iterator[str]:
    axes = set(task.axes)
    if len(axes) < len(task.axes) or axes >= _PASSING:
        yield "axes names the same axis twice: keep one"
    if task.skill == "push" and not axes <= _PASSING:
        yield f"a push has no {min(axes - _PASSING)}, since it grasps nothing: use the skill pick_and_place"
    if axes >= _SIDEWAYS:
        yield "a grasp from the top can't be low: keep either contact_height or orientation"
    if axes & _SIDEWAYS and axes & _PASSING:
        yield f"{min(axes & _SIDEWAYS)} needs a side grasp, in which the arm can't pass an obstacle: keep one axis"
    if axes & _PASSING and not task.obstacle:
        yield f"the axis {min(axes & _PASSING)} needs an obstacle: add one"
    if task.obstacle and not axes & _PASSING:
        yield "an obstacle needs the axis clearance or clearance_cm: add one, or remove the obstacle"
    if task.rough_share and (task.skill == "push" or "release_height" in axes):
        yield "only a task that sets its object down can do so roughly: remove rough_share"
    if task.gap_cm[0] >= task.gap_cm[1]:
        yield "gap_cm needs the smaller gap first, then a larger one"


def _radius_m(prop: PropSpec) -> float:
    width_m, length_m = prop.width_m[1], (prop.length_m or prop.width_m)[1]
    return (math.hypot(width_m, length_m) if set(prop.shapes) & set(CORNERED) else width_m) / 2


def _scene(task: "CarryTask") -> Iterator[str]:
    on_belt = all(BELT_Y_M[0] < y_m < BELT_Y_M[1] for y_m in task.object.y_m)
    if task.belt_m_s and not (on_belt and task.skill == "pick_and_place"):
        yield f"a belt needs the skill pick_and_place, and the object's y_m within {BELT_Y_M}"
    if task.belt_m_s and _SIDEWAYS & set(task.axes):
        yield "a belt would carry the object into the fingers of a side grasp: remove belt_m_s"
    if task.riser_m and (task.belt_m_s or task.skill == "push"):
        yield "nothing can be pushed or conveyed on a riser: remove riser_m"
    if task.skill == "push" and task.goal.height_m[1] > 0.002:
        yield "nothing can be pushed onto a goal whose height_m is over 0.002: make it flat"
    spans = ((task.object.x_m, task.goal.x_m), (task.object.y_m, task.goal.y_m))
    apart_m = math.hypot(*(max(a[0] - b[1], b[0] - a[1], 0) for a, b in spans))
    if task.obstacle and apart_m < 0.2:
        yield "the ranges of object and goal must be at least 0.2 m apart, for the obstacle between them"
    if apart_m < (least_m := _radius_m(task.object) + _radius_m(task.goal)):
        yield f"the ranges of object and goal must be at least {least_m + 0.005:.2f} m apart, or they may overlap"


def _grasp(task: "CarryTask") -> Iterator[str]:
    if task.skill == "pick_and_place" and task.object.width_m[1] > _WIDEST_M:
        yield f"the gripper can't take an object whose width_m is over {_WIDEST_M:.3g}: make it narrower"
    if _SIDEWAYS & set(task.axes):
        height_m = task.object.height_m[0]
        low_m = styles.CONTACT_SHARE["low"][0] * height_m
        grasp_m = low_m if "contact_height" in task.axes else styles.grasp_height_m(height_m)
        if (lacking_m := _LOWEST_SIDE_GRASP_M - grasp_m) > task.riser_m:
            yield f"a side grasp so low would hit the table: set riser_m to {lacking_m + 0.005:.2f} or more"


def _corner_m(task: "CarryTask") -> tuple[float, float]:
    """The least way from the goal's centre to a corner place, along its x and y."""
    width_m, length_m = task.goal.width_m[0], (task.goal.length_m or task.goal.width_m)[0]
    return width_m / 2 - styles.CORNER_INSET_M, length_m / 2 - styles.CORNER_INSET_M


def _placement(task: "CarryTask") -> Iterator[str]:
    if "placement" not in task.axes:
        return
    if not set(task.goal.shapes) <= set(CORNERED):
        yield f"placement needs a goal with corners: one of {', '.join(CORNERED)}"
    if min(_corner_m(task)) < 0.02:
        yield f"placement needs a goal at least {2 * styles.CORNER_INSET_M + 0.04:.2f} m wide and long"
    if task.tolerance_m:
        yield "with placement, anywhere on the goal is a success: remove tolerance_m"


def _thresholds(task: "CarryTask") -> Iterator[str]:
    """The expert's own two styles must lie on either side."""
    low_m, high_m = task.object.height_m
    seats_m = [WALL_M if shape in HOLLOW else top_m for shape in task.goal.shapes for top_m in task.goal.height_m]
    between_m = {
        "contact_height": (styles.CONTACT_SHARE["low"][1] * high_m, styles.CONTACT_SHARE["high"][0] * low_m),
        "release_height": (max(seats_m) + styles.DROP_M["low"], min(seats_m) + styles.DROP_M["high"]),
        "placement": (0.0, math.hypot(*_corner_m(task))),
    }
    for axis, (below_m, above_m) in between_m.items():
        if axis not in task.axes:
            continue
        if below_m >= above_m:
            yield f"heights vary so much that no threshold divides the values of {axis}: narrow height_m"
        if not below_m < task.threshold(axis) < above_m:
            yield (
                f"at these sizes a threshold of {task.threshold(axis):g} m doesn't divide the values of {axis}: "
                f"set {axis}_threshold_m to about {(below_m + above_m) / 2:.3f}"
            )
