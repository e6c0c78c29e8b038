"""The demonstrator of pick-and-place and pushing."""

from dataclasses import replace

import numpy as np
from scipy.interpolate import CubicSpline

from spt.arrays import Floats
from spt.control.chunk import Chunk
from spt.preference import Preference
from spt_sim.carry import styles
from spt_sim.carry.passing import passing_radius_m, way_axes
from spt_sim.carry.task import CarryTask
from spt_sim.layout import CORNERED, PICK_S, Layout, Prop
from spt_sim.motion import PERIOD_S, Leg, above, curve, point_of, rows_of, solve_rows

_SIDE_YAW_RAD = 0.45  # at the goal, where a level tool that pointed along y would be near the wrist's singularity
_FINGER_EDGE_M = (0.0425, 0.011)  # an open finger's inner front edge: to the side of the tool point, and ahead of it


def _way(layout: Layout, preference: Preference, rng: np.random.Generator) -> Floats:
    """The object's way to its place, seen from above."""
    start, goal, obstacle = layout.object.xy_m, layout.goal.xy_m, layout.obstacle
    if "placement" in preference:
        room_m = np.divide(layout.goal.size_m[:2], 2) - styles.CORNER_INSET_M
        goal = goal + room_m * styles.PLACE_SHARES[preference["placement"]] @ layout.goal.axes
    if obstacle is None or preference.get("clearance") == "over":
        return np.linspace(start, goal, 200)
    along, side = way_axes(layout)
    if "clearance_cm" in preference:
        reach_m, gap_m = obstacle.reach_m(side), float(preference["clearance_cm"]) / 100
    else:
        reach_m, gap_m = obstacle.radius_m, rng.uniform(*styles.GAP_M[preference["clearance"]])
    if preference.get("clearance") == "other_side":
        side = -side
    via = obstacle.xy_m + side * (reach_m + passing_radius_m(layout) + gap_m)
    share = np.clip((obstacle.xy_m - start) @ along / np.linalg.norm(goal - start), 0.1, 0.9)
    return np.asarray(CubicSpline([0, share, 1], [start, via, goal], bc_type="natural")(np.linspace(0, 1, 200)))


def _grip(item: Prop, preference: Preference, rng: np.random.Generator) -> tuple[float, float]:
    """How far up the object it is grasped, and at what tilt."""
    if "contact_height" in preference:
        share = rng.uniform(*styles.CONTACT_SHARE[preference["contact_height"]])
        return share * item.height_m, np.radians(styles.TILT_DEG["side"])
    return styles.grasp_height_m(item.height_m), np.radians(styles.TILT_DEG[preference.get("orientation", "top")])


def _back(point: Floats, distance_m: float) -> Floats:
    """Along the tool's own axis."""
    yaw_rad, tilt_rad = point[3:]
    backward = [np.sin(yaw_rad) * np.sin(tilt_rad), -np.cos(yaw_rad) * np.sin(tilt_rad), np.cos(tilt_rad), 0, 0]
    return np.asarray(point + distance_m * np.array(backward))


def _carry(task: CarryTask, layout: Layout, preference: Preference, rng: np.random.Generator) -> Floats:
    """The tool's points from grasp to release."""
    item, goal, way_m = layout.object, layout.goal, _way(layout, preference, rng)
    grasp_m, tilt_rad = _grip(item, preference, rng)
    drop_m = styles.DROP_M[preference["release_height"]] if "release_height" in preference else styles.SET_DOWN_M
    if task.rough_share and rng.random() < task.rough_share:
        drop_m = rng.uniform(*styles.ROUGH_DROP_M)
    share = np.linspace(0, 1, len(way_m))
    lift = np.tanh(25 * share) * np.tanh(25 * (1 - share))
    rim_m = max(goal.height_m - 0.02 - drop_m, 0)  # what the usual lift doesn't clear
    heights_m = task.riser_m + grasp_m + share * (goal.seat_m + drop_m) + lift * (rng.uniform(0.035, 0.05) + rim_m)
    if layout.obstacle and preference.get("clearance") == "over":
        heights_m += layout.obstacle.height_m * np.sin(np.pi * share).clip(0, 0.9) / 0.9
    yaw_rad = item.yaw_rad if item.shape in (*CORNERED, "prism", "cup", "mug") else 0.0
    yaws_rad = yaw_rad * (1 - share) + share * _SIDE_YAW_RAD * np.sin(tilt_rad)
    return np.column_stack([way_m, heights_m, yaws_rad, np.full_like(share, tilt_rad)])


def _pick_and_place(task: CarryTask, layout: Layout, preference: Preference, rng: np.random.Generator) -> list[Leg]:
    carry = _carry(task, layout, preference, rng)
    grasp, release = carry[0], carry[-1]
    approach = curve(np.append(point_of(layout.start_rad), 0), _back(grasp, 0.16), _back(grasp, 0.1), grasp)
    closing_s = 0.5
    return [
        Leg(approach, 1.0, least_s=PICK_S - closing_s) if layout.belt_m_s else Leg(approach, 0.22),
        Leg(grasp[None], 1.0, opening=0.0, least_s=closing_s),
        Leg(carry, 0.28, opening=0.0),
        Leg(release[None], 1.0),
        Leg(curve(release, _back(release, 0.07)), 0.2),
    ]


def _push(task: CarryTask, layout: Layout, preference: Preference, rng: np.random.Generator) -> list[Leg]:
    """The open fingers push the object's outside at two points, and turn with the way so that it stays between them."""
    start, way_m = point_of(layout.start_rad), _way(layout, preference, rng)
    aside_m, ahead_m = _FINGER_EDGE_M
    behind_m = ahead_m + np.sqrt(max(layout.object.radius_m**2 - aside_m**2, 0))
    headings = np.gradient(way_m, axis=0)
    headings /= np.linalg.norm(headings, axis=1, keepdims=True)
    yaws_rad = np.unwrap(np.arctan2(-headings[:, 0], headings[:, 1]))
    push = np.column_stack([way_m - behind_m * headings, np.full(len(way_m), 0.024), yaws_rad])
    ready = push[0] - np.append(0.04 * headings[0], [0, 0])
    clear = push[-1] - np.append(0.04 * headings[-1], [0, 0])
    return [
        Leg(curve(start, above(ready, 0.14), above(ready, 0.08), ready), 0.24),
        Leg(np.concatenate([curve(ready, push[0]), push]), 0.25),
        Leg(curve(push[-1], clear, above(clear, 0.05)), 0.2),
    ]


_SKILLS = {"pick_and_place": _pick_and_place, "push": _push}


def plan(task: CarryTask, layout: Layout, preference: Preference, rng: np.random.Generator) -> Chunk:
    layout = replace(
        layout, object=replace(layout.object, xy_m=np.add(layout.object.xy_m, [layout.belt_m_s * PICK_S, 0]))
    )
    rows = rows_of(_SKILLS[task.skill](task, layout, preference, rng), rng)
    times_s = PERIOD_S * np.arange(1, len(rows) + 1)
    # The hand falls in with the belt as it comes down, and rides along until it lifts.
    rows[:, 0] += layout.belt_m_s * (times_s - PICK_S).clip(max=0) * np.sin(np.pi / 2 * times_s.clip(max=1)) ** 2
    return solve_rows(rows, layout.start_rad)
