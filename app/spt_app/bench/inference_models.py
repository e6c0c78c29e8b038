"""Checkpoints of the published architectures with random weights, which take as long to run as trained ones."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from spt.model.checkpoint import Checkpoint
from spt.model.config import Config, Normalisation
from spt.model.network import Network
from spt.model.vlm.hub import Pretrained
from spt.model.vlm.script import STARVLA_QUERY, starvla_template
from spt.preference import Prompt

_SPECIAL = {
    "qwen3_vl": ["<|image_pad|>", "<|im_start|>", "<|im_end|>", "<|vision_start|>", "<|vision_end|>", "<|video_pad|>"],
    "idefics3": ["<image>", "<|im_start|>", "<end_of_utterance>", "<fake_token_around_image>", "<global-img>"],
}
_STEPS, _JOINTS = 50, 14  # StarVLA's chunk


def smolvlm_256m() -> dict[str, Any]:
    text = {"hidden_size": 576, "intermediate_size": 1536, "num_hidden_layers": 30, "vocab_size": 49280}
    text |= {"num_attention_heads": 9, "num_key_value_heads": 3, "head_dim": 64}
    tower = {"hidden_size": 768, "intermediate_size": 3072, "num_hidden_layers": 12, "num_attention_heads": 12}
    return {
        "model_type": "idefics3",
        "text_config": {"model_type": "llama", "pad_token_id": 2, **text},
        "vision_config": {"image_size": 512, "patch_size": 16, **tower},
        "scale_factor": 4,
        "image_token_id": 0,
        "pad_token_id": 2,
    }


def qwen3_vl_4b(narrowing: int) -> dict[str, Any]:
    """Its widths, heads and vocabulary are divided by `narrowing`, so each part keeps its share of the work."""
    text = {"hidden_size": 2560, "intermediate_size": 9728, "vocab_size": 151936}
    text |= {"num_attention_heads": 32, "num_key_value_heads": 8}
    tower = {"hidden_size": 1024, "intermediate_size": 4096, "num_heads": 16, "out_hidden_size": 2560}
    text, tower = ({name: size // narrowing for name, size in each.items()} for each in (text, tower))
    turns = {"rope_type": "default", "rope_theta": 5_000_000, "mrope_section": [24, 20, 20]}
    return {
        "model_type": "qwen3_vl",
        "text_config": {"num_hidden_layers": 36, "head_dim": 128, "rope_parameters": turns, **text},
        "vision_config": {"depth": 24, "patch_size": 16, "deepstack_visual_indexes": [5, 11, 17], **tower},
        "tie_word_embeddings": True,
        "image_token_id": 0,
        "vision_start_token_id": 3,
        "vision_end_token_id": 4,
        "video_token_id": 5,
    }


@dataclass(frozen=True)
class Model:
    title: str
    architecture: dict[str, Any]
    image_size: int
    starvla: bool = False  # its layout and head. Otherwise they are what `spt train` gives by default

    def write(self, folder: Path, seed: int) -> Checkpoint:
        config = _starvla_robot() if self.starvla else Checkpoint.open("push_bowl").config
        template = starvla_template(_STEPS) if self.starvla else None
        prompt = Prompt.of(config.instruction, config.preference, config.axes)
        tokenizer = made_up_tokenizer(self.architecture["model_type"], " ".join([*prompt.sentences, template or ""]))
        pretrained = Pretrained(
            "random", self.architecture, dict.fromkeys(["image_mean", "image_std"], (0.5,) * 3), tokenizer
        )
        backbone = pretrained.describe(self.image_size, _STEPS if self.starvla else 4, "full", template)
        config = config.model_copy(update={"backbone": backbone, "image_size": self.image_size, "adapted": False})
        torch.manual_seed(seed)
        weights, noise = Network(config, torch.bfloat16).state_dict(), (0.02 * torch.randn(2**23 + 9)).bfloat16()
        for name, weight in weights.items():
            if name.startswith(("recognizer.backbone.model.", "recognizer.backbone.lm_head.")):
                _fill(name, weight, noise)
        weights["recognizer.backbone.tokenizer"] = pretrained.tokenizer_weight
        return Checkpoint.save(folder, config, weights, dtype=torch.bfloat16)


def _fill(name: str, weight: torch.Tensor, noise: torch.Tensor) -> None:
    """Drawing billions of numbers afresh would take longer than the benchmark."""
    if weight.ndim == 1:
        weight.fill_(name.endswith("weight"))
        return
    for piece in weight.view(-1).split(len(noise) // 2):
        first = int(torch.randint(len(noise) // 2, ()))
        piece.copy_(noise[first : first + len(piece)])


def _starvla_robot() -> Config:
    """Two arms' absolute joints, from three views and no state."""
    config, names = Checkpoint.open("push_bowl").config, tuple(f"joint_{index}" for index in range(_JOINTS))
    zeros, ones = [0.0] * _JOINTS, [1.0] * _JOINTS
    scales = Normalisation(
        state_mean=zeros, state_scale=ones, action_center=[zeros] * _STEPS, action_reach=[ones] * _STEPS
    )
    changes = {"cameras": ("head", "left", "right"), "state_names": names, "action_names": names, "horizon": _STEPS}
    changes |= {"space": "relative", "origins": (None,) * _JOINTS, "normalisation": scales, "head": "l1"}
    return Config.model_validate(dict(config) | changes | {"proprioception": False, "bandwidth_hz": None})


def made_up_tokenizer(kind: str, text: str) -> bytes:
    """Each word of `text` is one token, as nearly all are for the real tokenizers."""
    tokenizer, alphabet = Tokenizer(models.BPE()), pre_tokenizers.ByteLevel.alphabet()
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    trainer = trainers.BpeTrainer(special_tokens=_SPECIAL[kind], initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator([f"User: {text}", f"user\n{text}", STARVLA_QUERY], trainer)
    return str(tokenizer.to_str()).encode()
