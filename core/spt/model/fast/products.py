"""Linear layers in the form that the device multiplies quickest."""

from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor, nn

LEAST_WEIGHTS = 2**16  # on a smaller matrix, calling oneDNN takes longer than it saves
_ROWS = 64  # oneDNN lays weights out for a number of rows, and then serves any other from the same layout
_ROUNDER = 1.5 * 2**23  # added to a small float, it leaves the nearest integer in the lowest byte


def has_onednn() -> bool:
    return torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")


class Product(nn.Module):
    """With `gelu`, its result passes through the tanh form of that."""

    weight: Tensor
    bias: Tensor | None

    def __init__(self, *layers: nn.Linear, gelu: bool = False, packed: bool = True) -> None:
        """Several layers that read the same input become one, with their results side by side."""
        super().__init__()
        weight = torch.cat([layer.weight.detach() for layer in layers])
        bias = None if layers[0].bias is None else torch.cat([layer.bias.detach() for layer in layers])
        self.gelu, self.dtype = gelu, weight.dtype
        self._packed = packed and weight.is_cpu and weight.numel() >= LEAST_WEIGHTS and has_onednn()
        self.register_buffer(
            "weight", torch.ops.mkldnn._reorder_linear_weight(weight, _ROWS) if self._packed else weight
        )
        self.register_buffer("bias", bias)

    def forward(self, inputs: Tensor, onto: Tensor | None = None) -> Tensor:
        inputs = inputs.to(self.dtype)
        if self._packed:
            after = ("gelu", [], "tanh") if self.gelu else ("none", [], "")
            result: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, self.weight, self.bias, *after)
        else:
            result = nn.functional.linear(inputs, self.weight, self.bias)
            result = nn.functional.gelu(result, approximate="tanh") if self.gelu else result
        return result if onto is None else onto + result


class Levelling(NamedTuple):
    """For each input of a product: its usual value, and a factor that brings its swings in line with the others'."""

    center: Tensor
    factor: Tensor


class Int8Product(nn.Module):
    """Bytes times bytes. A few of a pretrained model's inputs are so large that they would leave the rest no digits.

    So inputs are levelled first, and the weights and the bias take up the difference. The size of a step is then
    found from the input itself, so that a scene unlike any in calibration is never clipped.
    """

    def __init__(self, exact: Product, levelling: Levelling) -> None:
        super().__init__()
        weight = exact.weight.to_dense().float()
        self._gelu, self._dtype = exact.gelu, exact.dtype
        self._factor, self._shift = levelling.factor, -levelling.center * levelling.factor
        self._bias = weight @ levelling.center + (0 if exact.bias is None else exact.bias.float())
        weight = weight / levelling.factor
        self._steps = weight.abs().amax(dim=1).clamp(min=1e-20) / 127
        self._weight = torch.ops.onednn.qlinear_prepack(
            weight.div_(self._steps[:, None]).round_().to(torch.int8), [_ROWS, weight.shape[1]]
        )
        self._zeros, self._rounder = torch.zeros(len(weight), dtype=torch.long), torch.tensor(_ROUNDER + 128)

    def forward(self, inputs: Tensor, onto: Tensor | None = None) -> Tensor:
        level = inputs.to(torch.float32, copy=True)
        torch.addcmul(self._shift, level, self._factor, out=level)
        if onto is None:  # these inputs come from a norm, so all tokens can share a step
            low, high = torch.aminmax(level)
            step = max(-low.item(), high.item(), 1e-20) / 127
            torch.add(self._rounder, level, alpha=1 / step, out=level)
            return self._multiply(level, step, self._bias, self._dtype)
        steps = torch.maximum(level.amax(-1, keepdim=True), level.amin(-1, keepdim=True).neg_())
        steps.clamp_(min=1e-20).div_(127)
        torch.addcmul(self._rounder, level, steps.reciprocal(), out=level)
        result = self._multiply(level, 1.0, None, torch.float32)
        return torch.addcmul(self._bias, result, steps, out=result).add_(onto)

    def _multiply(self, rounded: Tensor, step: float, bias: Tensor | None, dtype: torch.dtype) -> Tensor:
        after = ("gelu", [], "tanh") if self._gelu else ("none", [], "")
        inputs, weights = rounded.view(torch.int32).to(torch.uint8), (self._weight, self._steps, self._zeros)
        return torch.ops.onednn.qlinear_pointwise(inputs, step, 128, *weights, bias, 1.0, 0, dtype, *after)  # type: ignore[no-any-return]


@cache
def multiplies_bytes() -> bool:
    """Whether this CPU has VNNI. Without it, sums of bytes overflow 16 bits on their way, and are wrong."""
    if not has_onednn():
        return False
    ones, layer = torch.ones(_ROWS, 64), nn.utils.skip_init(nn.Linear, 64, 64, bias=False)
    nn.init.ones_(layer.weight)
    product = Int8Product(Product(layer), Levelling(0 * ones[0], ones[0]))
    return torch.allclose(product(ones), 64 * ones)


def with_products(module: nn.Module) -> None:
    """Replace its large linear layers."""
    for name, child in module.named_children():
        if isinstance(child, nn.Linear) and child.weight.numel() >= LEAST_WEIGHTS:
            setattr(module, name, Product(child))
        else:
            with_products(child)
