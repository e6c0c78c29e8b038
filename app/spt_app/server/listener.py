"""An app on a port."""

import asyncio
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from spt.errors import UserError
from spt_app.server import limits


class _Connection(H11Protocol):
    """Uvicorn would keep any number of connections, and wait for ever for a request's head."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._watch = self.loop.call_later(limits.PATIENCE_S, self._drop_if_idle, None)
        peers = (getattr(other, "client", None) for other in self.connections)
        own = sum(peer[0] == self.client[0] for peer in peers if peer and self.client)
        if not self.client or own > limits.MOST_CONNECTIONS_EACH or len(self.connections) > limits.MOST_CONNECTIONS:
            transport.abort()

    def _drop_if_idle(self, finished: object) -> None:
        if self.cycle is finished:
            self.transport.abort()
        else:
            finished = self.cycle if self.cycle.response_complete else None
            self._watch = self.loop.call_later(limits.PATIENCE_S, self._drop_if_idle, finished)

    def handle_websocket_upgrade(self, event: Any) -> None:
        self._watch.cancel()
        super().handle_websocket_upgrade(event)

    def connection_lost(self, exc: Exception | None) -> None:
        self._watch.cancel()
        super().connection_lost(exc)


class _WebSocket(WebSocketsSansIOProtocol):
    """Uvicorn would hang up amid a frame that is too large, and its sender would see a reset in place of the cause."""

    def data_received(self, data: bytes) -> None:
        if self.conn.parser_exc is None:
            super().data_received(data)

    def handle_parser_exception(self) -> None:
        if not self.handshake_complete or self.close_sent or not (close := self.conn.close_sent):
            return super().handle_parser_exception()
        self.stop_keepalive()
        self.queue.put_nowait({"type": "websocket.disconnect", "code": close.code, "reason": close.reason})
        self.transport.write(b"".join(self.conn.data_to_send()))
        self.close_sent, self.close_timer = True, self.loop.call_later(limits.PATIENCE_S, self.transport.abort)
        if self.transport.can_write_eof():
            self.transport.write_eof()


class Listener:
    """Constructing it takes the port, so that a mistake shows before the policy loads. Port 0 is any free one.

    Until it runs, connections are refused, which a client that waits for its server takes as "not yet".
    """

    def __init__(self, host: str, port: int, certificate: Path | None = None, private_key: Path | None = None) -> None:
        self._tls = _tls(certificate, private_key)
        self._socket = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, True)
        try:
            self._socket.bind((host, port))
        except (OSError, TypeError) as error:
            self._socket.close()
            raise UserError(f"can't listen on {host}, port {port}: {error}. Choose another --port or --host.") from None
        self.port: int = self._socket.getsockname()[1]
        name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        self.url = f"{'https' if self._tls else 'http'}://{f'[{name}]' if ':' in name else name}:{self.port}"

    def run(self, app: ASGIApp, announce: Callable[[], None]) -> None:
        """Until a signal, which is raised again once the clients are closed."""
        server = self._server(app)
        announce()
        server.run([self._socket])

    @contextmanager
    def running(self, app: ASGIApp) -> Iterator[str]:
        """In a thread. Gives the URL."""
        server = self._server(app)
        thread = threading.Thread(target=server.run, args=([self._socket],), name="server", daemon=True)
        thread.start()
        while thread.is_alive() and not server.started:
            time.sleep(0.002)
        try:
            yield self.url
        finally:
            server.should_exit = True
            thread.join()

    def _server(self, app: ASGIApp) -> uvicorn.Server:
        self._socket.listen()
        tls = self._tls
        config = uvicorn.Config(
            app,
            http=_Connection,
            ws=_WebSocket,
            ws_max_size=limits.MOST_REQUEST_BYTES,
            ws_per_message_deflate=False,
            proxy_headers=False,  # a client could give any address as its own
            server_header=False,
            log_config=None,
            log_level="error",
            access_log=False,
            timeout_graceful_shutdown=2,
            ssl_context_factory=(lambda *_: tls) if tls else None,
        )
        return uvicorn.Server(config)


def _tls(certificate: Path | None, private_key: Path | None) -> ssl.SSLContext | None:
    if not certificate:
        if private_key:
            raise UserError("--tls-key needs its certificate. Give that with --tls-cert.")
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, private_key, password="")
    except OSError as error:
        raise UserError(
            f"can't use {certificate} with {private_key or 'no --tls-key'} for TLS: {error}. "
            "Give a PEM certificate and its private key, which has no passphrase."
        ) from None
    return context
