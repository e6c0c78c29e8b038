"""A decoder layer's own arithmetic, with fewer passes over memory, and less kept for the backward pass."""

import ctypes
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn


def keep_freed_memory() -> None:
    """Or the C library would return much of it after each step, and the kernel would clear it again in the next."""
    trim_threshold, mmap_threshold = -1, -3
    for option, size_bytes in ((trim_threshold, 2**31 - 1), (mmap_threshold, 2**25)):  # the most that each takes
        ctypes.CDLL(None).mallopt(option, size_bytes)


def make_lean(layer: Any, dtype: torch.dtype) -> None:
    """`layer` is Llama's or Qwen's, and its matrices are multiplied in `dtype`."""
    for norm in (module for module in layer.modules() if type(module).__name__.endswith("RMSNorm")):
        norm.forward = partial(_norm, norm, dtype)
    layer.self_attn.register_forward_pre_hook(partial(_turns_as, dtype), with_kwargs=True)


def _turns_as(dtype: torch.dtype, _: nn.Module, arguments: Any, options: dict[str, Any]) -> Any:
    """Or queries and keys would be widened to float32 to be turned."""
    return arguments, options | {"position_embeddings": tuple(x.to(dtype) for x in options["position_embeddings"])}


def _norm(module: Any, dtype: torch.dtype, x: Tensor) -> Tensor:
    """In `dtype`, so that the layers that read it don't each make a copy."""
    if not x.is_cpu:  # a GPU has one kernel for it
        return nn.functional.rms_norm(x, x.shape[-1:], module.weight.to(x.dtype), module.variance_epsilon).to(dtype)
    unit = _Unit.apply(x, module.variance_epsilon, dtype)  # type: ignore[no-untyped-call]
    return unit * module.weight.to(dtype)  # type: ignore[no-any-return]


class _Unit(torch.autograd.Function):
    """Rows scaled to a mean square of 1."""

    @staticmethod
    def forward(context: Any, x: Tensor, epsilon: float, dtype: torch.dtype) -> Tensor:
        wide = x.float()
        scale = (torch.linalg.vector_norm(wide, dim=-1, keepdim=True).square() / x.shape[-1] + epsilon).rsqrt()
        unit: Tensor = (wide * scale).to(dtype)
        context.save_for_backward(unit, scale.to(x.dtype))
        return unit

    @staticmethod
    def backward(context: Any, *slopes: Tensor) -> tuple[Tensor, None, None]:
        (slope,), (unit, scale) = slopes, context.saved_tensors
        along = (slope * unit).sum(dim=-1, keepdim=True)
        return torch.addcmul(slope, unit, along, value=-1 / unit.shape[-1]).to(scale.dtype).mul_(scale), None, None
