"""`nano`, which is so small that its time goes on calls rather than on arithmetic."""

from collections.abc import Sequence
from functools import lru_cache

import torch
from torch import Tensor, nn

from spt.model.fast.block import Block, causal_mask
from spt.model.fast.products import has_onednn
from spt.model.nano import TEXT_TOKENS, Nano
from spt.preference import Prompt


class _Convolution(nn.Module):
    """With its weights laid out once, and its ReLU in the same pass."""

    def __init__(self, layer: nn.Conv2d, relu: bool) -> None:
        super().__init__()
        shape = layer.padding, layer.stride, layer.dilation, layer.groups
        weight = torch.ops.mkldnn._reorder_convolution_weight(layer.weight, *shape)
        self._arguments = weight, layer.bias, *shape, "relu" if relu else "none", list[float](), ""

    def forward(self, pixels: Tensor) -> Tensor:
        return torch.ops.mkldnn._convolution_pointwise(pixels, *self._arguments)  # type: ignore[no-any-return]


class QuickNano:
    def __init__(self, nano: Nano) -> None:
        self._nano, self._blocks = nano, [Block(layer) for layer in nano.decoder.layers]
        self._prompted = lru_cache(64)(nano.read_prompts)
        places = torch.arange(TEXT_TOKENS + 1 + len(nano.stems) + nano.queries, device=nano.query_tokens.device)[None]
        self._turns = tuple(each[:, :, None] for each in nano.decoder.rotary_emb(nano.query_tokens, places))
        self._mask = causal_mask(places >= 0, places.shape[1], torch.float32)
        if places.is_cpu and has_onednn():
            for stem in nano.stems:
                layers = stem.convolutions[::2]
                stem.convolutions = nn.Sequential(*(_Convolution(each, each is not layers[-1]) for each in layers))

    def read_queries(self, images: Tensor, features: Tensor, prompts: Sequence[Prompt]) -> Tensor:
        hidden = self._nano.tokens(images, features, *self._prompted(tuple(prompts)))
        for block in self._blocks:
            hidden = block(hidden, self._turns, self._mask)[0]
        return self._nano.decoder.norm(hidden[:, -self._nano.queries :])  # type: ignore[no-any-return]
