"""What the server says of its checkpoint. It names no file."""

import hashlib
from typing import Any, Self

from pydantic import BaseModel, Field

from spt.model.policy import Policy
from spt.remote import wire
from spt.remote.client import Server, portable


class Metadata(BaseModel):
    spt: int = Field(description="The version of SPT's own fields.")
    fingerprint: str = Field(description="It changes with the checkpoint.")
    cameras: tuple[str, ...]
    image_size: int = Field(description="Each picture is scaled to a square of this side, whole and unpadded.")
    state_names: tuple[str, ...]
    action_names: tuple[str, ...]
    horizon: int = Field(description="Rows in a chunk.")
    rate_hz: float = Field(description="Row k is due (k + 1) / rate_hz seconds after the observation.")
    vocabulary: dict[str, list[str]] = Field(description="Each axis's values. A numeric one has none.")
    ranges: dict[str, list[float]] = Field(description="The least and the most that may be asked of each numeric axis.")
    preference: dict[str, str] = Field(description="For a request without one.")
    prompt: str = Field(description="For a request without one.")
    simulated: bool = Field(description="It was trained in simulation alone.")
    config: dict[str, Any] = Field(description="checkpoint.json without the backbone, for SPT's own client.")

    @classmethod
    def of(cls, policy: Policy) -> Self:
        config, source = portable(policy.config), policy.source
        if isinstance(source, Server):
            fingerprint = source.fingerprint
        else:
            fingerprint = hashlib.sha256(source.fingerprint().encode()).hexdigest()[:12]
        fields = config.model_dump(mode="json", exclude={"backbone"})
        return cls(
            spt=wire.VERSION,
            fingerprint=fingerprint,
            vocabulary={name: list(axis.values) for name, axis in config.axes.items()},
            ranges={name: [*span] for name, axis in config.axes.items() if (span := axis.range or axis.scale)},
            prompt=config.instruction,
            config=fields,
            **{name: fields[name] for name in cls.model_fields if name in fields},
        )
