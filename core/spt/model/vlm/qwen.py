"""Qwen3-VL, whose tower also feeds the decoder's first layers."""

from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers.vision_utils import get_vision_interpolation_indices_and_weights, get_vision_position_ids

from spt.model.vlm.family import Family


class Qwen3Vl(Family):
    user = "user\n"
    assistant = ("<|im_end|>", "\n", "<|im_start|>", "assistant\n")
    before_image = ("<|vision_start|>",)
    after_image = ("<|vision_end|>",)
    grid_positions = True

    def token_px(self, architecture: Any) -> int:
        return int(architecture.vision_config.patch_size * architecture.vision_config.spatial_merge_size)

    def language(self, model: Any) -> Any:
        return model.language_model

    def tower(self, model: Any) -> list[nn.Module]:
        return [model.visual]

    def tower_layers(self, model: Any) -> Any:
        return model.visual.blocks

    def see(self, model: Any, pixels: Tensor) -> Tensor:
        """The tower's own forward pass takes images of any size, and so attends to them one at a time."""
        visual, images = model.visual, len(pixels)
        merge, patch = visual.spatial_merge_size, visual.patch_size
        side = pixels.shape[-1] // patch
        blocks = pixels.reshape(images, 3, side // merge, merge, patch, side // merge, merge, patch)
        patches = blocks.permute(0, 2, 5, 3, 6, 1, 4, 7).reshape(images, side * side, -1)
        embed = visual.patch_embed.proj  # over two frames, which for a still are the same
        hidden = nn.functional.linear(patches, embed.weight.float().sum(dim=2).flatten(1), embed.bias.float())
        rows, shares, places = _grid(side, merge, visual.num_grid_per_side, pixels.device)
        hidden = (hidden + (visual.pos_embed(rows) * shares[..., None]).sum(dim=1)).flatten(0, 1)
        turns = tuple(each.repeat(images, 1) for each in visual.rotary_emb(hidden, places))
        whole, attend = torch.tensor([0, len(hidden)], device="cpu"), partial(_attend_within, images)
        deep: list[Tensor] = []
        for depth, block in enumerate(visual.blocks):
            hidden = block(hidden, cu_seqlens=whole, position_embeddings=turns, attend=attend)
            if depth in visual.deepstack_visual_indexes:
                deep.append(visual.deepstack_merger_list[len(deep)](hidden))
        levels: Tensor = torch.stack([visual.merger(hidden), *deep]).unflatten(1, (images, -1))
        return levels.transpose(0, 1)


@cache
@torch.inference_mode(False)
def _grid(side: int, merge: int, learned_side: int, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """For each patch: the learned positions around it, their shares, and its row and column."""
    shape = torch.tensor([[1, side, side]])
    rows, shares = get_vision_interpolation_indices_and_weights(shape, learned_side, "bilinear", True, merge)
    return rows.to(device), shares.to(device), get_vision_position_ids(shape, merge).to(device)


def _attend_within(images: int, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    apart = (each[0].unflatten(1, (images, -1)).transpose(0, 1) for each in (query, key, value))
    return nn.functional.scaled_dot_product_attention(*apart).transpose(1, 2).flatten(0, 1)[None]
