"""How a run uses its machines. None of it changes what is learned, so a run may resume with other choices."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

import torch

from spt.errors import UserError

Tracker = Literal["tensorboard", "wandb"]


@dataclass(frozen=True)
class Scale:
    micro_batch: int | None = None  # the most samples in a process's memory at once
    recompute: bool = False  # gradient checkpointing
    shard: bool = False  # FSDP in place of DDP
    tracker: Tracker | None = None


@contextmanager
def out_of_memory(cure: str) -> Iterator[None]:
    """Turn running out, on a GPU or the CPU, into a `UserError` that gives the `cure`."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        # The CPU's allocator, cuBLAS and cuDNN have no exception of their own for it.
        signs = ("DefaultCPUAllocator", "bad_alloc", "out of memory", "ALLOC_FAILED", "ALLOCATION_FAILED")
        if isinstance(error, torch.OutOfMemoryError | MemoryError) or any(sign in str(error) for sign in signs):
            raise UserError(f"out of memory {cure}") from None
        raise


def cure_for_step(scale: Scale, samples: int, pretrained: bool) -> str:
    """`samples` were in memory at once. `pretrained` weights were being trained, not only adapters."""
    cures = [f"lower --micro-batch to {samples // 2}"] * (samples > 1)
    cures += ["add --recompute"] * (not scale.recompute)
    cures.append("start more processes, each with a GPU" + ", and add --shard" * (not scale.shard))
    return (
        f"with {samples} sample{'s' * (samples > 1)} at once. To go on with this run in the same folder, "
        f"{'; or '.join(cures)}.{' A new run with `spt train --tune lora` needs far less.' * pretrained}"
    )
