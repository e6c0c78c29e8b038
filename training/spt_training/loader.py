"""Batches, made while the device works on earlier ones."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import is_dataclass, replace
from itertools import islice
from typing import Any, TypeVar

import torch
from torch import Tensor

T = TypeVar("T")

_THREADS = 4  # they spend most of their time reading files


def load(draw: Callable[[int], T], steps: range, device: torch.device) -> Iterator[T]:
    """What `draw` gives for each step, on the device. A CPU has no idle time in which to work ahead."""
    if device.type == "cpu":
        return map(draw, steps)
    gpu = torch.cuda.current_device()

    def pinned(step: int) -> T:
        with torch.cuda.device(gpu):  # a new thread starts on the first
            return _each_tensor(draw(step), Tensor.pin_memory)

    return (_each_tensor(drawn, lambda x: x.to(device, non_blocking=True)) for drawn in ahead(pinned, steps))


def ahead(draw: Callable[[int], T], steps: range) -> Iterator[T]:
    with ThreadPoolExecutor(_THREADS) as pool:
        coming = (pool.submit(draw, step) for step in steps)
        waiting = deque(islice(coming, _THREADS))
        while waiting:
            waiting.extend(islice(coming, 1))
            yield waiting.popleft().result()


def _each_tensor(value: T, change: Callable[[Tensor], Tensor]) -> T:
    changed: Any = value
    if isinstance(value, Tensor):
        changed = change(value)
    elif isinstance(value, list):
        changed = [_each_tensor(each, change) for each in value]
    elif is_dataclass(value) and not isinstance(value, type):
        changed = replace(value, **{name: _each_tensor(each, change) for name, each in vars(value).items()})
    return changed  # type: ignore[no-any-return]
