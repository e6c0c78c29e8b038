"""A function of tensors, replayed without Python. It needs no compiler, and takes a tenth of a second to record."""

import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


class Traced:
    """The first call for a single sample records it. A batch shares the cost of Python anyway, and runs as written."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._trace: Callable[..., Any] | None = None

    def __call__(self, *inputs: Tensor) -> Any:
        if len(inputs[0]) > 1 or not inputs[0].is_cpu:
            return self._function(*inputs)
        if self._trace is None:
            with warnings.catch_warnings(action="ignore"):  # that the shapes are fixed
                self._trace = torch.jit.trace(lambda *each: self._function(*each), inputs, check_trace=False)
        # Optimising would stop later calls to profile and compile them.
        with torch.jit.optimized_execution(False):  # type: ignore[attr-defined]
            return self._trace(*inputs)
