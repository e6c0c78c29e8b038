"""Running out of memory, and how many copies of a policy there is room for."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from spt.errors import UserError
from spt.model.checkpoint import Checkpoint
from spt.model.precision import device_for

TO_RUN = "for this checkpoint's network. End other programs that fill the GPU or the machine, or use a larger one."

_BYTES_PER_WEIGHT = 5  # in float32, and again in int8
_PROCESS_BYTES = 10**9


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


def most_copies(checkpoint: Checkpoint) -> int:
    """Processes that may each load it, in half of the machine's memory. On a GPU, each would also compile it again."""
    if device_for(checkpoint.config).type == "cuda":
        return 1
    copy_bytes = _BYTES_PER_WEIGHT * sum(x.numel() for x in checkpoint.policy_weights.values()) + _PROCESS_BYTES
    return max(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2 // copy_bytes, 1)
