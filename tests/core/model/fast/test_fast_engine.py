from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import spt
from spt.model.checkpoint import Checkpoint
from spt.model.engine import Engine
from spt.model.fast import graphs, products, steps, vlm
from spt.preference import Dial, Prompt

PROMPTS = [
    Prompt("Slide across.", ("swing left",)),
    Prompt("Go."),
    Prompt("Slide across, wide right.", (), (Dial("swing {}", "3", 0.5),)),
]


def batch_for(checkpoint, prompts=PROMPTS, seed=0):
    config, rows, chance = checkpoint.config, len(prompts), torch.Generator().manual_seed(seed)
    shape = rows, len(config.cameras), config.image_size, config.image_size, 3
    images = torch.randint(256, shape, dtype=torch.uint8, generator=chance)
    codes = torch.rand(rows, config.horizon, 7, generator=chance) - 0.5
    known = (torch.arange(config.horizon) < torch.arange(rows)[:, None] % 3)[..., None].repeat(1, 1, 7)
    return images, torch.randn(rows, 10, generator=chance), prompts, codes, known, torch.arange(rows) % 3 + 5


@torch.no_grad()
def as_trained(checkpoint, images, features, prompts, *prior):
    network = checkpoint.network()
    return network.head.complete(network.read_queries(images, features, prompts), *prior)


def assert_same(ours, theirs):
    torch.testing.assert_close(ours, theirs, atol=2e-4, rtol=0)


@pytest.mark.parametrize("least_weights", [1, 2**30])
def test_a_pretrained_backbone_acts_as_it_was_trained(vlm_checkpoint, least_weights, monkeypatch):
    monkeypatch.setattr(products, "LEAST_WEIGHTS", least_weights)
    engine = Engine(vlm_checkpoint, "cpu", "float32")
    for seed, prompts in enumerate([PROMPTS, PROMPTS[:1], PROMPTS[1:2], PROMPTS[:1]]):
        batch = batch_for(vlm_checkpoint, prompts, seed)
        assert_same(engine.complete(*batch), as_trained(vlm_checkpoint, *batch))


@torch.no_grad()
def test_bfloat16_stays_near_float32(vlm_checkpoint):
    inputs = batch_for(vlm_checkpoint)[:3]
    exact = vlm_checkpoint.network().read_queries(*inputs)
    ours = Engine(vlm_checkpoint, "cpu", "unquantised").steps.vlm.read_queries(*inputs)
    assert (ours - exact).norm() < 0.02 * exact.norm()


def test_nano_acts_as_it_was_trained_for_any_batch_from_any_thread():
    checkpoint = Checkpoint.open("push_bowl")
    engine = Engine(checkpoint)
    asked = [PROMPTS[:1], PROMPTS, PROMPTS[2:], PROMPTS[1:2]] * 2
    batches = [batch_for(checkpoint, prompts, seed) for seed, prompts in enumerate(asked)]
    with ThreadPoolExecutor(3) as pool:
        for batch, ours in zip(batches, pool.map(lambda batch: engine.complete(*batch), batches), strict=True):
            assert_same(ours, as_trained(checkpoint, *batch))


def test_a_prompt_is_read_once_and_only_so_many_are_kept(vlm_checkpoints, monkeypatch):
    monkeypatch.setattr(vlm, "PROMPTS_KEPT", 2)
    engine = Engine(checkpoint := vlm_checkpoints["qwen"], "cpu")
    with mock.patch.object(vlm.Packing, "of", wraps=vlm.Packing.of) as read:
        counts = []
        for which in (0, 0, 1, 0, 2, 1):
            engine.complete(*batch_for(checkpoint, [PROMPTS[which]]))
            counts.append(read.call_count)
    assert counts == [1, 1, 2, 2, 3, 4]


def test_the_fast_path_can_be_switched_off(vlm_checkpoints, monkeypatch):
    assert Engine(vlm_checkpoints["qwen"]).steps
    monkeypatch.setenv("SPT_INFERENCE", "Plain")
    assert not Engine(vlm_checkpoints["qwen"]).steps
    monkeypatch.setenv("SPT_INFERENCE", "off")
    with pytest.raises(spt.UserError, match="fast, unquantised, plain, float32"):
        spt.Policy.load("billiards")


class NeverWaiting(TorchDispatchMode):
    """A CUDA graph can't record an operation whose values Python reads, or whose shape depends on them."""

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        assert not {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(operation.tags), operation
        assert "nonzero" not in str(operation)
        return operation(*arguments, **options or {})


@pytest.fixture
def replays(monkeypatch):
    """Graphs on a CPU: a replay takes a GPU's branches, and reads and writes the very tensors that were recorded."""
    replayed = []

    def record(step, device):
        def replay():
            with mock.patch.object(torch.Tensor, "is_cpu", False), NeverWaiting():
                for output, new in zip(outputs, step(), strict=True):
                    output.copy_(new)
            replayed.append(len(outputs[0]))

        outputs = step()
        return replay, outputs

    monkeypatch.setattr(graphs, "record", record)
    monkeypatch.setattr(steps, "compiled_graph", lambda step, _, *rest: graphs.Graph(step, *rest))
    return replayed


@torch.inference_mode()
def test_graphs_serve_other_prompts_and_batches_and_what_fits_none_runs_without(vlm_checkpoint, replays, monkeypatch):
    engine = Engine(vlm_checkpoint, "cpu", "float32")
    images, features, _, *prior = batch_for(vlm_checkpoint, PROMPTS[:1])
    engine.steps.record(PROMPTS[1], (images, features, *prior), batch=3)
    monkeypatch.setattr(graphs, "record", None)
    asked = [PROMPTS[:1], PROMPTS[2:], PROMPTS, PROMPTS * 2, [Prompt("x " * 100)]]
    batches = [batch_for(vlm_checkpoint, prompts, seed) for seed, prompts in enumerate(asked)]
    for batch, ours in zip(batches, [engine.complete(*batch) for batch in batches], strict=True):
        assert_same(ours, as_trained(vlm_checkpoint, *batch))
    assert replays == [1, 1, 4, 4, 2]


@torch.inference_mode()
def test_layers_compile_whole_share_their_code_and_never_compile_later(vlm_checkpoints):
    engine, traced = Engine(checkpoint := vlm_checkpoints["qwen"], "cpu", "float32"), []
    engine.warm_up(PROMPTS[0])
    batch = batch_for(checkpoint, PROMPTS[:1])
    with graphs.compiled(engine.steps.vlm.blocks, lambda graph, _: traced.append(graph) or graph.forward):
        assert_same(engine.complete(*batch), as_trained(checkpoint, *batch))
    engine.complete(*batch_for(checkpoint))
    assert len(traced) == 3  # the tower's layers, the decoder's, and its last


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_gpu_replays_what_the_cpu_computes(vlm_checkpoint, caplog):
    engine = Engine(vlm_checkpoint, "cuda", "float32")
    engine.warm_up(PROMPTS[0], batch=2)
    assert "torch.compile failed" not in caplog.text
    with mock.patch.object(engine.steps, "step", side_effect=AssertionError("no graph was used")):
        for seed, prompts in enumerate([PROMPTS[:1], PROMPTS]):
            batch = batch_for(vlm_checkpoint, prompts, seed)
            torch.testing.assert_close(engine.complete(*batch), as_trained(vlm_checkpoint, *batch), atol=2e-3, rtol=0)
