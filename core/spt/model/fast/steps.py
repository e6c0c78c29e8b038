"""From a pretrained backbone's inputs to codes, by a recorded graph wherever one fits."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from spt.model.config import Config
from spt.model.fast.graphs import Graph, compiled_graph
from spt.model.fast.products import Levelling
from spt.model.fast.vlm import Prompted, QuickVlm, Size
from spt.model.network import Network
from spt.model.vlm.backbone import Vlm
from spt.preference import Prompt

_SPARE_TOKENS = (8, 72)  # beyond the prompt of the warm-up: for other preferences, and for other instructions
_WIDEST = 8  # a larger batch is run in pieces, which by then keep a GPU busy


class VlmSteps:
    """`inputs` are a batch's images, features, codes, known and needed, on the CPU."""

    def __init__(self, network: Network, config: Config, levellings: Mapping[str, Levelling]) -> None:
        assert isinstance(network.backbone, Vlm)
        self.vlm = QuickVlm(network.backbone, len(config.cameras), levellings)
        self._head, self._device = network.head, network.backbone.pixel_mean.device
        self.quantised = bool(levellings)
        # Tokens share a step when they become bytes, and one robot's picture must not change another's actions.
        self._widest = 1 if self.quantised else _WIDEST
        self._graphs: dict[tuple[int, Size], Graph] = {}

    def step(
        self, images: Tensor, features: Tensor, codes: Tensor, known: Tensor, needed: Tensor, *prompted: Tensor
    ) -> tuple[Tensor, Tensor]:
        return self._head.complete(self.vlm.read(images, features, Prompted(*prompted)), codes, known, needed)

    def record(self, prompt: Prompt, inputs: Sequence[Tensor], batch: int) -> None:
        """From one sample's inputs, graphs for up to `batch` samples and for prompts somewhat longer than this."""
        for rows in (2**power for power in range((min(batch, _WIDEST) - 1).bit_length() + 1)):
            for size in (self.vlm.lengthened(self.vlm.size([prompt]), spare) for spare in _SPARE_TOKENS):
                if (rows, size) not in self._graphs:
                    examples = self._filled([prompt], inputs, rows, size)
                    self._graphs[rows, size] = compiled_graph(self.step, self.vlm.blocks, examples, self._device)

    def complete(self, prompts: Sequence[Prompt], inputs: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        widest = max((rows for rows, _ in self._graphs), default=self._widest)
        pieces = (slice(first, first + widest) for first in range(0, len(prompts), widest))
        codes, known = zip(*(self._run(prompts[rows], [x[rows] for x in inputs]) for rows in pieces), strict=True)
        return torch.cat(codes), torch.cat(known)

    def _run(self, prompts: Sequence[Prompt], inputs: Sequence[Tensor]) -> list[Tensor]:
        need = self.vlm.size(prompts)
        for (rows, size), graph in sorted(self._graphs.items()):
            if rows >= len(prompts) and size.opening >= need.opening and size.body >= need.body:
                return [result[: len(prompts)] for result in graph(*self._filled(prompts, inputs, rows, size))]
        on_device = (each.to(self._device) for each in self._filled(prompts, inputs, len(prompts), need))
        return [result.cpu() for result in self.step(*on_device)]

    def _filled(self, prompts: Sequence[Prompt], inputs: Sequence[Tensor], rows: int, size: Size) -> list[Tensor]:
        """The step's arguments, with the last sample repeated up to `rows`."""
        if spare := rows - len(prompts):
            prompts, inputs = [*prompts, *[prompts[-1]] * spare], [torch.cat([x, *[x[-1:]] * spare]) for x in inputs]
        return [*inputs, *self.vlm.prompted(tuple(prompts), size)]
