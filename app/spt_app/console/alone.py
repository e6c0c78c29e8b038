"""The server of a console that has no checkpoint. It needs no torch, so it starts at once."""

from fastapi import APIRouter, FastAPI
from fastapi.responses import PlainTextResponse
from fastapi.staticfiles import StaticFiles

from spt_app.server.access import Access
from spt_app.server.guard import PAGES, Guard
from spt_app.server.metrics import Metrics


def console_app(access: Access, router: APIRouter) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.add_middleware(Guard, access=access, metrics=Metrics())
    app.get("/healthz", response_class=PlainTextResponse)(lambda: "OK\n")
    app.mount("/pages", StaticFiles(directory=PAGES))
    app.include_router(router)
    return app
