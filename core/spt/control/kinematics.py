"""UR5e kinematics in ROS's `base_link`. Every function takes any leading batch shape; poses are 4x4 matrices."""

import numpy as np

from spt.arrays import Floats

JOINT_NAMES = (
    "shoulder_pan_joint",
    "shoulder_lift_joint",
    "elbow_joint",
    "wrist_1_joint",
    "wrist_2_joint",
    "wrist_3_joint",
)
GRIPPER_NAME = "gripper"
ARM_NAMES = (*JOINT_NAMES, GRIPPER_NAME)

JOINT_RANGE_RAD = np.radians([360.0, 360.0, 180.0, 360.0, 360.0, 360.0])  # either way from zero
FULL_TURN_RAD = 2 * np.pi + 0.1  # with room for noise. A larger number is hardly an angle in radians
TOOL_LENGTH_M = 0.16  # from the flange to between the tips of an open Robotiq 2F-85 on its coupling
HOME_RAD = np.radians([-38.5, -78.5, 88.5, -100.0, -90.0, -128.5])  # tool down, fingers opening along x

# Universal Robots' Denavit-Hartenberg table: d, a, alpha.
_DH = [
    (0.1625, 0.0, 90),
    (0.0, -0.425, 0),
    (0.0, -0.3922, 0),
    (0.1333, 0.0, 90),
    (0.0997, 0.0, -90),
    (0.0996, 0.0, 0),
]
_BASE = np.diag([-1.0, -1.0, 1.0, 1.0])  # the controller's base is base_link turned by pi about z


def _link(d_m: float, a_m: float, alpha_deg: float) -> Floats:
    cos, sin = np.cos(np.radians(alpha_deg)), np.sin(np.radians(alpha_deg))
    return np.array([[1, 0, 0, a_m], [0, cos, -sin, 0], [0, sin, cos, d_m], [0, 0, 0, 1]])


# A turn about z is linear in its cosine and sine, so all six link transforms take two multiplications.
_LINKS = np.array([_link(*row) for row in _DH])
_TIMES_COS = np.diag([1.0, 1.0, 0.0, 0.0]) @ _LINKS
_TIMES_SIN = np.array([[0.0, -1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0]]) @ _LINKS
_CONSTANT = _LINKS - _TIMES_COS
# From an outer product to the cross product. np.cross itself takes several times as long.
_LEVI_CIVITA = np.cross(np.eye(3)[:, None], np.eye(3)).reshape(9, 3)
_IDENTITY = np.eye(6)


def frames(joints_rad: Floats) -> Floats:
    """(..., 7, 4, 4): the base, then each link. Joint i turns about z of frame i; the last frame is the flange."""
    angles = joints_rad[..., None, None]
    links = np.cos(angles) * _TIMES_COS + np.sin(angles) * _TIMES_SIN + _CONSTANT
    chain = np.empty((*joints_rad.shape[:-1], 7, 4, 4))
    chain[..., 0, :, :] = _BASE
    for joint in range(6):
        np.matmul(chain[..., joint, :, :], links[..., joint, :, :], out=chain[..., joint + 1, :, :])
    return chain


def _tool(chain: Floats, tool_length_m: float) -> Floats:
    pose = chain[..., 6, :, :].copy()
    pose[..., :3, 3] += tool_length_m * pose[..., :3, 2]
    return pose


def _crossed(outer: Floats) -> Floats:
    return (outer.reshape(-1, 9) @ _LEVI_CIVITA).reshape(outer.shape[:-1])


def point_jacobian(chain: Floats, point_m: Floats) -> Floats:
    """As `jacobian`, for any point that moves with the flange of these `frames`."""
    axes = chain[..., :6, :3, 2]
    linear = _crossed(axes[..., None] * (point_m[..., None, :] - chain[..., :6, :3, 3])[..., None, :])
    return np.concatenate([linear, axes], axis=-1).swapaxes(-1, -2)


def tool_pose(joints_rad: Floats, tool_length_m: float = TOOL_LENGTH_M) -> Floats:
    """The tool point's pose. Its z is the approach direction, and the fingers open along its x."""
    return _tool(frames(joints_rad), tool_length_m)


def jacobian(joints_rad: Floats, tool_length_m: float = TOOL_LENGTH_M) -> Floats:
    """(..., 6, 6): from joint velocities to the tool point's linear, then angular, velocity."""
    chain = frames(joints_rad)
    return point_jacobian(chain, _tool(chain, tool_length_m)[..., :3, 3])


def solve_joints(poses: Floats, near_rad: Floats, iterations: int = 8) -> Floats:
    """Joints that give `poses`, on the branch of `near_rad`.

    Damped least squares: a pose that is out of reach or singular gives finite joints that come close to it.
    """
    joints_rad = np.broadcast_to(near_rad, (*poses.shape[:-2], 6)).copy()
    for _ in range(iterations):
        chain = frames(joints_rad)
        reached = _tool(chain, TOOL_LENGTH_M)
        turn = 0.5 * _crossed(reached[..., :3, :3] @ poses[..., :3, :3].swapaxes(-1, -2))
        error = np.concatenate([poses[..., :3, 3] - reached[..., :3, 3], turn], axis=-1)[..., None]
        if np.abs(error).max() < 1e-5:
            break
        slopes = point_jacobian(chain, reached[..., :3, 3])
        damping = 1e-5 + 0.05 * np.square(error).sum(axis=-2, keepdims=True)
        transposed = slopes.swapaxes(-1, -2)
        joints_rad += np.linalg.solve(transposed @ slopes + damping * _IDENTITY, transposed @ error)[..., 0]
    return joints_rad
