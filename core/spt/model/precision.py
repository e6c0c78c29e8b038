"""Which device to use, and which number format it is good at."""

import torch

from spt.model.config import Config, VlmConfig


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def quick_dtype(device: torch.device) -> torch.dtype:
    # Without hardware for it, bfloat16 is a hundred times slower than float32.
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float32
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def autocast(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=quick_dtype(device) == torch.bfloat16)


def device_for(config: Config) -> torch.device:
    """Outside training, `nano` is so small that a GPU would only add the time to reach it."""
    return best_device() if isinstance(config.backbone, VlmConfig) else torch.device("cpu")


def running(config: Config, device: torch.device) -> torch.autocast:
    """How a backbone runs outside training."""
    return autocast(device) if isinstance(config.backbone, VlmConfig) else torch.autocast(device.type, enabled=False)
