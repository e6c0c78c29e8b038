import pytest
import torch

from spt_app.bench import training
from spt_app.bench.data_recordings import Shape


@pytest.mark.parametrize("kind", ["nano", "qwen3_vl", "idefics3"])
def test_plain_loop_learns_exactly_what_ours_does(cli, small_vlms, monkeypatch, kind):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    monkeypatch.setattr(training, "_cases", lambda _: [(Shape(4, 6, 2, 64, 64), 4, 4)])
    found = cli.json("bench", "training", "--backbone", small_vlms.get(kind, kind))
    (result,), (trial,) = found["results"], found["trials"]
    assert result["speedup"] == result["ours"] / result["baseline"] and result["ours"] < trial["cached_samples_hz"]
    assert trial["loss"] < trial["first_loss"] - 0.01
    exact = found["device"] == "cpu" and kind != "nano"  # the plain loop rounds its recoloured pictures otherwise
    assert trial["loss"] == pytest.approx(trial["baseline_loss"], rel=1e-4 if exact else 1e-2)


@pytest.mark.skipif(
    not torch.cuda.is_available() or torch.cuda.get_device_properties(0).total_memory < 40e9,
    reason="needs a GPU with 40 GB",
)
def test_gpu_trains_the_4b_architecture_without_a_download(cli):
    found = cli.json("bench", "training", "--backbone", "qwen3-vl", "--steps", 6, "--batch-size", 8)
    (trial,) = found["trials"]
    assert trial["backbone"] == "Qwen3-VL-4B, 224x224" and trial["peak_gb"] > 8
    assert trial["loss"] == pytest.approx(trial["baseline_loss"], rel=0.05)
