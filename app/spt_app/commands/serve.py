"""`spt serve`."""

import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spt_app.commands.common import CheckpointName, Json, require_extras, show

if TYPE_CHECKING:
    from fastapi import APIRouter


def serve(
    checkpoint: CheckpointName,
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes any that is free.")] = 8000,
    host: Annotated[str, typer.Option(help="Where to listen. Any address but loopback needs a key.")] = "127.0.0.1",
    api_key: Annotated[
        str | None,
        typer.Option(envvar="SPT_API_KEY", metavar="KEY", help="Clients must give it. As an argument, `ps` shows it."),
    ] = None,
    name: Annotated[
        list[str] | None, typer.Option(metavar="HOST", help="Another name that clients use. It may be repeated.")
    ] = None,
    tls_cert: Annotated[Path | None, typer.Option(metavar="FILE", help="A PEM certificate, for https and wss.")] = None,
    tls_key: Annotated[Path | None, typer.Option(metavar="FILE", help="The certificate's private key.")] = None,
    device: Annotated[str | None, typer.Option(help="Such as cpu or cuda:1.")] = None,
    as_json: Json = False,
) -> None:
    """Serve a policy to robots, with a console in the browser."""
    require_extras("serve")
    from spt_app.server.access import Access
    from spt_app.server.listener import Listener

    access = Access(host, api_key, name or ())
    listener = Listener(access.host, port, tls_cert, tls_key)
    from spt_app.server.app import create_app
    from spt_app.server.loading import load

    policy = load(checkpoint, device)
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        routers: list[APIRouter] = []
        app = create_app(policy, access, routers)
        result = {"url": listener.url, "port": listener.port, "key": access.keyed}

        def announce() -> None:
            show(as_json, result, f"Serving {checkpoint} at {listener.url}. Ctrl-C ends it.")
            sys.stdout.flush()

        listener.run(app, announce)
