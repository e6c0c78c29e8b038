"""A chunk for a JSON request, for scripts and for trying things out."""

import asyncio
import base64
import io
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, HTTPException
from fastapi import Request as HttpRequest
from PIL import JpegImagePlugin, PngImagePlugin
from pydantic import BaseModel, ConfigDict, Field

from spt.arrays import Pixels
from spt.control.chunk import Observation
from spt.data.episode import camera_name
from spt.errors import UserError, validating
from spt.model.policy import Policy
from spt.model.request import Request
from spt.remote.wire import MOST_VALUES
from spt_app.server import limits
from spt_app.server.batcher import Batcher, Job, Served
from spt_app.server.frames import Text, Wanted, prompt_of, require_small
from spt_app.server.guard import API
from spt_app.server.metadata import Metadata
from spt_app.server.metrics import Metrics

_GREY_PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGNoaGgAAAMEAYFL09IQAAAAAElFTkSuQmCC"
_DECODERS = 2  # a picture may take 50 MB while it is decoded


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, strict=True)

    images: Annotated[dict[Text, str], Field(max_length=64, description="By camera: a PNG or JPEG file, in base64.")]
    state: Annotated[list[float], Field(max_length=1024, description="In the order of `state_names`.")]
    preference: Annotated[Wanted | None, Field(description="A value, or `axis=value`; several joined by commas.")] = (
        None
    )
    prompt: Annotated[Text | None, Field(description="The task in words.")] = None


class Answer(BaseModel):
    actions: list[list[float]] = Field(description="`horizon` rows of absolute targets for `action_names`.")
    server_timing: dict[str, float]


class Problem(BaseModel):
    detail: str = Field(description="The cause and the cure.")


def _problems(reasons: dict[int, str]) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Problem, "description": reason} for status, reason in reasons.items()}


_GUARDED = {401: "No key, or a wrong one", 403: "From another site", 429: "Too many requests"}
_ACTING = {413: "Too large", 422: "Not valid", 500: "The policy failed", 503: "Too many are waiting"}


def json_routes(policy: Policy, metadata: Metadata, batcher: Batcher, metrics: Metrics) -> APIRouter:
    router = APIRouter(prefix=API, responses=_problems(_GUARDED), tags=["policy"])
    decoders = asyncio.Semaphore(_DECODERS)
    example = {
        "images": dict.fromkeys(policy.cameras, _GREY_PNG),
        "state": Request.blank(policy.config, policy.prompt()).state.tolist(),
        "preference": ",".join(map("=".join, metadata.preference.items())),
    }
    content = {"application/json": {"schema": Question.model_json_schema(), "example": example}}

    @router.get("/metadata", operation_id="metadata", summary="Cameras, horizon, rate and vocabulary")
    async def describe() -> Metadata:
        return metadata

    # FastAPI would parse the body on the event loop, whatever its size, and repeat it in a refusal.
    @router.post(
        "/act",
        operation_id="act",
        summary="The next chunk of actions",
        responses=_problems(_ACTING),
        openapi_extra={"requestBody": {"required": True, "content": content}},
    )
    async def act(http: HttpRequest) -> Answer:
        try:
            async with decoders:
                job = Job(await asyncio.to_thread(_read, policy, await http.body()))
        except UserError as error:
            metrics.invalid.inc()
            raise HTTPException(422, str(error)[: limits.MOST_TEXT]) from None
        batcher.submit(object(), job)
        outcome = await job.outcome
        if not isinstance(outcome, Served):
            raise HTTPException(422 if isinstance(outcome, UserError) else 500, str(outcome))
        return Answer(actions=outcome.plan.chunk.targets.tolist(), server_timing=outcome.timing)

    return router


def _read(policy: Policy, body: bytes) -> Request:
    if body.count(b",") > MOST_VALUES:
        raise UserError(f"the request has more than {MOST_VALUES:,} values. Send each picture as a file, in base64.")
    with validating("the request"):
        question = Question.model_validate_json(body.removeprefix(b"\xef\xbb\xbf"))
    files = {camera_name(key): text for key, text in question.images.items()}
    unread = np.empty(0, np.uint8)
    images = {name: _picture(name, text) if name in policy.cameras else unread for name, text in files.items()}
    prompt = prompt_of(policy, question.preference, question.prompt)
    return Request.of(policy.config, Observation(0.0, images, np.array(question.state)), prompt)


def _picture(camera: str, text: str) -> Pixels:
    """Its size is checked before it is decoded, since a small file can hold a vast picture."""
    try:
        file = base64.b64decode(text.rpartition(";base64,")[2])
        kind = PngImagePlugin.PngImageFile if file.startswith(b"\x89PNG") else JpegImagePlugin.JpegImageFile
        with kind(io.BytesIO(file)) as picture:
            require_small(camera, picture.size[::-1])
            if picture.mode not in ("RGB", "RGBA", "P", "L"):
                raise UserError(f'camera "{camera}" has a picture of the mode {picture.mode}. Send 8-bit RGB.')
            return np.asarray(picture.convert("RGB"))
    except UserError:
        raise
    except (ValueError, OSError, SyntaxError):
        raise UserError(f'camera "{camera}" is not a whole PNG or JPEG file in base64.') from None
