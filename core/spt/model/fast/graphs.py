"""On a GPU, a whole step is recorded once and then replayed. Launched one by one, its kernels would leave it idle."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor

from spt.model.fast.block import Block

Step = Callable[..., Sequence[Tensor]]


class Graph:
    """A step for inputs of one set of shapes. Its results come back on the CPU. One thread at a time may call it."""

    def __init__(self, step: Step, examples: Sequence[Tensor], device: torch.device) -> None:
        self._device, pinned = device, partial(torch.empty_like, device="cpu", pin_memory=device.type == "cuda")
        self._inputs = [example.to(device, copy=True) for example in examples]
        self._staged = [pinned(example) if example.is_cpu else None for example in examples]
        self._replay, self._outputs = record(lambda: step(*self._inputs), device)
        self._results = [pinned(output) for output in self._outputs]

    def __call__(self, *inputs: Tensor) -> list[Tensor]:
        for given, staged, kept in zip(inputs, self._staged, self._inputs, strict=True):
            kept.copy_(given if staged is None else staged.copy_(given), non_blocking=True)
        self._replay()
        for output, result in zip(self._outputs, self._results, strict=True):
            result.copy_(output, non_blocking=True)
        torch.get_device_module(self._device).synchronize(self._device)
        return [result.clone() for result in self._results]


def record(step: Step, device: torch.device) -> tuple[Callable[[], object], Sequence[Tensor]]:
    """What replays `step`, and the tensors that it then writes."""
    with torch.cuda.device(device):
        stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):  # kernels are compiled, tuned and given workspaces in their first runs
            for _ in range(3):
                step()
        torch.cuda.current_stream().wait_stream(stream)
        # A server's other threads may go on using the GPU for the checkpoint that this one is to replace.
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            outputs = step()
    return graph.replay, outputs


@contextmanager
def compiled(blocks: Iterable[Block], backend: Any = "inductor") -> Iterator[None]:
    """Only within this do the blocks run compiled, so nothing else can set the compiler off.

    Layers of one shape share their code. A whole model at once would take minutes for each size of input.
    """
    blocks, forward = list(blocks), torch.compile(Block.forward, fullgraph=True, dynamic=False, backend=backend)
    for block in blocks:
        vars(block)["forward"] = partial(forward, block)
    try:
        with torch._dynamo.config.patch(cache_size_limit=256):
            yield
    finally:
        for block in blocks:
            del vars(block)["forward"]


def compiled_graph(step: Step, blocks: Iterable[Block], examples: Sequence[Tensor], device: torch.device) -> Graph:
    try:
        with compiled(blocks):
            return Graph(step, examples, device)
    except Exception as error:  # Triton needs a C compiler and a recent GPU. Any other fault comes again below
        logging.getLogger(__name__).warning("Inference will be slower, since torch.compile failed: %s", error)
    return Graph(step, examples, device)
