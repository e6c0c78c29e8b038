"""The pages of `spt serve`: Run, Labels and Compare."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spt_app.console.console import Console, Options

__all__ = ["Console", "Options"]


def __getattr__(name: str) -> Any:
    # The rig's process lives in this package too, and needs no web framework.
    if name not in __all__:
        raise AttributeError(f"module 'spt_app.console' has no attribute {name!r}")
    return getattr(import_module("spt_app.console.console"), name)
