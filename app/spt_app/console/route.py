"""How the console's JSON routes say no: with a status, and one sentence in `detail`."""

import json
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict

from spt.errors import UserError


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, strict=True)


class Refusal(BaseModel):
    detail: str


_MEANINGS = {
    400: "The body is no JSON.",
    404: "There is no such episode, camera or axis.",
    409: "It does not fit the files as they are now.",
    422: "The request is malformed.",
    507: "The file can't be written.",
}


class _Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def explained(request: Request) -> Response:
            try:
                return await handle(request)
            except RequestValidationError as error:
                faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:5])
                return _refusal(422, "; ".join(faults))
            except UserError as error:
                return _refusal(409, str(error))
            except OSError as error:
                return _refusal(507, f"{error}. Check the disk's free space and the file's permissions.")

        return explained


def json_router() -> APIRouter:
    responses: dict[int | str, dict[str, Any]] = {
        status: {"model": Refusal, "description": meaning} for status, meaning in _MEANINGS.items()
    }
    return APIRouter(route_class=_Route, responses=responses)


def _refusal(status: int, detail: str) -> Response:
    # Escaped, since it may quote half of a surrogate pair.
    return Response(json.dumps({"detail": detail}), status, media_type="application/json")
