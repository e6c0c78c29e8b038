"""Micro-batches, memory, the loader and trackers, in one process."""

import json
import os
import sys
import threading
from contextlib import nullcontext
from importlib.machinery import ModuleSpec
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

import spt
from spt.data.labels import labels_of
from spt.model.checkpoint import Checkpoint
from spt_training import loop
from spt_training.corpus import Corpus
from spt_training.examples import join
from spt_training.loader import ahead
from spt_training.objective import Objective, recolour
from spt_training.sampler import Cut, Sampler
from spt_training.tuning import trainable

on_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture
def train(toy, tmp_path):
    return "train", toy.source, "--axes", toy.axes, "--backbone", "nano", "--steps", 3, "--out", tmp_path / "a"


def test_every_item_counts_once_and_no_process_sits_out_a_round():
    for count, rounds, processes in np.random.default_rng(0).integers(1, [70, 20, 9], (200, 3)).tolist():
        pieces = [Cut(rounds, processes, rank).pieces(count) for rank in range(processes)]
        counted = [item for own in pieces for piece in own if piece and piece[1] for item in piece[0]]
        assert sorted(counted) == list(range(count))
        assert all(len({piece is None for piece in each}) == 1 for each in zip(*pieces, strict=True))


@pytest.mark.parametrize("progress", [0.1, 0.5])  # before the quiz shows pictures, and while it weighs their worth
@pytest.mark.parametrize("head", ["discrete", "l1"])
def test_gradient_does_not_depend_on_how_the_batch_is_cut(toy, progress, head):
    config, data = (
        Checkpoint.open(toy.checkpoint).config.model_copy(update={"head": head}),
        spt.open_dataset(toy.source),
    )
    corpus = Corpus(join(data, labels_of(data, config.axes)), config)
    sampler, objective = Sampler(corpus, range(20), config.axes, 19, augment=True), Objective(trainable(config, {}))

    def gradient(rounds, processes):
        objective.train().zero_grad()
        for rank in range(processes):
            for piece in sampler.draw(np.random.default_rng(0), progress, Cut(rounds, processes, rank)):
                objective(piece)["total"].backward()
        return {name: weight.grad for name, weight in objective.named_parameters() if weight.requires_grad}

    whole = gradient(1, 1)
    assert (whole["network.recognizer.gates"][0, -1] != 0) == (progress > 0.35)
    for cut in ((2, 1), (3, 3), (7, 1)):
        torch.testing.assert_close(gradient(*cut), whole, atol=2e-5, rtol=1e-3)


def test_each_picture_gets_its_own_gains():
    images, gains = torch.randint(256, (2, 3, 5, 4, 3), dtype=torch.uint8), 0.6 + 0.9 * torch.rand(2, 3, 3)
    exact = (images * gains[:, :, None, None]).clamp(max=255)
    assert (recolour(images, gains) - exact).abs().max() <= 2.5


def cuda_runs_out():
    raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 GiB")


@pytest.mark.parametrize("run_out", [cuda_runs_out, lambda: torch.empty(2**60, dtype=torch.uint8)])
def test_out_of_memory_names_the_setting_that_then_resumes_the_run(cli, train, monkeypatch, run_out):
    forward, sizes = Objective.forward, []

    def cramped(objective, batch):
        sizes.append(len(batch.actions.codes))
        if len(sizes) > 1 and sizes[-1] > 4:
            run_out()
        return forward(objective, batch)

    monkeypatch.setattr(Objective, "forward", cramped)
    monkeypatch.setattr(loop, "_SAVE_EVERY_S", 0)
    refusal = cli.refusal(*train, "--batch-size", 8)
    assert "out of memory" in refusal and "lower --micro-batch to 4" in refusal
    assert cli.json(*train, "--batch-size", 8, "--micro-batch", 4)["steps"] == 3
    assert sizes == [8, 8] + [4] * 2 * (2 + 1)  # two steps were left, and the held-out batch


def test_diverged_weights_are_never_saved(cli, train, monkeypatch, tmp_path):
    forward = Objective.forward
    monkeypatch.setattr(Objective, "forward", lambda *given: {x: y * torch.nan for x, y in forward(*given).items()})
    monkeypatch.setattr(loop, "_SAVE_EVERY_S", 0)
    assert "diverged at step 0" in cli.refusal(*train, "--batch-size", 2)
    assert not (tmp_path / "a/resume.safetensors").exists()


def test_progress_that_does_not_fit_is_refused_by_name(cli, train, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setattr(loop.Trainer, "step", lambda *_: sys.exit(1))
        assert cli(*train).code == 1
    assert "resume" in cli.refusal("eval", tmp_path / "a")
    path = tmp_path / "a/resume.safetensors"
    for spoil in (lambda: path.write_text("cut short"), lambda: save_file({"other/weight": torch.ones(1)}, path)):
        spoil()
        assert "resume.safetensors is damaged" in cli.refusal(*train)


def test_loader_works_ahead_and_keeps_the_order():
    second_is_drawn = threading.Event()

    def draw(step):
        assert second_is_drawn.wait(10) if step == 0 else not second_is_drawn.set()
        return step

    assert list(ahead(draw, range(11))) == list(range(11))


def test_wandb_stays_offline_unless_asked(cli, train, monkeypatch):
    monkeypatch.setitem(sys.modules, "wandb", None)
    assert "pip install wandb" in cli.refusal(*train, "--track", "wandb")
    environment, logged = {k: v for k, v in os.environ.items() if not k.startswith("WANDB")}, {}
    monkeypatch.setattr("os.environ", environment)
    run = SimpleNamespace(log=lambda figures, step: logged.setdefault(step, {}).update(figures))
    stand_in = SimpleNamespace(init=lambda **_: nullcontext(run), __spec__=ModuleSpec("wandb", None))
    monkeypatch.setitem(sys.modules, "wandb", stand_in)
    history = cli.json(*train, "--track", "wandb", "--batch-size", 2)["history"]
    assert environment["WANDB_MODE"] == "offline"
    assert np.mean([logged[step]["action"] for step in (1, 2, 3)]) == pytest.approx(history[-1]["action"])


@on_gpu
@pytest.mark.parametrize("tuning", ["lora", "full"])
def test_gpu_trains_and_labels_in_micro_batches(cli, toy, small_vlms, tmp_path, tuning):
    command = "train", toy.source, "--axes", toy.axes, "--backbone", small_vlms["qwen3_vl"], "--tune", tuning
    whole = cli.json(*command, "--steps", 12, "--out", tmp_path / "a")
    cut = cli.json(*command, "--steps", 12, "--micro-batch", 16, "--recompute", "--out", tmp_path / "b")
    assert cut["history"][-1]["action"] == pytest.approx(whole["history"][-1]["action"], rel=0.05)
    assert json.loads((tmp_path / "b/checkpoint.json").read_text())["backbone"]["tuning"] == tuning
