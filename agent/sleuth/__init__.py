"""Sleuth answers questions about a codebase, cites the lines, and checks the answer."""

from importlib import import_module
from typing import TYPE_CHECKING

from sleuth.errors import SleuthError, UsageError

if TYPE_CHECKING:
    from sleuth.client import Sleuth

__all__ = ["Sleuth", "SleuthError", "UsageError"]


def __getattr__(name: str) -> object:
    """Import the client on first use, so that a command or a worker loads only what it needs."""
    if name == "Sleuth":
        return import_module("sleuth.client").Sleuth
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
