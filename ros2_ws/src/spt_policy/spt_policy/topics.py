"""Where the nodes meet, and with what quality of service."""

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy, qos_profile_sensor_data

from spt_policy.image_topic import image as image

JOINT_STATES = "/joint_states"
DIAGNOSTICS = "/diagnostics"
ARM_CLOCK = "/spt/arm_clock"
CHUNK = "/spt/chunk"
RECEIPT = "/spt/receipt"
STATUS = "/spt/status"
OUTCOME = "/spt/outcome"
MARKERS = "/spt/markers"
PLANNED_PATH = "/spt/planned_path"
TRAVELLED_PATH = "/spt/travelled_path"
TETHER = "/spt/tether"
VIRTUAL_CAMERAS = "/spt/_virtual_cameras"

BEGIN_EPISODE = "/spt/begin_episode"
SET_PREFERENCE = "/spt/set_preference"
STOP = "/spt/stop"
RESET = "/spt/reset"
RUN_EPISODE = "/spt/run_episode"

SENSOR = qos_profile_sensor_data
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
BACKLOG = QoSProfile(depth=30, reliability=ReliabilityPolicy.BEST_EFFORT)
RELIABLE = QoSProfile(depth=10)
LATCHED = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
