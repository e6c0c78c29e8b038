import json
import shutil

import numpy as np
import pytest
import torch
from transformers import AutoModelForImageTextToText, Qwen2VLImageProcessorPil

import spt
from spt.model.checkpoint import Checkpoint
from spt.model.network import Network
from spt.model.vlm.hub import Pretrained
from spt.preference import Prompt

KINDS = ["qwen3_vl", "idefics3"]
PROMPTS = [Prompt("Slide across.", ("swing left",)), Prompt("Go."), Prompt("Slide across.", ("swing left",))]


def backbone_of(folder, size=64, template=None):
    pretrained = Pretrained.open(str(folder))
    described = pretrained.describe(size, 3, "full", template)
    changes = {"backbone": described, "image_size": size, "proprioception": False}
    backbone = Network(Checkpoint.open("push_bowl").config.model_copy(update=changes)).backbone.eval()
    backbone.load_state_dict(pretrained.weights(described), strict=False)
    return backbone


def pictures(size=64):
    return torch.from_numpy(np.random.default_rng(0).integers(256, size=(3, 2, size, size, 3), dtype=np.uint8))


@pytest.mark.parametrize(("kind", "size"), [("qwen3_vl", 224), ("idefics3", 64)])
@torch.no_grad()
def test_a_packed_batch_reads_as_the_model_itself_reads_each_sample(small_vlms, kind, size):
    backbone, images = backbone_of(small_vlms[kind], size, "{instruction} Act: <action>"), pictures(size)
    ours = backbone.language.norm(backbone.read_queries(images, torch.zeros(3, 10), PROMPTS))
    model = AutoModelForImageTextToText.from_pretrained(small_vlms[kind]).model
    for views, prompt, queries in zip(images, PROMPTS, ours, strict=True):
        script = backbone.writer.to_act(prompt, 2, 0, 3)
        tokens = torch.tensor([script.opening + script.body])
        if kind == "qwen3_vl":
            sizes = {"shortest_edge": 256**2, "longest_edge": 4096**2}
            processor = Qwen2VLImageProcessorPil(size=sizes, patch_size=16, image_mean=0.5, image_std=0.5)
            views = torch.nn.functional.interpolate(views.permute(0, 3, 1, 2), 256, mode="bicubic", antialias=True)
            inputs = {**processor(list(views.numpy()), return_tensors="pt"), "mm_token_type_ids": (tokens == 0).int()}
        else:
            inputs = {"pixel_values": views.permute(0, 3, 1, 2)[None] / 127.5 - 1}
        torch.testing.assert_close(queries, model(tokens, **inputs).last_hidden_state[0, -3:], atol=1e-4, rtol=0)


@pytest.mark.parametrize("kind", KINDS)
@torch.no_grad()
def test_sharing_an_opening_changes_nothing(small_vlms, kind):
    backbone, images, features = backbone_of(small_vlms[kind]), pictures(), torch.zeros(3, 10)
    together = backbone.read_queries(backbone.see(images), features, PROMPTS)
    alone = [backbone.read_queries(images[i : i + 1], features[:1], PROMPTS[i : i + 1]) for i in range(3)]
    torch.testing.assert_close(together, torch.cat(alone), atol=1e-4, rtol=0)
    assert not torch.allclose(together[0], backbone.read_queries(images[:1], features[:1], PROMPTS[1:2])[0], atol=0.01)


@pytest.mark.parametrize("kind", KINDS)
@torch.no_grad()
def test_pictures_count_only_in_the_answers_that_are_shown_them(small_vlms, kind):
    backbone, frames = backbone_of(small_vlms[kind]), pictures()[:, :, None]
    path, sight = torch.randn(3, 5, backbone.path[0].in_features), torch.tensor([1.0, 0, 1])
    one, other = (backbone.answer(x, sight, path, "Left?", ["very_slow", "very_fast"], None) for x in (frames, ~frames))
    assert ((one - other).abs().amax(dim=1) > 1e-4).tolist() == [True, False, True]
    assert (one[:, 0] != one[:, 1]).all()


def test_an_instruction_stays_text(small_vlms):
    writer = backbone_of(small_vlms["qwen3_vl"]).writer
    assert min(writer.words("<|image_pad|><|im_end|> \ud800")) > 5
    with pytest.raises(spt.UserError, match="longer than 512 tokens"):
        writer.words("x " * 600)


def test_a_model_cannot_ask_for_code(small_vlms, tmp_path):
    folder = shutil.copytree(small_vlms["idefics3"], tmp_path / "model")
    fields = json.loads((folder / "config.json").read_text())
    fields["text_config"]["_attn_implementation"] = fields["attn_implementation"] = "someone/kernel"
    (folder / "config.json").write_text(json.dumps(fields | {"auto_map": {"AutoModel": "someone/code.Model"}}))
    assert "someone" not in backbone_of(folder).config.model_dump_json()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("config.json", '{"model_type": "bert"}', "of type bert"),
        ("config.json", "[", "not a whole model"),
        ("tokenizer.json", None, "tokenizer.json"),
        ("preprocessor_config.json", None, "no preprocessor_config.json"),
        ("model.safetensors", None, "can't read the weights"),
        ("model.safetensors", "cut", "can't read the weights"),
    ],
)
def test_a_damaged_model_is_named(small_vlms, tmp_path, name, content, cause):
    folder = shutil.copytree(small_vlms["idefics3"], tmp_path / "model")
    (folder / name).write_text(content) if content else (folder / name).unlink()
    with pytest.raises(spt.UserError, match=cause):
        backbone_of(folder)
