"""A server's URL, as a user gives it in a checkpoint's place."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from spt.errors import UserError
from spt.remote.key import KEY_VARIABLE

_SCHEMES = {"ws": "ws", "http": "ws", "wss": "wss", "https": "wss"}
_EXAMPLE = "Write it as in ws://gpu.lab.example:8000, or with wss:// for TLS."


def is_url(checkpoint: str | Path) -> bool:
    """Also for `host:port`, unless that is a folder, so that the refusal can say what it lacks."""
    if not isinstance(checkpoint, str):
        return False
    return "://" in checkpoint or bool(
        re.fullmatch(r"[\w.-]{1,200}:\d+/?", checkpoint) and not Path(checkpoint).exists()
    )


@dataclass(frozen=True)
class Address:
    url: str  # ws or wss
    host: str
    port: int
    fingerprint: str  # after the #: only the checkpoint that has it will do. It may be empty

    @classmethod
    def parse(cls, text: str) -> Self:
        """A refusal never repeats the text, which may hold a key."""
        if "@" in text or "?" in text:
            raise UserError(f"a server's URL takes no key, user or query, since URLs are logged. Set {KEY_VARIABLE}.")
        try:
            parts = urlsplit(text.strip())
            scheme, port = _SCHEMES[parts.scheme], parts.port
            host = (parts.hostname or "").encode("idna").decode()
        except (ValueError, KeyError):
            host = ""
        if not host or not re.fullmatch(r"[0-9a-f]*", parts.fragment):
            raise UserError(f"that is not a server's URL. {_EXAMPLE}")
        port = {"ws": 80, "wss": 443}[scheme] if port is None else port
        return cls(f"{scheme}://{parts.netloc}{parts.path.rstrip('/')}", host, port, parts.fragment)
