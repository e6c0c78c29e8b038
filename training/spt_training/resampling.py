"""A data set at another rate. A frame's state is that of its own time, and its action is due one period later."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.ndimage import maximum_filter1d

from spt.arrays import Floats, Ints, Pixels
from spt.control.kinematics import FULL_TURN_RAD
from spt.data.episode import Clip, Dataset, Episode
from spt.errors import UserError
from spt.model.smoothing import is_gripper

_WRAP_RAD = 3.0  # no angle travels this far in one frame
_ALIKE = 0.7  # a correlation


@dataclass(frozen=True, eq=False)
class _PickedClip:
    clip: Clip
    picks: Ints  # never falling

    @property
    def files(self) -> tuple[Path, ...]:
        return self.clip.files

    @property
    def selection(self) -> bytes:
        return self.clip.selection + b"picks" + self.picks.tobytes()

    def frames(self, first: int = 0, stop: int | None = None) -> Iterator[Pixels]:
        picks = self.picks[first:stop]
        pictures = self.clip.frames(int(picks[0]), int(picks[-1]) + 1)
        for picture, times in zip(pictures, np.bincount(picks - picks[0]), strict=True):
            yield from [picture] * times


def resample(dataset: Dataset, rate_hz: float) -> Dataset:
    """Numbers are interpolated, and a picture is the one nearest in time."""
    if steps := _step_actions(dataset):
        raise UserError(
            f"{dataset.path} has {dataset.fps:g} frames a second and can't be brought to {rate_hz:g}, because its "
            f"actions {', '.join(steps)} seem to be steps from frame to frame. Store them as absolute targets, or use "
            "recordings of one rate."
        )
    return replace(dataset, fps=rate_hz, episodes=tuple(_episode(episode, dataset, rate_hz) for episode in dataset))


def _episode(episode: Episode, dataset: Dataset, rate_hz: float) -> Episode:
    stride, last = dataset.fps / rate_hz, len(episode) - 1
    places = np.arange(math.ceil(len(episode) / stride - 1e-6), dtype=np.float64) * stride  # in old frames
    picks = _nearest(places, last)
    return replace(
        episode,
        states=_sample(episode.states, dataset.state_names, places),
        actions=_sample(episode.actions, dataset.action_names, np.minimum(places + stride - 1, last)),
        clips={camera: _PickedClip(clip, picks) for camera, clip in episode.clips.items()},
        stamps_s=None,
        poses=None if episode.poses is None else episode.poses[picks],
    )


def _nearest(places: Floats, last: int) -> Ints:
    return np.asarray(np.floor(places + 0.5).clip(0, last), np.int64)


def _sample(values: Floats, names: Sequence[str], places: Floats) -> Floats:
    """Rows between the rows of `values`, or less than one beyond an end. Nothing is made up in the midst of a jump."""
    last = len(values) - 1
    rows = np.floor(places).clip(0, max(last - 1, 0)).astype(int)
    before, after, shares = values[rows], values[np.minimum(rows + 1, last)], (places - rows)[:, None]
    steps = np.abs(after - before)
    # A rotation vector that wraps turns all three of its columns round, however small two of them are.
    wraps = maximum_filter1d((steps > _WRAP_RAD) & (np.abs(values).max(axis=0) < FULL_TURN_RAD), 5, axis=1)
    jumps = wraps | (steps > np.ptp(values, axis=0) / 2) | np.array([is_gripper(name) for name in names])
    sampled = np.where(jumps, values[_nearest(places, last)], before + shares * (after - before))
    for columns in quaternion_columns(values):
        start, end = before[:, columns], after[:, columns]
        end = np.where((start * end).sum(axis=1, keepdims=True) < 0, -end, end)  # the same turn, by the short way
        between = start + shares * (end - start)
        sampled[:, columns] = between / np.linalg.norm(between, axis=1, keepdims=True)
    return sampled


def quaternion_columns(values: Floats) -> list[slice]:
    """Told by their length, since their names and order vary."""
    fours = (slice(first, first + 4) for first in range(values.shape[1] - 3))
    found = [four for four in fours if np.allclose(np.linalg.norm(values[:, four], axis=1), 1, atol=2e-3)]
    # Where a quaternion's end is zero, four columns beside it have its length too, or take in a gripper that is shut.
    return [four for four in found if all(len(np.unique(column)) != 2 for column in values[:, four].T)]


def _step_actions(dataset: Dataset) -> list[str]:
    """The actions that follow the change of a state more closely than any state. Velocities hold at any rate."""
    episodes = dataset.episodes[:: len(dataset) // 100 + 1]
    actions = np.concatenate([episode.actions[:-1] for episode in episodes])
    if len(actions) < 2:
        return []

    def likeness(others: Floats) -> Floats:
        ours, theirs = ((x - x.mean(axis=0)) / np.maximum(x.std(axis=0), 1e-9) for x in (actions, others))
        return np.asarray(np.abs(ours.T @ theirs).max(axis=1) / len(actions))

    to_state = likeness(np.concatenate([episode.states[1:] for episode in episodes]))
    to_change = likeness(np.concatenate([np.diff(episode.states, axis=0) for episode in episodes]))
    stepping = zip(dataset.action_names, to_change > np.maximum(to_state, _ALIKE), strict=True)
    return [name for name, steps in stepping if steps and "vel" not in name.lower()]
