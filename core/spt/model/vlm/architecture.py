"""From a checkpoint's description to a `transformers` model without weights."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AutoConfig, AutoModel
from transformers.initialization import no_init_weights
from transformers.integrations.sdpa_attention import sdpa_attention_forward

from spt.model.config import VlmConfig
from spt.model.vlm.family import Family
from spt.model.vlm.qwen import Qwen3Vl
from spt.model.vlm.smolvlm import SmolVlm

FAMILIES: dict[str, Family] = {"qwen3_vl": Qwen3Vl(), "idefics3": SmolVlm(), "smolvlm": SmolVlm()}


def _attention(
    module: nn.Module, *tensors: Any, attend: Callable[..., Tensor] | None = None, **options: Any
) -> tuple[Tensor, None]:
    """A layer that is given `attend` leaves it to say which tokens see which."""
    return (attend(*tensors[:3]), None) if attend else sdpa_attention_forward(module, *tensors, **options)


AttentionInterface.register("spt", _attention)


def only_sizes(fields: Any) -> Any:
    """A configuration without the fields that name a local path, or code that `transformers` would download."""
    if not isinstance(fields, dict):
        return fields
    unwanted = ("_implementation", "auto_map", "quantization_config", "kernel_config")
    return {
        name: only_sizes(value)
        for name, value in fields.items()
        if not (str(name).startswith("_") or any(word in str(name) for word in unwanted))
    }


def architecture_of(config: VlmConfig) -> Any:
    return AutoConfig.for_model(**only_sizes(config.architecture) | {"model_type": config.name})


def empty_model(config: VlmConfig, dtype: torch.dtype) -> Any:
    """Its memory is not touched until weights are loaded into it."""
    with no_init_weights():
        model = AutoModel.from_config(architecture_of(config), dtype=dtype, attn_implementation="spt")
    for module in model.modules():
        if isinstance(module, nn.LayerNorm):  # they meet the float32 stream between the layers
            module.float()
    return model
