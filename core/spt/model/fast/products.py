"""Linear layers in the form that the device multiplies quickest."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor, nn

LEAST_WEIGHTS = 2**16  # on a smaller matrix, calling oneDNN takes longer than it saves
_ROWS = 64  # oneDNN lays weights out for a number of rows, and then serves any other from the same layout
_ROUNDER = 1.5 * 2**23  # added to a small float, it leaves the nearest integer in the lowest byte
_TINY = 1e-20
_AFTER: dict[bool, tuple[str, list[float], str]] = {False: ("none", [], ""), True: ("gelu", [], "tanh")}

Norm = nn.LayerNorm | nn.RMSNorm


def has_onednn() -> bool:
    return torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")


class Product(nn.Module):
    """Its input may first pass through a `norm`, and its result through the tanh form of `gelu`."""

    weight: Tensor
    bias: Tensor | None

    def __init__(self, *layers: nn.Linear, norm: Norm | None = None, gelu: bool = False, packed: bool = True) -> None:
        """Several layers that read the same input become one, with their results side by side."""
        super().__init__()
        weight = torch.cat([layer.weight.detach().flatten(1) for layer in layers])
        bias = None if layers[0].bias is None else torch.cat([layer.bias.detach() for layer in layers])
        self.norm, self.gelu, self.dtype = norm, gelu, weight.dtype
        self._packed = packed and weight.is_cpu and weight.numel() >= LEAST_WEIGHTS and has_onednn()
        weight = torch.ops.mkldnn._reorder_linear_weight(weight, _ROWS) if self._packed else weight
        self.register_buffer("weight", weight)
        self.register_buffer("bias", bias)

    def forward(self, inputs: Tensor, onto: Tensor | None = None) -> Tensor:
        inputs = (inputs if self.norm is None else self.norm(inputs)).to(self.dtype)
        if self._packed:
            result: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, self.weight, self.bias, *_AFTER[self.gelu])
        else:
            result = nn.functional.linear(inputs, self.weight, self.bias)
            result = nn.functional.gelu(result, approximate="tanh") if self.gelu else result
        return result if onto is None else onto + result


class Levelling(NamedTuple):
    """For each input of a product: its usual value, and a factor that brings its swings in line with the others'."""

    center: Tensor
    factor: Tensor
    zero: int = 128  # the byte that stands for it. After a GELU, most of the bytes are needed above it


class Int8Product(nn.Module):
    """Bytes times bytes. A few of a pretrained model's inputs are so large that they would leave the rest no digits.

    So inputs are levelled first, and the weights and the bias take up the difference. The size of a step is then
    found from the input itself, so that a scene unlike any in calibration is never clipped.
    """

    def __init__(self, exact: Product, levelling: Levelling, dtype: torch.dtype) -> None:
        """`dtype` is that of a result that goes onto nothing."""
        super().__init__()
        weight, (center, factor, self._zero) = exact.weight.to_dense().float(), levelling
        self._bias = weight @ center + (0 if exact.bias is None else exact.bias.float())
        weight = weight / factor
        steps = weight.abs().amax(dim=1).clamp(min=_TINY) / 127
        rounded = weight.div_(steps[:, None]).round_().to(torch.int8)
        packed = torch.ops.onednn.qlinear_prepack(rounded, [_ROWS, len(center)])
        self._weights = packed, steps, torch.zeros(len(steps), dtype=torch.long)
        self._after, self._dtype = _AFTER[exact.gelu], dtype
        self._rounder = torch.full_like(center, _ROUNDER + self._zero)
        self._level = _leveller(exact.norm, factor, -center * factor)

    def forward(self, inputs: Tensor, onto: Tensor | None = None) -> Tensor:
        """Unless it has a norm, it may write over its inputs."""
        level, below, above = self._level(inputs.float()), self._zero, 255 - self._zero
        if onto is None:  # these inputs come from a norm, so all tokens can share a step
            low, high = torch.aminmax(level)
            step = max(-low.item() / below, high.item() / above, _TINY)
            torch.add(self._rounder, level, alpha=1 / step, out=level)
            return self._multiply(level, step, self._bias, self._dtype)
        reach = (
            level.amin(-1, keepdim=True).mul_(-above / below).clamp_(min=_TINY).maximum(level.amax(-1, keepdim=True))
        )
        torch.addcmul(self._rounder, level, reach.reciprocal(), value=above, out=level)
        result = self._multiply(level, 1 / above, None, torch.float32)
        return torch.addcmul(self._bias, result, reach, out=result).add_(onto)

    def _multiply(self, rounded: Tensor, step: float, bias: Tensor | None, dtype: torch.dtype) -> Tensor:
        inputs, multiply = rounded.view(torch.int32).to(torch.uint8), torch.ops.onednn.qlinear_pointwise.default
        return multiply(inputs, step, self._zero, *self._weights, bias, 1.0, 0, dtype, *self._after)  # type: ignore[no-any-return]


def _leveller(norm: Norm | None, factor: Tensor, shift: Tensor) -> Callable[[Tensor], Tensor]:
    """The norm, times `factor`, plus `shift`, in the fewest passes over the input."""
    if norm is None:
        return lambda inputs: torch.addcmul(shift, inputs, factor, out=inputs)
    gain = norm.weight * factor
    if isinstance(norm, nn.LayerNorm):
        bias, eps = norm.bias * factor + shift, norm.eps
        return lambda inputs: torch.layer_norm(inputs, gain.shape, gain, bias, eps)
    gain, least = gain * len(gain) ** 0.5, torch.tensor((norm.eps or 0) * len(gain)).sqrt()

    def level(inputs: Tensor) -> Tensor:
        unit = inputs * torch.linalg.vector_norm(inputs, dim=-1, keepdim=True).hypot_(least).reciprocal_()
        return torch.addcmul(shift, unit, gain, out=unit)

    return level


@cache
def multiplies_bytes() -> bool:
    """Whether this CPU has VNNI. Without it, sums of bytes overflow 16 bits on their way, and are wrong."""
    if not has_onednn():
        return False
    ones, layer = torch.ones(_ROWS, 64), nn.utils.skip_init(nn.Linear, 64, 64, bias=False)
    nn.init.ones_(layer.weight)
    product = Int8Product(Product(layer), Levelling(0 * ones[0], ones[0]), torch.float32)
    return torch.allclose(product(ones.clone()), 64 * ones)


def with_products(module: nn.Module) -> None:
    """Replace its large linear layers."""
    for name, child in module.named_children():
        if isinstance(child, nn.Linear) and child.weight.numel() >= LEAST_WEIGHTS:
            setattr(module, name, Product(child))
        else:
            with_products(child)
