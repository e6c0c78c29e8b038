"""The key that a server and its clients share. No message here repeats it."""

import re

from spt.errors import UserError

KEY_VARIABLE = "SPT_API_KEY"


def checked_key(text: str | None) -> str | None:
    """Without the line end that a file gives it. An empty one is none."""
    key = (text or "").strip()
    if not re.fullmatch(r"[!-~]{0,256}", key):
        raise UserError(
            "the API key must be at most 256 ASCII letters, digits and signs, with no space. "
            "Make one with `openssl rand -hex 16`."
        )
    return key or None
