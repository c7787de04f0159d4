"""Turns events, as users hold them, into checked `EVENT` arrays."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from seaglint.data import EVENT, Events
from seaglint.errors import SeaglintError

_EXPECTED = "events must be a structured array or a mapping with t (µs), x, y and p, or a series of those"


def batches(events: Any) -> Iterator[Events]:
    """The non-empty batches of one array, one mapping (an open .npz too), or any iterable of those."""
    if isinstance(events, Mapping) and "events" in events:
        events = events["events"]
    single = isinstance(events, np.ndarray | Mapping) or hasattr(events, "columns") or not isinstance(events, Iterable)
    for part in [events] if single else events:
        if len(batch := _as_events(part)):
            yield batch


def _as_events(part: Any) -> Events:
    if isinstance(part, np.ndarray) and part.dtype == EVENT and part.ndim == 1:
        return np.ascontiguousarray(part)
    try:
        names = part.dtype.names if isinstance(part, np.ndarray) else part
        fields = [np.atleast_1d(part[name]) for name in ("t", "x", "y", "on" if "on" in names else "p")]
    except (KeyError, IndexError, TypeError, ValueError):
        raise SeaglintError(f"{_EXPECTED}; this is a {type(part).__name__} without them") from None
    if any(field.shape != (len(fields[0]),) or field.dtype.kind not in "biuf" for field in fields):
        raise SeaglintError("t, x, y and p must be one-dimensional arrays of numbers, of equal length")
    t, x, y, p = fields
    batch = np.empty(len(t), EVENT)
    if len(t) == 0:
        return batch
    for name, field, low, high in (("t", t, -(2**62), 2**62), ("x", x, 0, 65535), ("y", y, 0, 65535)):
        if not low <= field.min().item() <= field.max().item() <= high:
            raise SeaglintError(f"the events' {name} runs from {field.min()} to {field.max()}, which no sensor gives")
        batch[name] = field
    if t.dtype.kind == "f" and np.ptp(t) < 3600 and (t != batch["t"]).any():
        raise SeaglintError("the events' t looks like seconds: multiply it by 1,000,000 to get microseconds")
    batch["p"] = p > 0
    return batch
