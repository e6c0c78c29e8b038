"""The console's end inside the process that moves an arm: which requests count, and when a motion must stop.

A motion belongs to the page that asked for it, and lasts only while that page shows a recent view. So it stops if
the page closes, if its link stalls, and if the server hangs or dies. No request is kept for later.
"""

import base64
import math
import select
import socket
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

import cv2

from spt.data.still import fitted
from spt.errors import UserError
from spt.hardware.camera import Frame
from spt.hardware.faults import Fault
from spt.rig.panel_messages import Picture, Request, Result, State, View

STOPPED = "Stopped from the console."
PAGE_LEFT = "Stopped because the page that started the motion was closed."
PAGE_SILENT = "Stopped because the page that started the motion has lost its link."
SERVER_ENDED = "Stopped because the console has let go of the arm."

_VIEW_S = 1 / 15
_WATCHED_S = 2.0
_FROZEN_S = 1.0
_MOST_RESULTS = 50


class Driver(Protocol):
    """Each is called from a thread of the panel's, and must not block."""

    def brake(self) -> None: ...

    def obey(self, request: Request) -> None:
        """Any request that was let through but a stop. A `UserError` refuses it."""

    def show(self, view: View, pictures: bool) -> None:
        """Fill in what changes all the time."""


@dataclass
class Motion:
    request: Request  # `home` or `start`
    seen_s: float
    stopped: str = ""  # why
    ended: bool = False  # by its operator, as the task is done


class Panel:
    """The driver writes into `view`, carries out `motion`, and calls `finish` once the arm rests."""

    def __init__(self, patience_s: float = 1.0, clock: Callable[[], float] = time.monotonic) -> None:
        self.view = View(state="starting")
        self.driver: Driver | None = None
        self.motion: Motion | None = None
        self.closed = threading.Event()
        self.patience_s = patience_s
        self._clock = clock
        self._heard_s, self._stopped_s, self._wanted_s = clock(), -math.inf, -math.inf
        self._lock = threading.RLock()

    @property
    def unwatched_s(self) -> float:
        return self._clock() - self._heard_s

    @property
    def wants_pictures(self) -> bool:
        return self._clock() - self._wanted_s < _WATCHED_S

    def take(self, request: Request) -> None:
        with self._lock:
            now_s, motion = self._clock(), self.motion
            own = motion if motion and motion.request.page == request.page else None
            if request.do == "stop":
                self._stop(STOPPED)
            elif request.do == "leave":
                if own:
                    self._stop(PAGE_LEFT)
            elif request.do == "look":
                self._heard_s, self._wanted_s = now_s, now_s if request.pictures else self._wanted_s
                if own and own.seen_s < request.seen_s <= now_s:
                    own.seen_s = request.seen_s
            else:
                try:
                    self._admit(request, now_s)
                except UserError as error:
                    self.view.notice = str(error)

    def check(self) -> None:
        with self._lock:
            if self.motion and not self.motion.stopped and self._clock() - self.motion.seen_s > self.patience_s:
                self._stop(PAGE_SILENT)

    def finish(self, state: State) -> None:
        with self._lock:
            self.view.state, self.motion = state, None

    def add(self, result: Result) -> None:
        self.view.results = [*self.view.results, result][-_MOST_RESULTS:]

    def close(self) -> None:
        with self._lock:
            self.closed.set()
            if self.motion:
                self._stop(SERVER_ENDED)

    def snapshot(self) -> View:
        motion = self.motion
        view = self.view.model_copy(update={"stamp_s": self._clock(), "owner": motion.request.page if motion else ""})
        if driver := self.driver:
            driver.show(view, self.wants_pictures)
        return view

    def _stop(self, cause: str) -> None:
        self._stopped_s = self._clock()
        if self.motion and not self.motion.stopped:
            self.motion.stopped = self.view.notice = cause
        if driver := self.driver:
            driver.brake()

    def _admit(self, request: Request, now_s: float) -> None:
        if not (driver := self.driver) or self.closed.is_set():
            raise UserError("The rig is not ready. Ask again once it is.")
        moves = request.do in ("home", "start")
        # A request can be held up on its way, and overtaken by a stop.
        if (moves or request.do == "reset") and not max(
            now_s - self.patience_s, self._stopped_s
        ) < request.seen_s <= now_s:
            raise UserError("That request came too late to be safe, so nothing has moved. Ask again.")
        if moves:
            self._require_leave(request)
        self.view.notice = ""
        driver.obey(request)
        if moves:
            self.motion = Motion(request, request.seen_s)
        elif request.do == "end" and self.motion:
            self.motion.ended = True

    def _require_leave(self, request: Request) -> None:
        view = self.view
        if self.motion or view.state not in ("ready", "at_home"):
            raise UserError("The arm is busy, or not ready. Ask again once it is.")
        if view.physical and request.do == "start" and view.state != "at_home":
            raise UserError("Send the arm home first, and then set the scene.")
        if view.physical and request.word.strip().lower() != request.do:
            raise UserError(f'A physical arm moves only for a typed word. Type "{request.do}".')


class Wire:
    """Serves a panel on the socket that the console has handed over. Reading never waits for writing."""

    def __init__(self, panel: Panel, file: int) -> None:
        self._panel, self._socket = panel, socket.socket(fileno=file)
        self._done = threading.Event()
        self._writer = threading.Thread(target=self._write, name="views", daemon=True)
        self._writer.start()
        threading.Thread(target=self._read, name="requests", daemon=True).start()

    def close(self) -> None:
        """After one last view."""
        self._done.set()
        self._writer.join(1.0)

    def _read(self) -> None:
        rest = b""
        try:
            with suppress(ConnectionError):
                while True:
                    if select.select([self._socket], [], [], 0.05)[0]:
                        if not (received := self._socket.recv(1 << 16)):
                            return
                        *lines, rest = (rest + received).split(b"\n")
                        for line in lines:
                            self._panel.take(Request.model_validate_json(line))
                    self._panel.check()
        finally:
            self._panel.close()

    def _write(self) -> None:
        with suppress(ConnectionError):
            last = False
            while not last:
                last = self._done.wait(_VIEW_S)
                self._socket.sendall(self._panel.snapshot().model_dump_json().encode() + b"\n")


def pictures_of(cameras: Mapping[str, Callable[[], Frame]]) -> list[Picture]:
    """An old picture must not pass for a live one."""
    pictures = []
    for name, latest in cameras.items():
        try:
            frame = latest()
        except (Fault, UserError) as error:
            pictures.append(Picture(camera=name, problem=str(error)))
            continue
        jpeg = cv2.imencode(".jpg", fitted(frame.rgb)[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
        problem = (
            f"No new picture for {age_s:.0f} s." if (age_s := time.monotonic() - frame.stamp_s) > _FROZEN_S else ""
        )
        pictures.append(Picture(camera=name, jpeg=base64.b64encode(jpeg).decode(), problem=problem))
    return pictures
