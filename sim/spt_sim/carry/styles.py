"""What each value of an axis means to the expert. A value that the vocabulary lacks is one of its `OTHER_WAYS`."""

SET_DOWN_M = 0.002  # left under an object that is put down
ROUGH_DROP_M = (0.02, 0.06)  # under one that is let go too early
CORNER_INSET_M = 0.05  # from the goal's edges to the centre of an object in its corner

# Left between the obstacle and whatever passes it.
GAP_M = {"near": (0.035, 0.045), "far": (0.16, 0.18), "halfway": (0.1, 0.11), "other_side": (0.1, 0.11)}
CONTACT_SHARE = {"low": (0.24, 0.26), "high": (0.74, 0.76), "halfway": (0.49, 0.51)}  # of the object's height
DROP_M = {"low": 0.005, "high": 0.125, "halfway": 0.065}
TILT_DEG = {"top": 0.0, "side": 85.0, "slanted": 45.0}  # a level wrist would be too near the table
# Of the way to a corner, along the goal's x and y: always the one nearest the robot, on its left.
PLACE_SHARES = {"center": (0, 0), "corner": (-1, 1), "halfway": (-0.5, 0.5), "edge": (-1, 0)}

OTHER_WAYS = {
    "contact_height": ("halfway",),
    "release_height": ("halfway",),
    "clearance": ("halfway", "other_side", "over"),
    "orientation": ("slanted",),
    "placement": ("halfway", "edge"),
}


def grasp_height_m(object_height_m: float) -> float:
    """Where no contact height is asked for."""
    return max(0.024, object_height_m - 0.025)
