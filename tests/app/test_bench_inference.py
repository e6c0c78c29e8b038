import json

import numpy as np
import pytest
import torch

import spt
from spt_app.bench import inference
from spt_app.bench.inference_baseline import Baseline
from spt_app.bench.inference_models import Model


def test_nano_is_timed_beside_its_baseline(cli):
    found = cli.json("bench", "inference", "--model", "nano", "--seconds", 0)
    ((result,), (ours, plain)) = found["results"], found["rows"]
    assert (result["ours"], result["baseline"]) == (ours["p50_ms"], plain["p50_ms"])
    assert ours["drift"]["p99"] < 0.01
    assert "--checkpoint" in cli.refusal("bench", "inference", "--data", ".")


@pytest.mark.parametrize(("kind", "starvla"), [("idefics3", False), ("qwen3_vl", False), ("qwen3_vl", True)])
def test_the_baseline_is_the_same_policy(small_vlms, tmp_path, kind, starvla):
    architecture = json.loads((small_vlms[kind] / "config.json").read_text())
    checkpoint = Model("small", architecture, 224 if starvla else 64, starvla).write(tmp_path, seed=0)
    policy, (images, state) = spt.Policy(checkpoint, "cpu", "float32"), inference._scenes(checkpoint.config, None, 0)[0]
    images = {camera: image[: policy.config.image_size, : policy.config.image_size] for camera, image in images.items()}
    baseline = Baseline(checkpoint, policy.prompt(), torch.float32, torch.device("cpu"))
    np.testing.assert_allclose(baseline.act(images, state), policy.act(images, state), atol=1e-4)
