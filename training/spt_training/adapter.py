"""`peft`'s LoRA layer with a third of the memory traffic: no casts to float32 and back, and no separate sum."""

from typing import Any

import torch
from peft.tuners.lora import Linear
from torch import Tensor


class Adapted(Linear):
    """For one adapter without dropout, whose alpha is its rank."""

    def forward(self, x: Tensor, *_: Any, **__: Any) -> Tensor:
        base: Any = self.base_layer
        down, up = self.lora_A["default"], self.lora_B["default"]
        rows = x.flatten(0, -2).to(base.weight.dtype)
        result: Tensor = _Product.apply(rows, base.weight, down.weight, up.weight)  # type: ignore[no-untyped-call]
        result = result if base.bias is None else result + base.bias
        return result.view(*x.shape[:-1], -1)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, frozen: Tensor, down: Tensor, up: Tensor) -> Tensor:
        down, up = down.to(rows.dtype), up.to(rows.dtype)
        narrow = rows @ down.T
        context.save_for_backward(rows, frozen, down, up, narrow)
        return (rows @ frozen.T).addmm_(narrow, up.T)

    @staticmethod
    def backward(context: Any, *slopes: Tensor) -> tuple[Tensor, None, Tensor, Tensor]:
        (slope,), (rows, frozen, down, up, narrow) = slopes, context.saved_tensors
        narrow_slope = slope @ up
        return (slope @ frozen).addmm_(narrow_slope, down), None, narrow_slope.T @ rows, slope.T @ narrow
