"""A pretrained model from a Hugging Face id or a folder. Only JSON and safetensors are read: no code, no pickle."""

import json
import math
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
from huggingface_hub import snapshot_download
from huggingface_hub.constants import HF_HUB_CACHE
from huggingface_hub.errors import HFValidationError
from safetensors import SafetensorError
from transformers import AutoModelForImageTextToText

from spt.errors import UserError, validating
from spt.model.config import Tuning, VlmConfig
from spt.model.network import Weights
from spt.model.vlm.architecture import FAMILIES, architecture_of, only_sizes
from spt.progress import tell

_DESCRIPTION = ["config.json", "preprocessor_config.json", "processor_config.json", "tokenizer.json"]
_WEIGHTS = ["model*.safetensors", "model.safetensors.index.json"]
_QWEN_LEAST_PX = 256  # its processor scales smaller pictures up to this


@dataclass(frozen=True)
class Pretrained:
    source: str
    architecture: dict[str, Any]
    preprocessing: dict[str, Any]
    tokenizer: bytes

    @classmethod
    def open(cls, source: str) -> Self:
        """No weights are fetched yet."""
        folder = _fetch(source, _DESCRIPTION)
        try:
            architecture = json.loads((folder / "config.json").read_bytes())
            if (kind := architecture.get("model_type")) not in FAMILIES:
                raise UserError(f"{source} is a model of type {kind}. A backbone is nano, a Qwen3-VL or a SmolVLM.")
            if "quantization_config" in architecture:
                raise UserError(f"{source} is quantised, and can't be trained. Give the model that it was made from.")
            # Since its version 5, `transformers` saves this inside the processor's file.
            described = next(file for name in _DESCRIPTION[1:3] if (file := folder / name).exists())
            preprocessing = json.loads(described.read_bytes())
            tokenizer = (folder / "tokenizer.json").read_bytes()
        except UserError:
            raise
        except (OSError, ValueError, AttributeError, StopIteration) as error:
            raise UserError(
                f"{source} is not a whole model: {str(error) or 'it has no preprocessor_config.json'}. "
                "It needs config.json, preprocessor_config.json, tokenizer.json and safetensors weights."
            ) from None
        return cls(source, only_sizes(architecture), preprocessing.get("image_processor", preprocessing), tokenizer)

    def describe(self, image_size: int, queries: int, tuning: Tuning, template: str | None = None) -> VlmConfig:
        with validating(self.source):
            config = VlmConfig(
                name=self.architecture["model_type"],
                source=Path(self.source).resolve().name if Path(self.source).is_dir() else self.source,
                architecture=self.architecture,
                tokenizer_bytes=len(self.tokenizer),
                tower_size=image_size,
                pixel_mean=self.preprocessing.get("image_mean", ()),
                pixel_std=self.preprocessing.get("image_std", ()),
                queries=queries,
                template=template,
                tuning=tuning,
            )
        step = FAMILIES[config.name].token_px(architecture_of(config))
        wanted = max(image_size, _QWEN_LEAST_PX) if template and config.name == "qwen3_vl" else image_size
        return config.model_copy(update={"tower_size": math.ceil(wanted / step) * step})

    @property
    def tokenizer_weight(self) -> torch.Tensor:
        return torch.frombuffer(bytearray(self.tokenizer), dtype=torch.uint8)

    def weights(self, config: VlmConfig) -> Weights:
        """Named as in a `Vlm`, and in the files' own precision."""
        folder = _fetch(self.source, _DESCRIPTION + _WEIGHTS)
        try:
            loaded: Any = AutoModelForImageTextToText.from_pretrained(
                folder, config=architecture_of(config), use_safetensors=True, output_loading_info=True
            )
        except (OSError, RuntimeError, SafetensorError) as error:
            raise UserError(f"can't read the weights of {self.source}: {error}") from None
        whole, loading = loaded
        if missing := sorted(loading["missing_keys"]):
            raise UserError(f"{self.source} lacks {len(missing)} weights, such as {missing[0]}. Copy it again.")
        weights = whole.state_dict() | {"tokenizer": self.tokenizer_weight}
        if whole.config.tie_word_embeddings:
            del weights["lm_head.weight"]
        return dict(weights)


def _announce(source: str, patterns: list[str]) -> None:
    with suppress(OSError, HFValidationError):  # the cache may still have it, and if not, the download says why
        files = snapshot_download(source, allow_patterns=patterns, dry_run=True)
        if size_bytes := sum(file.file_size or 0 for file in files if file.will_download):
            tell(f"Downloading {size_bytes / 1e6:,.0f} MB of {source} into {HF_HUB_CACHE}. HF_HOME moves that folder.")


def _fetch(source: str, patterns: list[str]) -> Path:
    if Path(source).is_dir():
        return Path(source)
    # A mistyped folder must not be sent to the hub as a name.
    if source.count("/") != 1 or Path(source).parent.is_dir():
        raise UserError(
            f'backbone "{source}" is not nano, a folder, or a Hugging Face id such as Qwen/Qwen3-VL-4B-Instruct.'
        )
    _announce(source, patterns)
    try:
        return Path(snapshot_download(source, allow_patterns=patterns))
    except (OSError, HFValidationError) as error:
        cause = str(error).strip().splitlines()[0]
        raise UserError(f"can't download {source}: {cause} Check its name, or give a folder that holds it.") from None
