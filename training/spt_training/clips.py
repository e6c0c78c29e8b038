"""What the recognizer is shown of an episode. Nobody picks frames: they are spread evenly along its path."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter

from spt.arrays import Floats, Ints
from spt.model.config import Config
from spt.model.network import PATH_ORIGINS

_NEAR = 0.04  # of the path's length
_WOBBLE_SPAN = 0.15  # of the episode
_RHYTHM_SCALE = 2.0  # so that it stands out from what `_vary` adds


def _travelled(features: Floats) -> Floats:
    return np.asarray((np.linalg.norm(np.diff(features, axis=0, prepend=features[:1]), axis=1) + 1e-6).cumsum())


def clip_rows(features: Floats, count: int, rng: np.random.Generator) -> Ints:
    """One frame from each of `count` equally long parts of the path, so that pauses take up none."""
    travelled = _travelled(features)
    marks = (np.arange(count) + rng.random(count)) / count * travelled[-1]
    return np.asarray(np.searchsorted(travelled, marks).clip(max=len(features) - 1))


def frame_rows(features: Floats, count: int, rng: np.random.Generator) -> Ints:
    """The last is from the episode's final twentieth, which shows how things were left."""
    return np.append(clip_rows(features, count - 1, rng), int(len(features) * rng.uniform(0.95, 1)))


def timing(features: Floats, config: Config) -> Floats:
    """The rest of each frame's `Config.path_features`."""
    duration = np.full((len(features), 1), np.log(len(features) / config.rate_hz / 6))
    return np.column_stack([duration, _lingering(features), _wobble(features)]) if config.clip_rhythm else duration


def _lingering(features: Floats) -> Floats:
    """The time spent near each frame's place on the path. Tokens spaced by length would step over a pause."""
    travelled = _travelled(gaussian_filter1d(features, 0.01 * len(features), axis=0, mode="nearest"))
    # Times between frames, or else steady motion would read differently at each number of frames.
    times = np.linspace(0, 1, len(features))
    first, last = np.interp(travelled + _NEAR * travelled[-1] * np.array([[-1], [1]]), travelled, times)
    return np.asarray(_RHYTHM_SCALE * np.log(((last - first) / (2 * _NEAR)).clip(min=0.05)))


def _wobble(features: Floats) -> Floats:
    """Motion to and fro, too quick for so few tokens to trace. A median leaves steps and ramps as they are."""
    span = 2 * round(_WOBBLE_SPAN * len(features) / 2) + 1
    steady = np.column_stack([median_filter(column, span, mode="nearest") for column in features.T])
    size = gaussian_filter1d(np.linalg.norm(features - steady, axis=1), span / 2)
    return np.asarray(_RHYTHM_SCALE * np.log(0.5 + size / 0.1))


def path(
    features: Floats, states: int, count: int, rng: np.random.Generator, *, varied: bool, weights: Floats | None
) -> Floats:
    """`count` points along the path of the first `states` features, each with its time from 0 to 1.

    `weights` say how much each feature counts towards the path's length, unless it is `varied`.
    """
    times = np.linspace(0, 1, len(features))
    if varied:
        features = _vary(features, times[:, None], rng)
        times = times ** rng.lognormal(0, 0.3)
        weights = np.asarray(rng.lognormal(0, 1, features.shape[1]))
    rows = clip_rows((features if weights is None else features * weights)[:, :states], count, rng)
    origins = (np.zeros_like(features[0]), features[0], features[-1], features.mean(axis=0))
    return np.column_stack([*(features[rows] - origin for origin in origins), times[rows]])


def fixed_rows(frames: int, shares: Sequence[float], rate_hz: float, rng: np.random.Generator) -> Ints:
    """The frames at these shares of the episode, give or take a fifth of a second."""
    return _rows_at(frames, shares, rng.uniform(-0.2, 0.2, len(shares)) * rate_hz)


def paper_rows(frames: int, shares: Sequence[float], rng: np.random.Generator, *, varied: bool) -> Ints:
    """The paper's clip: the frames at these shares of the episode, in training give or take five."""
    return _rows_at(frames, shares, rng.integers(-5, 6, len(shares)) * varied)


def _rows_at(frames: int, shares: Sequence[float], offsets: Floats | Ints) -> Ints:
    return np.asarray((np.multiply(shares, frames - 1) + offsets).round().clip(0, frames - 1).astype(int))


def bare_path(features: Floats) -> Floats:
    """As wide as a `path`, with nothing but the states."""
    return np.pad(features, ((0, 0), (0, PATH_ORIGINS * (features.shape[1] + 1) + 1 - features.shape[1])))


def _vary(features: Floats, times: Floats, rng: np.random.Generator) -> Floats:
    """The same style as another task might show it: between other places, with another approach and retreat."""
    width = features.shape[1]
    ends = sum((1 - near / rng.uniform(0.05, 0.3)).clip(0) * rng.normal(0, 0.4, width) for near in (times, 1 - times))
    scaled = features[0] + (features - features[0]) * rng.lognormal(0, 0.05, width)
    return np.asarray(scaled + rng.normal(0, 0.3, width) + (times - 0.5) * rng.normal(0, 1, width) + ends)
