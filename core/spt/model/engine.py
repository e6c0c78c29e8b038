"""A checkpoint's network, made ready to act."""

from collections.abc import Sequence

import torch
from torch import Tensor

from spt.model.checkpoint import Checkpoint
from spt.model.precision import device_for, quick_dtype, running
from spt.preference import Prompt


class Engine:
    def __init__(self, checkpoint: Checkpoint, device: str | None = None) -> None:
        self._config = checkpoint.config
        self._device = torch.device(device or device_for(self._config))
        self._network = checkpoint.network(quick_dtype(self._device)).to(self._device)

    @torch.inference_mode()
    def complete(
        self, images: Tensor, features: Tensor, prompts: Sequence[Prompt], codes: Tensor, known: Tensor, needed: Tensor
    ) -> tuple[Tensor, Tensor]:
        """A batch of chunks' codes, and which are settled. All tensors come from the CPU, and go back to it."""
        images, features, codes, known, needed = (x.to(self._device) for x in (images, features, codes, known, needed))
        with running(self._config, self._device):
            queries = self._network.read_queries(images, features, prompts)
        codes, known = self._network.head.complete(queries, codes, known, needed)
        return codes.cpu(), known.cpu()
