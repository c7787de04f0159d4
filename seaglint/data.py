"""What drivers hand to pipelines. All times are the sensor's own, in integer microseconds."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Kind: TypeAlias = Literal["events", "frames"]
Array: TypeAlias = NDArray[Any]

EVENT = np.dtype([("t", "<i8"), ("x", "<u2"), ("y", "<u2"), ("p", "u1")])

Events: TypeAlias = Array
"""A contiguous, non-empty array of `EVENT`, inside the sensor. Between gaps, time never falls."""


@dataclass(frozen=True, slots=True)
class Frame:
    """One contiguous grey picture, uint8 or uint16. Between gaps, time rises."""

    t_us: int
    pixels: Array


@dataclass(frozen=True, slots=True)
class Gap:
    """Data is missing here, or the clock jumped. What follows may carry any time, even an earlier one."""

    reason: str


Batch: TypeAlias = Events | Frame | Gap


@dataclass(frozen=True, slots=True)
class Sensor:
    """What is known of a source before its first batch."""

    kind: Kind
    width: int
    height: int
    bits: int | None = None  # frames only: 8 or 16
    fps: float | None = None  # frames only: nominal, since each frame carries its own time


def count(batch: Events | Frame) -> int:
    """How many events or frames a batch holds."""
    return 1 if isinstance(batch, Frame) else len(batch)


def span_us(batch: Events | Frame) -> tuple[int, int]:
    """The first and the last time in a batch."""
    if isinstance(batch, Frame):
        return batch.t_us, batch.t_us
    times = batch["t"]
    return int(times[0]), int(times[-1])
