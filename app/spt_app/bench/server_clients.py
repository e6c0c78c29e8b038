"""The benchmark's robots. Like openpi's client, each sends whole pictures and waits for its answer."""

import itertools
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
from websockets.sync.client import ClientConnection, connect

from spt.hardware.faults import Fault
from spt.remote import wire

CLIENTS = 8
PATIENCE_S = 300.0  # a large policy on a busy CPU answers the eighth client late
_LOAD_HZ = 10  # each; twice a robot's own rate

Fields = Mapping[str, Any]


@contextmanager
def connected(port: int) -> Iterator[ClientConnection]:
    with connect(
        f"ws://127.0.0.1:{port}", proxy=None, compression=None, open_timeout=PATIENCE_S, ping_interval=None
    ) as socket:
        socket.recv()
        yield socket


def ask(socket: ClientConnection, request: Fields) -> float:
    """The seconds from an observation to its chunk."""
    started_s = time.perf_counter()
    socket.send(wire.pack(request))
    if isinstance(reply := socket.recv(PATIENCE_S), str):
        raise Fault(f"the server refused a request: {reply}")
    wire.unpack(reply)["actions"]
    return time.perf_counter() - started_s


def crowd(port: int, request: Fields, seconds: float) -> tuple[list[float], float]:
    """Each request's time, and that of them all, with every client asking as fast as it is answered."""
    starts_s: list[float] = []
    ready = threading.Barrier(CLIENTS, lambda: starts_s.append(time.perf_counter()), timeout=PATIENCE_S)

    def client(_: int) -> tuple[list[float], float]:
        with connected(port) as socket:
            ready.wait()
            times_s = [ask(socket, request)]
            while time.perf_counter() < starts_s[0] + seconds:
                times_s.append(ask(socket, request))
            return times_s, time.perf_counter() - starts_s[0]

    with ThreadPoolExecutor(CLIENTS) as pool:
        times_s, ends_s = zip(*pool.map(client, range(CLIENTS)), strict=True)
    return list(itertools.chain(*times_s)), max(ends_s)


def come_and_go(port: int, request: Fields, seed: int, over: threading.Event) -> tuple[int, int]:
    """Episodes, each with a new connection and prompt, until it is `over`. Counts their chunks, and them.

    A third end with a broken request, and a third with two whose answers are not awaited.
    """
    rng, chunks, episodes = np.random.default_rng(seed), 0, 0
    while not over.is_set():
        episodes += 1
        with connected(port) as socket:
            for step in range(rng.integers(1, 40)):
                chunking = {"episode": episodes, "stamp_s": step / 5, "delay_s": 0.05}
                taken_s = ask(socket, {**request, "prompt": f"Task {seed}-{episodes}.", "chunking": chunking})
                chunks += 1
                if over.wait(1 / _LOAD_HZ - taken_s):
                    break
            for message in ([], [wire.pack(request)[:-1]], [wire.pack(request)] * 2)[episodes % 3]:
                socket.send(message)
    return chunks, episodes
