"""Serves RoboTwin's legacy `eval_policy_client.py`, on loopback. Its own server imports its whole simulator."""

import argparse
import base64
import json
import socketserver
import sys
import threading
from contextlib import suppress
from typing import Any

import numpy as np

from spt.errors import UserError
from spt.hardware.faults import Fault
from spt.robotwin.models import LegacyModel

_MOST_BYTES = 64 << 20
MOST_CLIENTS = 16


def _array(fields: dict[str, Any]) -> Any:
    if "__numpy_array__" not in fields:
        return fields
    return np.frombuffer(base64.b64decode(fields["data"]), fields["dtype"]).reshape(fields["shape"])


def _answer(model: LegacyModel, message: bytes) -> dict[str, Any]:
    try:
        request = json.loads(message, object_hook=_array)
        if request["cmd"] == "reset_model":
            return {"res": None}
        if request["cmd"] == "get_action":
            return {"res": model.get_action(request["obs"]).tolist()}
        return _refusal(f"unknown command {request['cmd']!r}. Send get_action or reset_model.")
    except (UserError, Fault) as error:
        return _refusal(str(error))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        return _refusal(f"a request is malformed ({error!r}). The task config's data_type needs rgb and qpos.")


def _refusal(reason: str) -> dict[str, Any]:
    print(f"error: {reason}", file=sys.stderr)  # RoboTwin's client shows only a KeyError
    return {"error": reason}


class _Client(socketserver.StreamRequestHandler):
    """Each message is its length in four bytes, then JSON."""

    server: "LegacyServer"

    def handle(self) -> None:
        with suppress(ConnectionError):
            if not self.server.places.acquire(blocking=False):
                self._send(_refusal(f"{MOST_CLIENTS} clients are connected. Start another server with --port."))
                return
            try:
                self._converse()
            finally:
                self.server.places.release()

    def _converse(self) -> None:
        while size := int.from_bytes(self.rfile.read(4)):
            if size > _MOST_BYTES:
                self._send(_refusal(f"a request has {size} bytes. Send at most {_MOST_BYTES}."))
                return
            self._send(_answer(self.server.model, self.rfile.read(size)))

    def _send(self, reply: dict[str, Any]) -> None:
        message = json.dumps(reply).encode()
        self.wfile.write(len(message).to_bytes(4) + message)


class LegacyServer(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True

    def __init__(self, model: LegacyModel, port: int) -> None:
        self.model, self.places = model, threading.Semaphore(MOST_CLIENTS)
        try:
            super().__init__(("127.0.0.1", port), _Client)
        except (OSError, OverflowError) as error:
            raise UserError(f"can't listen on port {port}: {error}. Choose another with --port.") from None


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m spt.robotwin.legacy_server", description=__doc__)
    parser.add_argument("checkpoint", help="A folder, or the URL of `spt serve`.")
    parser.add_argument("--preference", help="A value, or axis=value.")
    parser.add_argument("--device", help="Such as cpu or cuda:1. By default a pretrained backbone takes the GPU.")
    parser.add_argument("--port", type=int, default=19000)
    options = parser.parse_args()
    try:
        server = LegacyServer(LegacyModel(vars(options)), options.port)
    except UserError as error:
        parser.exit(2, f"error: {error}\n")
    with server, suppress(KeyboardInterrupt):
        print(f"Serving {options.checkpoint} on port {server.server_address[1]}.", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
