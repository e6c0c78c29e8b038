"""Loading and sampling one data set, both ways."""

import os
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from spt.arrays import Pixels
from spt.data.dataset import open_dataset
from spt.data.episode import Dataset
from spt.model.transforms import Transforms
from spt_training.corpus import Corpus
from spt_training.examples import join
from spt_training.fitting import fit_config
from spt_training.picture_cache import FOLDER_VARIABLE, LIMIT_VARIABLE
from spt_training.recipes import RECIPES
from spt_training.stage_a import PASSES

_BATCH = 64
_OPEN_VIDEOS = 256  # well under the usual limit of open files


@dataclass(frozen=True)
class Trial:
    first_s: float  # from opening the data set to being ready, with an empty cache
    again_s: float
    peak_mb: float  # resident, before the baseline runs
    samples_hz: float
    baseline_hz: float
    speedup: float
    speedup_with_first: float  # over a whole Stage A, with `first_s` counted in


def run_trial(folder: Path, seconds: float, seed: int) -> Trial:
    os.environ |= {FOLDER_VARIABLE: str(folder / "cache"), LIMIT_VARIABLE: "1000"}
    first_s = _load(folder)[0]
    again_s, dataset, corpus = _load(folder)
    rng, length = np.random.default_rng(seed), len(dataset.episodes[0])
    frames = length * len(dataset)
    samples_hz = _BATCH * _calls_hz(lambda: corpus.actions(rng.integers(frames, size=_BATCH)), seconds)
    peak_mb = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6

    decode = video_decoder(dataset, Transforms(corpus.config).shrink)
    if not np.array_equal(decode(*divmod(frames - 1, length)), corpus.actions(np.array([frames - 1])).images[0]):
        raise RuntimeError("the cache and the baseline give different pictures")
    # The baseline draws from no more episodes than it can keep open, and is not timed while it opens them.
    episodes = min(len(dataset), _OPEN_VIDEOS // len(dataset.cameras))
    for episode in range(episodes):
        decode(episode, 0)
    baseline_hz = _calls_hz(lambda: decode(*divmod(int(rng.integers(episodes * length)), length)), seconds)
    with_first = (PASSES * frames / baseline_hz) / (first_s + PASSES * frames / samples_hz)
    return Trial(first_s, again_s, peak_mb, samples_hz, baseline_hz, samples_hz / baseline_hz, with_first)


def _load(folder: Path) -> tuple[float, Dataset, Corpus]:
    start_s = time.perf_counter()
    dataset = open_dataset(folder / "data")
    corpus = Corpus(join(dataset, []), fit_config([dataset], {}, RECIPES["default"]))
    return time.perf_counter() - start_s, dataset, corpus


def _calls_hz(call: Callable[[], object], seconds: float) -> float:
    start_s, calls = time.perf_counter(), 0
    while not calls or time.perf_counter() < start_s + seconds:
        call()
        calls += 1
    return calls / (time.perf_counter() - start_s)


def video_decoder(dataset: Dataset, shrink: Callable[[Pixels], Pixels]) -> Callable[[int, int], Pixels]:
    """LeRobot's way at its best, for pictures alone: videos stay open, and each sample decodes from a key frame."""
    converter = VideoReformatter()

    @lru_cache(_OPEN_VIDEOS)
    def opened(path: Path) -> av.container.InputContainer:
        container = av.open(str(path))
        container.streams.video[0].codec_context.thread_count = 1
        return container

    def picture(path: Path, frame: int) -> Pixels:
        stream = (container := opened(path)).streams.video[0]
        tick = round(frame / dataset.fps / float(stream.time_base or 1))
        container.seek(tick, stream=stream)
        found = next(each for each in container.decode(stream) if (each.pts or 0) >= tick)
        return shrink(np.asarray(converter.reformat(found, format="rgb24", threads=1).to_ndarray(), np.uint8))

    def sample(episode: int, frame: int) -> Pixels:
        return np.stack([picture(clip.files[0], frame) for clip in dataset.episodes[episode].clips.values()])

    return sample
