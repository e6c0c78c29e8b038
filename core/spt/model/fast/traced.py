"""A function of tensors, replayed without Python. It needs no compiler, and takes a tenth of a second to record."""

import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

_MOST_ROWS = 8


class Traced:
    """The first call with each size of batch records it. A replay leaves Python free for a server's other threads."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._traces: dict[int, Callable[..., Any]] = {}

    def __call__(self, *inputs: Tensor) -> Any:
        if (rows := len(inputs[0])) > _MOST_ROWS or not inputs[0].is_cpu:
            return self._function(*inputs)
        if rows not in self._traces:
            with warnings.catch_warnings(action="ignore"):  # that the shapes are fixed
                self._traces[rows] = torch.jit.trace(lambda *each: self._function(*each), inputs, check_trace=False)
        # Optimising would stop later calls to profile and compile them.
        with torch.jit.optimized_execution(False):  # type: ignore[attr-defined]
            return self._traces[rows](*inputs)
