"""Seaglint finds flickering lights behind glare, and floating objects among waves."""

import importlib
from typing import TYPE_CHECKING, Any

from seaglint.errors import SeaglintError

if TYPE_CHECKING:
    from seaglint.client import Client
    from seaglint.drivers import open
    from seaglint.pipelines.flicker import flicker_scores
    from seaglint.pipelines.subtractors import subtractor

__all__ = ["Client", "SeaglintError", "flicker_scores", "open", "subtractor"]

_LOADED_ON_FIRST_USE = {
    "Client": "client",
    "open": "drivers",
    "flicker_scores": "pipelines.flicker",
    "subtractor": "pipelines.subtractors",
}


def __getattr__(name: str) -> Any:
    if name not in _LOADED_ON_FIRST_USE:
        raise AttributeError(f"module 'seaglint' has no attribute {name!r}")
    return getattr(importlib.import_module(f"seaglint.{_LOADED_ON_FIRST_USE[name]}"), name)
