"""A batch of scripts as one row of tokens, in which an opening that several share is read once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from spt.arrays import Ints
from spt.model.vlm.script import Script


@dataclass(frozen=True)
class Packing:
    """The row is the distinct openings and then the bodies, each padded at its end. Places count along it."""

    tokens: Tensor
    positions: Tensor  # (3, tokens): in time, down and across
    images: Tensor  # the places of all image tokens
    soft: Tensor  # (batch, n)
    ends: Tensor  # (batch): the last token of each body
    owners: Tensor  # (batch): its opening
    openings: int
    visible: Tensor  # (batch, 1, body, opening + body)

    @classmethod
    def of(cls, scripts: Sequence[Script], image_side: int, grid: bool, device: torch.device) -> Self:
        """An image is `image_side` tokens across. With `grid`, they are numbered by row and column."""
        openings = list(dict.fromkeys(script.opening for script in scripts))
        opening, body = max(map(len, openings)), max(len(script.body) for script in scripts)
        starts = len(openings) * opening + body * np.arange(len(scripts))
        padded = [_padded(each, opening) for each in openings] + [_padded(each.body, body) for each in scripts]
        positions = [np.tile(np.arange(opening), (3, len(openings)))]
        positions += [_positions(script, body, image_side if grid else 1) for script in scripts]
        firsts = np.array([at + first for at, each in zip(starts, scripts, strict=True) for first in each.images], int)
        keys, lengths = np.arange(opening + body), np.array([len(script.opening) for script in scripts])
        earlier = (keys >= opening) & (keys <= opening + np.arange(body)[:, None])
        arrays = {
            "tokens": np.concatenate(padded),
            "positions": np.concatenate(positions, axis=1),
            "images": (firsts[:, None] + np.arange(image_side**2)).ravel(),
            "soft": starts[:, None] + [script.soft for script in scripts],
            "ends": starts + [len(script.body) - 1 for script in scripts],
            "owners": np.array([openings.index(script.opening) for script in scripts]),
            "visible": (keys < lengths[:, None, None, None]) | earlier,
        }
        return cls(openings=len(openings), **{name: torch.from_numpy(x).to(device) for name, x in arrays.items()})

    def attend(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        """(1, tokens, heads, width) from three (1, heads, tokens, width)."""
        (query_0, query_1), (key_0, key_1), (value_0, value_1) = map(self._parts, (query, key, value))
        learning_on_cpu = query.requires_grad and query.is_cpu
        attention: Callable[..., Tensor] = (
            _by_products if learning_on_cpu else nn.functional.scaled_dot_product_attention
        )
        key_1 = torch.cat([key_0.index_select(0, self.owners), key_1], dim=2)
        value_1 = torch.cat([value_0.index_select(0, self.owners), value_1], dim=2)
        if not query.is_cpu:  # or, given a mask, a GPU would fall back on its slowest kernel, and keep every score
            key_1, value_1 = (x.repeat_interleave(query.shape[1] // key.shape[1], dim=1) for x in (key_1, value_1))
        read = (
            attention(query_0, key_0, value_0, is_causal=True, enable_gqa=True),
            attention(query_1, key_1, value_1, self.visible, enable_gqa=True),
        )
        return torch.cat([each.transpose(1, 2).flatten(0, 1) for each in read])[None]

    def _parts(self, heads: Tensor) -> tuple[Tensor, Tensor]:
        batch, _, body, keys = self.visible.shape
        openings, bodies = heads[0].transpose(0, 1).split([self.openings * (keys - body), batch * body])
        openings, bodies = openings.unflatten(0, (self.openings, -1)), bodies.unflatten(0, (batch, -1))
        return openings.transpose(1, 2), bodies.transpose(1, 2)


@torch.autocast("cpu", enabled=False)  # type: ignore[untyped-decorator]
def _by_products(query: Tensor, key: Tensor, value: Tensor, visible: Tensor | None = None, **_: bool) -> Tensor:
    """Attention, causal unless told what is `visible`. On a CPU, the fused kernel's backward pass is far slower."""
    batch, heads, tokens, width = query.shape
    visible = torch.ones(tokens, tokens, dtype=torch.bool).tril() if visible is None else visible
    scores: Tensor = (query.float() * width**-0.5).reshape(batch, key.shape[1], -1, width) @ key.float().mT
    shares = (scores.view(batch, heads, tokens, -1) + torch.where(visible, 0.0, -torch.inf)).softmax(dim=-1)
    return (shares.view_as(scores) @ value.float()).view(query.shape).to(value.dtype)


def _padded(tokens: Sequence[int], length: int) -> Ints:
    return np.pad(np.array(tokens, np.int64), (0, length - len(tokens)))


def _positions(script: Script, length: int, side: int) -> Ints:
    positions = np.tile(len(script.opening) + np.arange(length), (3, 1))
    grid = np.indices((1, side, side)).reshape(3, -1)
    for first in script.images:
        positions[:, first : first + side**2] = positions[0, first] + grid
        positions[:, first + side**2 :] -= side**2 - side
    return positions
