"""The server's end of the process that drives a rig, or that watches a ROS graph."""

import os
import socket
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress

from spt.rig.panel_messages import Request, View

_CLOSING_S = 90.0  # it first saves the rollout that it was recording


class Link:
    """Nothing but `close` waits. `command` gets the number of its socket as one more argument.

    With `shared`, the arm can move without that process, so a stop starts it again if it has ended.
    """

    def __init__(
        self,
        command: Sequence[str],
        physical: bool = False,
        shared: bool = False,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        self.view = View(physical=physical)  # the newest; it is replaced, never changed
        self._command, self._shared, self._variables = command, shared, variables or {}
        self._socket: socket.socket | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False
        self._lock = threading.Lock()

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    def connect(self) -> None:
        with self._lock:
            if self._socket or self._closed:
                return
            ours, theirs = socket.socketpair()
            with theirs:
                self._process = subprocess.Popen(
                    [*self._command, str(theirs.fileno())],
                    pass_fds=[theirs.fileno()],
                    env={**os.environ, **self._variables},
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    start_new_session=True,  # it must outlive Ctrl-C, to stop the arm
                )
            self._socket, self.view = ours, View(state="starting", physical=self.view.physical)
            threading.Thread(target=self._read, args=(ours, self._process), name="link", daemon=True).start()

    def send(self, request: Request) -> None:
        if self._shared and request.do == "stop":
            self.connect()
        line = request.model_dump_json().encode() + b"\n"
        with self._lock, suppress(ConnectionError):
            if self._socket:
                with suppress(BlockingIOError):
                    if self._socket.send(line, socket.MSG_DONTWAIT) == len(line):
                        return
                self._socket.shutdown(socket.SHUT_WR)  # this may have been a stop, and a closed socket is one too

    def disconnect(self) -> None:
        with self._lock, suppress(OSError):
            if self._socket:
                self._socket.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        self._closed = True
        self.disconnect()
        if process := self._process:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_CLOSING_S)
            process.kill()

    def _read(self, end: socket.socket, process: subprocess.Popen[bytes]) -> None:
        last = None
        with suppress(ConnectionError), end.makefile("rb") as lines:
            for line in lines:
                if line.endswith(b"\n") and (last := View.model_validate_json(line)).state != "off":
                    self.view = last
        status = process.wait()
        died = f"The rig's process has ended with status {status}. The server's terminal may say why."
        with self._lock:
            end.close()
            self._socket, physical = None, self.view.physical
            self.view = View(physical=physical, detail=last.detail if last and last.state == "off" else died)
