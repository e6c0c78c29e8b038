"""An array for each frame of some episodes, for one read. Each episode's are made once, as a file in the cache."""

import os
import shutil
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spt.arrays import Ints
from spt.errors import UserError
from spt.progress import track
from spt_training import team
from spt_training.picture_cache import FOLDER_VARIABLE, Cache, Lease


class FrameStore:
    def __init__(self, keys: Sequence[str], lengths: Sequence[int], frame: np.dtype[Any], cache: Cache) -> None:
        """`frame` is a type with a shape. Nothing can be read before `fill`."""
        self.keys, self.lengths, self._frame, self._cache = keys, lengths, frame, cache

    def fill(self, make: Callable[[int], Iterable[bytes]], title: str, threads: int) -> None:
        """`make` gives the bytes of the episode at a position."""
        try:
            self._lease = Lease(self._cache)
            self._fill(make, title, threads)
        except OSError as error:
            raise _no_place(self._cache, str(error.strerror)) from None
        self._paths = [str(self._lease.path(key)) for key in self.keys]

    def read(self, episodes: Ints, frames: Ints) -> NDArray[Any]:
        """A row for each frame. `episodes` are positions in the sequence that the store was given."""
        rows, size = np.empty(len(frames), self._frame), self._frame.itemsize
        # Not a memory map, whose pages would count as the process's memory, which would then grow with the data.
        for row, episode, frame in zip(rows, episodes.tolist(), frames.tolist(), strict=True):
            descriptor = os.open(self._paths[episode], os.O_RDONLY)
            try:
                if os.preadv(descriptor, [row.data], frame * size) != size:
                    raise UserError(f"{self._paths[episode]} was cut short while in use. Run the command again.")
            finally:
                os.close(descriptor)
        return rows

    def _fill(self, make: Callable[[int], Iterable[bytes]], title: str, threads: int) -> None:
        cache, positions = self._cache, {key: position for position, key in enumerate(self.keys)}
        sizes = {key: self.lengths[position] * self._frame.itemsize for key, position in positions.items()}
        missing = [key for key, size in sizes.items() if not self._lease.take(key, size)]
        needed_bytes, crew = sum(sizes[key] for key in missing), team.current()
        cache.trim(needed_bytes)
        if needed_bytes > (free_bytes := shutil.disk_usage(cache.folder).free):
            raise _no_place(cache, f"they need {needed_bytes / 1e9:.1f} GB, and {free_bytes / 1e9:.1f} GB are free")

        def fill(key: str) -> None:
            if not self._lease.take(key, sizes[key]):  # by now another run may have made it
                self._lease.add(key, make(positions[key]))

        # A machine's processes each make a part, and take the rest before any can be evicted.
        own = [key for key in missing if positions[key] % crew.local_size == crew.local_rank]
        pool = ThreadPoolExecutor(threads)
        try:
            crew.wait()
            for _ in track(pool.map(fill, own), title, len(own)) if own else ():
                pass
            crew.wait()
            list(pool.map(fill, set(missing) - set(own)))
            crew.wait()
        finally:
            pool.shutdown(cancel_futures=True)
            cache.trim()


def _no_place(cache: Cache, cause: str) -> UserError:
    return UserError(
        f"can't keep the decoded pictures in {cache.folder}: {cause}. "
        f"Set {FOLDER_VARIABLE} to a folder of yours on a Linux file system with room."
    )
