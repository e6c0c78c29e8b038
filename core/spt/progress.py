"""Progress bars and notes, always on stderr."""

import multiprocessing
import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

T = TypeVar("T")

_LOG_EVERY_S = 30.0


def tell(note: str) -> None:
    print(f"note: {note}", file=sys.stderr)


def track(items: Iterable[T], title: str, total: int, done: int = 0) -> Iterator[T]:
    console = Console(stderr=True)
    columns = (
        TextColumn("{task.description:<28}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
    )
    worker = multiprocessing.parent_process() is not None  # its bar would be drawn over those of the others
    with Progress(*columns, console=console, refresh_per_second=2, redirect_stdout=False, disable=worker) as progress:
        task = progress.add_task(title, total=total, completed=done)
        logged_s = time.monotonic()
        for count, item in enumerate(items, done + 1):
            yield item
            progress.advance(task)
            # A log file gets no live bar.
            if (worker or not console.is_terminal) and time.monotonic() - logged_s > _LOG_EVERY_S:
                console.print(f"{title}: {count}/{total}", markup=False, highlight=False)
                logged_s = time.monotonic()
