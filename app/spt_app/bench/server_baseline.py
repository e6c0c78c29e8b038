"""A server of openpi's design, with SPT's policy: each request is answered alone, on the event loop, unchecked."""

import asyncio
import json
import sys
import time
from contextlib import suppress

from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed

from spt.model.policy import Policy
from spt.remote import wire
from spt_app.server.loading import load


async def _serve(policy: Policy) -> None:
    async def converse(socket: ServerConnection) -> None:
        with suppress(ConnectionClosed):
            await socket.send(wire.pack({}))
            while True:
                request = wire.unpack(await socket.recv(decode=False))
                started_s = time.monotonic()
                actions = policy.act(request["images"], request["state"])
                timing = {"infer_ms": 1000 * (time.monotonic() - started_s)}
                await socket.send(wire.pack({"actions": actions, "server_timing": timing}))

    async with serve(converse, "127.0.0.1", 0, compression=None, max_size=None) as server:
        print(json.dumps({"port": next(iter(server.sockets)).getsockname()[1]}), flush=True)
        await server.serve_forever()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        asyncio.run(_serve(load(sys.argv[1])))
