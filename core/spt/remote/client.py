"""The robot's end of `spt serve`. It believes nothing that it has not checked."""

import json
import logging
import os
import re
import socket
import statistics
import threading
import time
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from typing import Any

import numpy as np
from pydantic import BaseModel, Field
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.protocol import State
from websockets.sync.client import ClientConnection, connect

from spt.control.chunk import Chunk
from spt.control.scheduler import Plan
from spt.errors import UserError, validating
from spt.hardware.faults import Fault
from spt.model.config import Config
from spt.model.request import LARGEST, Request
from spt.preference import Prompt
from spt.remote import wire
from spt.remote.address import Address
from spt.remote.key import KEY_VARIABLE, checked_key

PATIENCE_S = 10.0  # for an answer. The arm does not wait that long: its guard stops it
_MOST_REPLY_BYTES = 4 << 20
_SILENT = logging.Logger("spt.remote", logging.CRITICAL)  # websockets would log the key's header when debugging


class ServerLost(Fault):
    template = "The policy server at {0} is lost: {1}. Check it and the network, then reset."


class _Metadata(BaseModel):
    fingerprint: str = Field(pattern=r"^[0-9a-f]{1,64}$")
    config: Config


def portable(config: Config) -> Config:
    """Without a task that is a file, since one computer must not name another's files."""
    return config if re.fullmatch(r"\w+", config.task or "") else config.model_copy(update={"task": None})


class Server:
    """The checkpoint that a server has now. If it comes back with another, every call fails.

    A request carries its own prior, so nothing is lost with a connection, and the next call makes a new one.
    """

    config: Config  # but for the backbone, which is left at its default

    def __init__(self, url: str, api_key: str | None = None) -> None:
        self._address = Address.parse(url)
        self._key = checked_key(api_key or os.environ.get(KEY_VARIABLE))
        self.fingerprint = self._address.fingerprint
        self._open, self._turn = ExitStack(), threading.Lock()
        self._connection: ClientConnection | None = None
        self._asked = 0
        weakref.finalize(self, self._open.close)
        try:
            self.check()
        except ServerLost as lost:
            raise UserError(
                f"can't use the policy server at {self._address.url}: {lost.args[1]}. "
                f"Check that `spt serve` runs there, and that {KEY_VARIABLE} has its key if it has one."
            ) from None

    @property
    def url(self) -> str:
        """It names the checkpoint too."""
        return f"{self._address.url}#{self.fingerprint}"

    def check(self) -> None:
        """Raises `ServerLost` unless the connection stands, or can be made again."""
        with self._talking():
            pass

    def plans(self, requests: Sequence[Request]) -> list[Plan]:
        return [self._ask(request)[0] for request in requests]

    def network_s(self) -> float:
        """What a request takes beyond the server's own time for it."""
        request, times_s = Request.blank(self.config, Prompt(self.config.instruction or "Wait.")), []
        for _ in range(9):
            started_s = time.monotonic()
            _, served_s = self._ask(request)
            times_s.append(max(time.monotonic() - started_s - served_s, 0.0))
        return statistics.median(times_s)

    def _ask(self, request: Request) -> tuple[Plan, float]:
        fields = {
            "images": dict(zip(self.config.cameras, request.images, strict=True)),
            "state": request.state,
            "wording": asdict(request.prompt),
            "prior": request.prior and vars(request.prior),
        }
        with self._talking() as connection:
            self._asked += 1
            connection.send(wire.pack({"id": self._asked, **fields}))
            reply = _receive(connection)
            with validating("its answer"):
                timing = _Timing.model_validate(reply.get("server_timing"))
            if not (type(reply.get("id")) is int and reply["id"] == self._asked):
                raise UserError("it answered another request")
            return self._plan(request, reply), (timing.queue_ms + timing.infer_ms) / 1000

    def _plan(self, request: Request, reply: Mapping[str, Any]) -> Plan:
        """The stamp, the period and the names are never the server's to say."""
        config = self.config
        targets = _array(reply, "actions", np.float64, (config.horizon, len(config.action_names)))
        settled = _array(reply, "settled", np.bool_, (config.horizon, len(config.code_names)))
        if not np.abs(targets).max() < LARGEST:
            raise UserError("its actions are not finite numbers")
        return Plan(Chunk(request.stamp_s, 1 / config.rate_hz, config.action_names, targets), settled)

    @contextmanager
    def _talking(self) -> Iterator[ClientConnection]:
        """After any failure the connection is dropped, so that a late answer is never taken for the next one."""
        with self._turn:
            try:
                if not (self._connection and self._connection.state is State.OPEN):
                    self._open.close()
                    self._connection = self._connect()
                yield self._connection
            except BaseException as error:
                self._open.close()
                if not isinstance(error, OSError | WebSocketException | ValueError):
                    raise
                cause = _cause(error).replace(self._key, "***") if self._key else _cause(error)
                cause = "".join(filter(str.isprintable, cause[:500])).rstrip(".")
                raise ServerLost(self._address.url, cause) from None

    def _connect(self) -> ClientConnection:
        # With a socket of our own, no proxy or redirect can take the key and the pictures elsewhere.
        link = self._open.enter_context(socket.create_connection((self._address.host, self._address.port), PATIENCE_S))
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, round(1000 * PATIENCE_S))  # or `send` may hang
        link.settimeout(None)
        opening = connect(
            self._address.url,
            sock=link,
            proxy=None,
            additional_headers={"Authorization": f"Api-Key {self._key}"} if self._key else None,
            compression=None,
            open_timeout=PATIENCE_S,
            close_timeout=0.1,
            max_size=_MOST_REPLY_BYTES,
            logger=_SILENT,
        )
        connection = self._open.enter_context(opening)
        fields = _receive(connection)
        if not (type(fields.get("spt")) is int and fields["spt"] == wire.VERSION):
            raise UserError("it is not `spt serve`, or is of another version of SPT")
        with validating("its metadata"):
            metadata = _Metadata.model_validate(fields)
        if self.fingerprint not in ("", metadata.fingerprint):
            raise UserError(f"it now serves another checkpoint, {metadata.fingerprint} in place of {self.fingerprint}")
        self.fingerprint, self.config = metadata.fingerprint, portable(metadata.config)
        return connection


class _Timing(BaseModel):
    queue_ms: float = Field(ge=0)
    infer_ms: float = Field(ge=0)


def _receive(connection: ClientConnection) -> dict[Any, Any]:
    message = connection.recv(PATIENCE_S)
    if isinstance(message, str):
        raise UserError(f"it says: {message}")
    return wire.unpack(message)


def _array(reply: Mapping[str, Any], name: str, dtype: type, shape: tuple[int, int]) -> np.ndarray:
    array = reply.get(name)
    if not (isinstance(array, np.ndarray) and array.dtype == dtype and array.shape == shape):
        raise UserError(f"its answer has no {name} of the shape {shape}")
    return array.copy()


def _cause(error: Exception) -> str:
    if isinstance(error, InvalidStatus):
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            return f"it refused with status {error.response.status_code}: {json.loads(error.response.body)['detail']}"
    if isinstance(error, ConnectionClosed):
        return "the connection closed"
    return f"it was silent for {PATIENCE_S:g} s" if isinstance(error, TimeoutError) else str(error)
