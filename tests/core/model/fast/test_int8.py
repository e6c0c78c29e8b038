import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

import spt
from spt.model import engine
from spt.model.checkpoint import Checkpoint
from spt.model.fast import calibrating, calibration, products
from spt.model.fast.calibration import CALIBRATION_FILE, Calibration
from spt.model.fast.levelling import Candidate, Sample, candidates
from spt.model.fast.products import Int8Product, Levelling, Product
from spt.model.request import Request
from spt.preference import Prompt
from spt_training import calibrating as on_recordings

pytestmark = pytest.mark.skipif(not products.multiplies_bytes(), reason="this CPU has no VNNI")


@pytest.fixture(autouse=True)
def small_products_count(monkeypatch):
    monkeypatch.setattr(products, "LEAST_WEIGHTS", 1)


@pytest.fixture
def checkpoint(vlm_checkpoints, tmp_path):
    return Checkpoint.open(shutil.copytree(vlm_checkpoints["starvla"].folder, tmp_path / "checkpoint"))


def samples(count, seed, size=224):
    pictures = np.random.default_rng(seed).integers(256, size=(count, 1, 2, size, size, 3), dtype=np.uint8)
    return [Sample(torch.from_numpy(each), torch.zeros(1, 10), Prompt("Slide across.")) for each in pictures]


def actions(checkpoint, mode=None, others=()):
    policy = spt.Policy(checkpoint, "cpu", mode)
    blank = Request.blank(policy.config, policy.prompt())
    requests = [replace(blank, images=each.images[0].numpy()) for each in [*samples(1, 9), *others]]
    return policy.plan_all(requests)[0].chunk.targets


def error(ours, exact):
    return ((ours - exact).norm() / exact.norm()).item()


@pytest.mark.parametrize("onto", [None, torch.zeros(40, 96)])
@torch.no_grad()
def test_levelling_keeps_the_digits_beside_an_outlier_and_nothing_is_clipped(onto):
    torch.manual_seed(0)
    layer, inputs = nn.Linear(128, 96), torch.randn(40, 128)
    inputs[:, 5], layer.weight[:, 5] = 300 + 100 * inputs[:, 5], layer.weight[:, 5] / 300
    exact, factor = Product(layer), (layer.weight.std(dim=0) / inputs.std(dim=0)).sqrt()
    levelled = Int8Product(exact, Levelling(inputs.mean(dim=0), factor), torch.float32)
    bare = Int8Product(exact, Levelling(torch.zeros(128), torch.ones(128)), torch.float32)
    assert error(bare(inputs.clone(), onto), layer(inputs)) > 0.2
    for scale in (1, 50):
        assert error(levelled(scale * inputs, onto), layer(scale * inputs)) < 0.02


@pytest.mark.parametrize("kind", [nn.LayerNorm, nn.RMSNorm])
@torch.no_grad()
def test_a_norm_is_folded_into_the_levelling(kind):
    torch.manual_seed(0)
    norm, inputs = kind(128, eps=0.5), torch.randn(9, 128)
    for weight in norm.parameters():
        weight += 0.3 * torch.randn(128)
    exact = Product(nn.Linear(128, 64), norm=norm, gelu=True)
    ours = Int8Product(exact, Levelling(0.2 * torch.randn(128), 1 + torch.rand(128)), torch.float32)
    assert error(ours(inputs), exact(inputs)) < 0.02


@pytest.mark.parametrize("zero", [32, 128, 223])
@pytest.mark.parametrize("onto", [None, torch.zeros(4, 64)])
@torch.no_grad()
def test_no_byte_wraps_around_wherever_zero_lies(zero, onto):
    torch.manual_seed(0)
    exact = Product(nn.Linear(128, 64))
    ours = Int8Product(exact, Levelling(torch.zeros(128), torch.ones(128), zero), torch.float32)
    for inputs in (torch.rand(4, 128), -torch.rand(4, 128), 1e6 * torch.randn(4, 128), torch.zeros(4, 128)):
        assert error(ours(inputs.clone(), onto), exact(inputs)) < 0.05


def test_a_product_that_the_actions_ignore_does_no_harm(vlm_checkpoints):
    network = vlm_checkpoints["smolvlm"].network()
    network.backbone.language.layers[0].mlp.down_proj.weight.data.zero_()
    found = candidates(network, samples(2, 0, 64), 1, torch.ones(16, 7))
    assert [name for name, each in found.items() if not each.harm] == ["decoder.0.up", "decoder.0.down"]


def test_the_most_harm_for_its_work_is_spared_first():
    found = {"a": Candidate(None, 10, 5.0), "b": Candidate(None, 80, 8.0), "c": Candidate(None, 10, 0.5)}
    assert calibrating.sparing(found, 0.15) == ({"b": None, "c": None}, 0.9)


def test_int8_is_used_only_where_it_passed_its_check(checkpoint, monkeypatch):
    unquantised = actions(checkpoint)
    calibrating.calibrate(checkpoint, samples(1, 0), samples(1, 1), 1e-6).save(checkpoint)
    assert "stays unquantised" in Calibration.of(checkpoint).verdict
    assert np.array_equal(actions(checkpoint), unquantised)

    calibrating.calibrate(checkpoint, samples(2, 0), samples(2, 1), 0.05).save(checkpoint)
    assert Calibration.of(checkpoint).share == 1
    assert not np.array_equal(quantised := actions(checkpoint), unquantised)
    assert np.allclose(actions(checkpoint, others=samples(1, 3)), quantised, atol=1e-4)
    assert np.array_equal(actions(checkpoint, "unquantised"), unquantised)
    monkeypatch.setattr(engine, "multiplies_bytes", lambda: False)
    assert np.array_equal(actions(checkpoint), unquantised)


def test_a_damaged_or_foreign_calibration_is_refused(checkpoint, vlm_checkpoints):
    drift = calibration.Drift(mean=0, p99=0, worst=0, chunks=1)
    Calibration({"tower.0.qkv": Levelling(torch.zeros(32), torch.ones(32))}, 0.1, drift).save(checkpoint)
    whole = (path := checkpoint.folder / CALIBRATION_FILE).read_bytes()
    for content in (whole[:-1] + b"\x01", whole[:50], whole.replace(b'version\\":1', b'version\\":2')):
        path.write_bytes(content)
        with pytest.raises(spt.UserError, match=r"damaged.*spt calibrate"):
            actions(checkpoint)
    path.write_bytes(whole)
    for file in vlm_checkpoints["qwen"].folder.iterdir():
        shutil.copy(file, checkpoint.folder)
    with pytest.raises(spt.UserError, match="made for other weights"):
        spt.Policy.load(checkpoint.folder, "cpu")


@pytest.mark.skipif(torch.cuda.is_available(), reason="training on a GPU calibrates nothing")
def test_training_calibrates_and_so_does_the_command(cli, small_vlms, tmp_path, monkeypatch):
    from toy import AXES_YAML, write_toy

    monkeypatch.setattr(on_recordings, "FITTED", 2)
    monkeypatch.setattr(on_recordings, "CHECKED", 3)
    monkeypatch.setattr(on_recordings, "TOLERANCE", 1.0)
    (axes := tmp_path / "axes.yaml").write_text(AXES_YAML)
    data, out = write_toy(tmp_path / "data", 4), tmp_path / "a"
    options = "--axes", axes, "--backbone", small_vlms["idefics3"], "--steps", 1, "--batch-size", 4
    cli.json("train", data, *options, "--out", out)
    assert Calibration.of(Checkpoint.open(out)).share == 1
    (out / CALIBRATION_FILE).write_text("damaged")
    (data / "labels.csv").unlink()
    result = cli.json("calibrate", out, data, "--tolerance", 0)
    assert (result["int8_share"], result["drift"]["chunks"]) == (0, 3)
    assert not Calibration.of(Checkpoint.open(out)).levellings
    assert "needs no calibration" in cli.refusal("calibrate", "billiards", data)
