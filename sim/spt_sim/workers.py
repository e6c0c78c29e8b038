"""Episodes on every core."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from multiprocessing.connection import Connection
from typing import TypeVar

from spt.progress import track

Job = TypeVar("Job")
Result = TypeVar("Result")


def _start_worker(lifeline: Connection, threads: int) -> None:
    os.environ["OMP_NUM_THREADS"] = str(threads)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    threading.Thread(target=_end_with, args=[lifeline], daemon=True).start()


def _end_with(lifeline: Connection) -> None:
    """Nothing is ever sent. It closes when the parent dies, or gives up on a job that may take minutes more."""
    lifeline.poll(None)
    os._exit(1)


def _in_order(work: Callable[[Job], Result], jobs: Sequence[Job], most: int | None) -> Iterator[Result]:
    cores = len(os.sched_getaffinity(0))
    room = min(most or cores, cores)
    workers = min(room, len(jobs))
    lifeline, held = multiprocessing.Pipe(duplex=False)
    # Neither Vulkan nor OpenMP survives a fork.
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker, (lifeline, cores // room))
    with lifeline, pool, held:
        running: deque[Future[Result]] = deque()
        for job in jobs:
            running.append(pool.submit(work, job))
            if len(running) > 3 * workers:  # so that results never pile up in memory
                yield running.popleft().result()
        yield from (future.result() for future in running)
        pool.shutdown()


def run_all(
    work: Callable[[Job], Result], jobs: Sequence[Job], title: str, most: int | None = None
) -> Iterator[Result]:
    """Where there is memory for only the `most` processes, they share the cores out."""
    return track(_in_order(work, jobs, most), title, len(jobs))
