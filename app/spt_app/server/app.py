"""The server's routes, put together."""

from collections.abc import Iterable

from fastapi import APIRouter, FastAPI
from fastapi.responses import PlainTextResponse
from fastapi.staticfiles import StaticFiles

from spt.model.policy import Policy
from spt_app.server.access import Access
from spt_app.server.guard import PAGES, Guard


def create_app(policy: Policy, access: Access, routers: Iterable[APIRouter] = ()) -> FastAPI:
    """`routers` are the console's: behind the guard, and left out of the OpenAPI page.

    Taken are the WebSocket at `/`, `/v1`, `/healthz`, `/metrics`, `/docs`, `/openapi.json`, `/pages` and `/sign-in`.
    """
    app = FastAPI(title="SPT policy server", docs_url=None, redoc_url=None)
    app.add_middleware(Guard, access=access)
    app.get("/healthz", response_class=PlainTextResponse)(lambda: "OK\n")
    app.mount("/pages", StaticFiles(directory=PAGES))
    for router in routers:
        app.include_router(router, include_in_schema=False)
    return app
