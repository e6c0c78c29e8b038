"""Folders of the real Qwen3-VL and SmolVLM classes at a small size, with random weights and their own tokenizers."""

import json

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoConfig, AutoModelForImageTextToText

_TEXT = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "head_dim": 16, "vocab_size": 512}
_TEXT |= {"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.1}
_SPECIAL = {
    "qwen3_vl": ["<|image_pad|>", "<|im_start|>", "<|im_end|>", "<|vision_start|>", "<|vision_end|>", "<|video_pad|>"],
    "idefics3": ["<image>", "<|im_start|>", "<end_of_utterance>", "<fake_token_around_image>", "<global-img>"],
}
_ARCHITECTURES = {
    "qwen3_vl": {
        "text_config": _TEXT
        | {"rope_parameters": {"rope_type": "default", "rope_theta": 500, "mrope_section": [4, 2, 2]}},
        "vision_config": {"depth": 3, "hidden_size": 32, "intermediate_size": 64, "num_heads": 2}
        | {"out_hidden_size": 32, "num_position_embeddings": 36, "deepstack_visual_indexes": [1]}
        | {"initializer_range": 0.1},
        "vision_start_token_id": 3,
        "vision_end_token_id": 4,
        "video_token_id": 5,
        "tie_word_embeddings": True,
    },
    "idefics3": {
        "text_config": _TEXT | {"model_type": "llama", "pad_token_id": 511},
        "vision_config": {"num_hidden_layers": 2, "hidden_size": 32, "intermediate_size": 64}
        | {"num_attention_heads": 2, "image_size": 128, "patch_size": 16, "initializer_range": 0.1},
        "scale_factor": 2,
        "pad_token_id": 511,
    },
}
_SENTENCES = ["User: user\nassistant\nAssistant: Slide across. Preference: swing left wide right.", "🔍"] * 3


def write_small_vlm(folder, kind):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(special_tokens=_SPECIAL[kind], initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator(_SENTENCES, trainer)
    torch.manual_seed(0)
    config = AutoConfig.for_model(kind, **json.loads(json.dumps(_ARCHITECTURES[kind])), image_token_id=0)
    AutoModelForImageTextToText.from_config(config).save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "preprocessor_config.json").write_text(json.dumps({"image_mean": [0.5] * 3, "image_std": [0.5] * 3}))
    return folder
