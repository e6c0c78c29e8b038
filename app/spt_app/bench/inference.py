"""`spt bench inference`: from raw camera frames to a chunk. The ways to get there take turns, on the same frames."""

import gc
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch

from spt.arrays import Floats, Pixels
from spt.control.kinematics import ARM_NAMES, HOME_RAD
from spt.data.dataset import open_dataset
from spt.model.checkpoint import Checkpoint
from spt.model.config import Config, VlmConfig
from spt.model.fast.calibrating import sparing
from spt.model.fast.calibration import Calibration, Drift
from spt.model.fast.levelling import Sample, candidates
from spt.model.fast.products import multiplies_bytes
from spt.model.memory import out_of_memory
from spt.model.policy import Policy
from spt.model.precision import best_device, device_for, quick_dtype
from spt.model.request import Request
from spt.model.transforms import Transforms
from spt.preference import Prompt
from spt.progress import tell
from spt_app.bench.findings import Findings, Result
from spt_app.bench.inference_baseline import Baseline
from spt_app.bench.inference_models import Model, qwen3_vl_4b, smolvlm_256m
from spt_app.commands.common import table

Scene = tuple[Mapping[str, Pixels], Floats]
Way = Callable[[Mapping[str, Pixels], Floats], Floats]

_FRAME = (640, 480)
_SCENES = 64
_LEAST_ROUNDS = 4
_FLOAT32_EVERY = 3  # rounds, where it is not the quickest plain dtype and would take most of the time
_OURS, _FLOAT32, _BFLOAT16, _NO_LOGITS = "spt.Policy", "plain float32", "plain bfloat16", "plain, one row of logits"
_GOAL = {"cpu": "2x, and 10 ms for nano on one core", "cuda": "4x, and 10 ms for Qwen3-VL-4B on an H100"}


@dataclass(frozen=True)
class Timing:
    seconds: float  # for each model
    cpu_time: bool


@dataclass(frozen=True)
class _Row:
    model: str
    way: str
    chunks: int
    p50_ms: float
    p99_ms: float
    drift: Drift | None


@out_of_memory("in the benchmark, which holds three copies of a model. Lower --qwen-width, or choose another --model.")
def run(
    names: Sequence[str], checkpoint: str | None, data: Path | None, narrowing: int | None, timing: Timing, seed: int
) -> Findings:
    device = best_device()
    cv2.setNumThreads(1)
    narrowing = narrowing or (1 if device.type == "cuda" else 2)
    names = names or (["qwen-starvla"] if device.type == "cuda" else ["nano", *_models(narrowing)])
    subjects = [(checkpoint, Checkpoint.open(checkpoint))] if checkpoint else _subjects(names, narrowing, seed)
    rows, results = [], []
    for title, subject in subjects:
        tell(f"timing {title}")
        timed = _compare(title, subject, _scenes(subject.config, data, seed), timing)
        ours, plain = timed[0], min((row for row in timed if row.way in (_FLOAT32, _BFLOAT16)), key=lambda r: r.p50_ms)
        results.append(Result(f"{title}: p50 in ms", ours.p50_ms, plain.p50_ms, plain.p50_ms / ours.p50_ms))
        rows += timed
    cells = [(r.model, r.way, r.chunks, f"{r.p50_ms:.4g}", f"{r.p99_ms:.4g}", *_percent(r.drift)) for r in rows]
    hardware = (
        torch.cuda.get_device_name(device) if device.type == "cuda" else f"a CPU, threads: {torch.get_num_threads()}"
    )
    lines = [
        table(["model", "way", "chunks", "p50, ms", "p99", "mean drift", "p99", "worst"], cells),
        f"Frames of {_FRAME[0]}x{_FRAME[1]}, on {hardware}{', in CPU time' * timing.cpu_time}."
        f" The goal is {_GOAL[device.type]}.",
        "Drift is the distance from float32's actions, as a share of their range. The goal is 1%.",
    ]
    if device.type == "cuda" and (checkpoint or "nano" in names):
        lines.append("A nano backbone does not use the GPU: its times are those of one core.")
    if not checkpoint and set(names) != {"nano"}:
        lines.append(
            "Random weights serve for timing. Where int8 can run, all their layers use it, unchecked. "
            "Their drift says nothing of a trained policy's: for that give --checkpoint and --data."
        )
    figures = {"hardware": hardware, "cpu_time": timing.cpu_time, "random_weights": not checkpoint}
    listed = [asdict(row) | {"drift": row.drift and row.drift.model_dump()} for row in rows]
    return Findings(results, figures | {"rows": listed}, lines)


def _percent(drift: Drift | None) -> list[str]:
    return [f"{share:.2%}" for share in (drift.mean, drift.p99, drift.worst)] if drift else [""] * 3


def _models(narrowing: int) -> dict[str, Model]:
    qwen = "Qwen3-VL-4B" + f" at 1/{narrowing} width" * (narrowing > 1)
    return {
        "smolvlm-128": Model("SmolVLM-256M, 2 x 128 px", smolvlm_256m(), 128),
        "smolvlm-256": Model("SmolVLM-256M, 2 x 256 px", smolvlm_256m(), 256),
        "qwen": Model(f"{qwen}, 2 x 256 px", qwen3_vl_4b(narrowing), 256),
        "qwen-starvla": Model(f"{qwen}, StarVLA's layout", qwen3_vl_4b(narrowing), 224, starvla=True),
    }


def _subjects(names: Sequence[str], narrowing: int, seed: int) -> Iterator[tuple[str, Checkpoint]]:
    for name in names:
        if name == "nano":
            yield "nano (billiards)", Checkpoint.open("billiards")
            continue
        with tempfile.TemporaryDirectory() as folder:
            model = _models(narrowing)[name]
            checkpoint = model.write(Path(folder), seed)
            if device_for(checkpoint.config).type == "cpu" and multiplies_bytes():
                _quantise(checkpoint, seed)
            yield model.title, checkpoint


def _quantise(checkpoint: Checkpoint, seed: int) -> None:
    """As `spt calibrate` would, without its check. That has no meaning for a head that was never trained."""
    config, transforms = checkpoint.config, Transforms(checkpoint.config)
    prompt = Prompt.of(config.instruction, config.preference, config.axes)
    samples = [
        Sample(
            torch.from_numpy(np.stack([*map(transforms.shrink, images.values())]))[None],
            transforms.features(state[None]),
            prompt,
        )
        for images, state in _scenes(config, None, seed + 1)[:2]
    ]
    found = candidates(checkpoint.network(quick_dtype(torch.device("cpu"))), samples, 0, transforms.code_units)
    Calibration(*sparing(found, 0), Drift(mean=0, p99=0, worst=0, chunks=0)).save(checkpoint)


def _scenes(config: Config, data: Path | None, seed: int) -> list[Scene]:
    rng, scenes = np.random.default_rng(seed), list[Scene]()
    if data:
        from spt_training.matching import conform

        episodes = conform(open_dataset(data), config).episodes
        for episode in (episodes[index] for index in rng.integers(len(episodes), size=_SCENES)):
            frame = int(rng.integers(len(episode)))
            images = {camera: np.asarray(cv2.resize(episode.image(camera, frame), _FRAME)) for camera in config.cameras}
            scenes.append((images, episode.states[frame].astype(float)))
        return scenes
    still = Request.blank(config, Prompt("")).state
    state = np.append(HOME_RAD, config.normalisation.state_mean[-1]) if config.state_names == ARM_NAMES else still
    for _ in range(_SCENES):
        blotches = rng.integers(256, size=(len(config.cameras), 6, 8, 3), dtype=np.uint8)
        pictures = (np.asarray(cv2.resize(each, _FRAME, interpolation=cv2.INTER_CUBIC)) for each in blotches)
        scenes.append((dict(zip(config.cameras, pictures, strict=True)), state))
    return scenes


def _ways(checkpoint: Checkpoint) -> dict[str, Way]:
    policy, device = Policy(checkpoint), device_for(checkpoint.config)
    policy.warm_up()
    plain = Baseline(checkpoint, policy.prompt(), torch.float32, device)
    ways: dict[str, Way] = {_OURS: policy.act, _FLOAT32: plain.act}
    if isinstance(checkpoint.config.backbone, VlmConfig):
        if quick_dtype(device) == torch.bfloat16:
            plain = Baseline(checkpoint, policy.prompt(), torch.bfloat16, device)
            ways[_BFLOAT16] = plain.act
        ways[_NO_LOGITS] = partial(plain.act, logits_to_keep=1)
    return ways


def _compare(title: str, checkpoint: Checkpoint, scenes: Sequence[Scene], timing: Timing) -> list[_Row]:
    threads = torch.get_num_threads()
    if checkpoint.config.backbone.name == "nano":
        torch.set_num_threads(1)
    try:
        times_s, chunks = _take_turns(_ways(checkpoint), scenes, timing)
    finally:
        torch.set_num_threads(threads)
    transforms, exact, rows = Transforms(checkpoint.config), chunks[_FLOAT32], []
    states = np.stack([scenes[scene][1] for scene in exact])
    codes = {way: transforms.codes(np.stack([own[scene] for scene in exact]), states) for way, own in chunks.items()}
    for way, own_s in times_s.items():
        drift = None if way == _FLOAT32 else Drift.between(codes[way], codes[_FLOAT32], transforms.code_units)
        p50_ms, p99_ms = (1000 * np.percentile(own_s, [50, 99])).tolist()
        rows.append(_Row(title, way, len(own_s), p50_ms, p99_ms, drift))
    return rows


def _take_turns(
    ways: Mapping[str, Way], scenes: Sequence[Scene], timing: Timing
) -> tuple[dict[str, list[float]], dict[str, dict[int, Floats]]]:
    """Each way's times, and its chunk for each scene that it saw."""
    times_s: dict[str, list[float]] = {way: [] for way in ways}
    chunks: dict[str, dict[int, Floats]] = {way: {} for way in ways}
    for act in ways.values():
        act(*scenes[-1])
    gc.collect()
    clock = time.process_time if timing.cpu_time else time.perf_counter
    done, end_s = 0, clock() + timing.seconds
    while done < _LEAST_ROUNDS or clock() < end_s:
        scene = done % len(scenes)
        for way, act in ways.items():
            if way != _FLOAT32 or _BFLOAT16 not in ways or done % _FLOAT32_EVERY == 0:
                began_s = clock()
                chunks[way][scene] = act(*scenes[scene])
                times_s[way].append(clock() - began_s)
        done += 1
    return times_s, chunks
