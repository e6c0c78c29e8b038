"""Small recordings in other people's formats, laid out as their own writers do.

Every picture is of one colour, which `colour` gives for its frame.
"""

import json
from pathlib import Path

import cv2
import h5py
import numpy as np
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

FRAMES = 12
EPOCH_S = 1_800_000_000

STORE = get_typestore(Stores.ROS2_JAZZY)
for _name in ("Status", "Chunk"):
    _text = (Path(__file__).parents[1] / f"ros2_ws/src/spt_msgs/msg/{_name}.msg").read_text()
    STORE.register(get_types_from_msg(_text, f"spt_msgs/msg/{_name}"))


def colour(frame):
    return (220, 8 * frame % 256, 20)


def picture(frame, size=(16, 24)):
    return np.full((*size, 3), colour(frame), np.uint8)


def shown(pictures):
    """The frames that they show, provided that red and blue are in their places."""
    means = np.array([each.mean((0, 1)) for each in pictures])
    assert np.abs(means[:, [0, 2]] - (220, 20)).max() < 8
    return np.round(means[:, 1] / 8).astype(int).tolist()


def contents(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


def poses(columns=8, frames=FRAMES):
    t = np.arange(frames) / 10
    return np.column_stack([t, -t, t * 0 + 0.3, t * 0, t * 0, np.sin(t / 2), np.cos(t / 2), t < 0.5])[:, :columns]


def write_fastumi(path, states=None, actions=None, chunks=(5, 8, 8, 1), size=(16, 24)):
    states = poses() if states is None else states
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        bgr = np.array([picture(frame, size)[..., ::-1] for frame in range(len(states))])
        file.create_dataset("observations/images/front", data=bgr, chunks=chunks, compression=chunks and "gzip")
        file["observations/qpos"], file["action"] = states, states if actions is None else actions
    return path


def jpeg(frame, marked=False):
    if not marked:
        return cv2.imencode(".jpg", picture(frame))[1].tobytes()
    data = cv2.imencode(".jpg", picture(frame)[..., ::-1])[1].tobytes()
    return data[:2] + b"\xff\xfe\x00\x0aXPL-RGB1" + data[2:]


def write_robotwin(root, number, legacy, joints=6, stride=15, encode=jpeg, poses=()):
    """Value `c` of frame `t` is t + c / 100."""
    values = np.arange(FRAMES + 1)[:, None] + np.arange(2 * joints + 2) / 100
    path = root / "data" / (f"episode{number}.hdf5" if legacy else f"episode_{number:07d}.hdf5")
    texts, pictures = [f"Do {number}.", "Or else."], np.array([encode(frame) for frame in range(FRAMES)])
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        for side, own in zip(("left", "right"), poses, strict=False):
            file[f"endpose/{side}_endpose" if legacy else f"state/{side}_ee_poses"] = own
        if legacy:
            file["joint_action/vector"], file["joint_action/left_arm"] = values[:-1], values[:-1, :joints]
            for camera in ("front", "head", "left", "right"):
                file[f"observation/{camera}_camera/rgb"] = pictures
            (root / "instructions").mkdir(exist_ok=True)
            (root / f"instructions/{path.stem}.json").write_text(json.dumps({"unseen": ["Kept back."], "seen": texts}))
            return path
        for group, rows in (("state", values[:-1]), ("action", values[1:])):
            for side, own in zip(("left", "right"), np.hsplit(rows, 2), strict=True):
                file[f"{group}/{side}_arm_joint_states"], file[f"{group}/{side}_ee_joint_states"] = np.hsplit(own, [-1])
        for camera in ("head", "left_wrist", "right_wrist", "third_view"):
            file[f"vision/cam_{camera}/colors"] = pictures
        file["instructions"], file["additional_info/frequency"] = json.dumps(texts), stride
    return path


def _time(time_s):
    return STORE.types["builtin_interfaces/msg/Time"](*divmod(round(time_s * 1e9), 10**9))


def message(kind, stamp_s, **fields):
    """A number or a text that is not given is 0 or empty."""
    for name, (_, detail) in STORE.fielddefs[kind][1][1:]:
        if detail == "builtin_interfaces/msg/Time":
            fields[name] = _time(fields.get(name, 0))
        fields.setdefault(name, "" if detail[0] == "string" else 0)
    return STORE.types[kind](header=STORE.types["std_msgs/msg/Header"](_time(stamp_s), ""), **fields)


def joint_state(stamp_s, positions):
    values, none = np.array(list(positions.values()), float), np.empty(0)
    return message(
        "sensor_msgs/msg/JointState", stamp_s, name=[*positions], position=values, velocity=none, effort=none
    )


def image(stamp_s, frame, encoding="rgb8"):
    rgb = picture(frame)
    if encoding in ("jpeg", "png"):
        data = cv2.imencode(f".{encoding}", rgb[..., ::-1])[1].ravel()
        return message(
            "sensor_msgs/msg/CompressedImage", stamp_s, format=f"rgb8; {encoding} compressed bgr8", data=data
        )
    rows = {"rgb8": rgb, "bgr8": rgb[..., ::-1], "16UC1": rgb[..., :2]}[encoding].reshape(16, -1)
    size = {"height": 16, "width": 24, "step": rows.shape[1]}
    return message("sensor_msgs/msg/Image", stamp_s, encoding=encoding, data=rows.ravel(), **size)


def joint_stream(positions, topic="/joint_states", start_s=0.0, seconds=1.5, hz=50, clock_s=EPOCH_S):
    """`positions` is a function of time. An entry of a stream is a topic, the second of arrival, and a message."""
    times_s = (start_s + np.arange(round(seconds * hz)) / hz).tolist()
    return [(topic, t + 0.001, joint_state(clock_s + t, positions(t))) for t in times_s]


def camera_stream(topic, frames=range(FRAMES), start_s=0.113, hz=10, encoding="rgb8", late_s=0.08, clock_s=EPOCH_S):
    return [(topic, start_s + n / hz + late_s, image(clock_s + start_s + n / hz, n, encoding)) for n in frames]


def write_bag(path, *streams, storage="mcap", compression="none"):
    writer = Writer(path, version=9, storage_plugin=StoragePlugin[storage.upper()])
    writer.set_compression(CompressionMode[compression.upper()], CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for topic, arrival_s, each in sorted((entry for stream in streams for entry in stream), key=lambda e: e[1]):
            kind = each.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=STORE)
            writer.write(connections[topic], EPOCH_S * 10**9 + round(arrival_s * 1e9), STORE.serialize_cdr(each, kind))
    return path
