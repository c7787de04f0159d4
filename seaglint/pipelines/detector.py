"""What every detector is: batches in, observations out, with no I/O and no clock but the data's."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from seaglint.data import Array
from seaglint.messages import Detection


@dataclass(frozen=True, slots=True)
class Horizon:
    """The sea horizon in the sensor's own pixels: row = y + slope × (column − (width − 1) / 2)."""

    y: float
    slope: float
    error_px: float


@dataclass(slots=True)
class Observation:
    """What one window or frame showed."""

    t_us: int
    detections: list[Detection]
    blind: str | None = None  # why nothing could be seen, such as a frozen picture
    horizon: Horizon | None = None
    steady: Array | None = None  # 2 × 3 affine map from the sensor's pixels to ones that ignore the ship's motion
    repeats: bool = False  # the frame was not examined, and this is the last observation over again
    searched: bool = False  # though `blind`, the frame was searched, so tracks go on ageing


@dataclass(frozen=True, slots=True)
class TrackPolicy:
    """How the tracker treats one detector's detections."""

    gate_px: float = 6.0  # a detection this near to a track's box may continue it
    confirm_s: float = 2.0  # a track is confirmed once it has been seen for this long,
    confirm_score: float = 0.0  # has once scored this much,
    present_score: float = 0.0  # and scores this much now;
    sure_score: float = math.inf  # or at once, by a detection that scores this much
    tentative_s: float = 1.5  # unseen for this long, a tentative track is dropped,
    lost_s: float = 3.0  # a confirmed one becomes lost,
    forget_s: float = 15.0  # and a lost one is dropped
    hz_tolerance: float = 0.1  # share by which a track's frequency may change


class Detector(ABC):
    """Built as `Detector(sensor, settings)`. Its results never depend on batch sizes or threads.

    The constructor compiles or loads every kernel, so that the first batch is as quick as the rest.
    """

    policy = TrackPolicy()

    @cached_property
    def losses(self) -> Counter[str]:
        """Running counts of what this detector dropped, by cause."""
        return Counter()

    @abstractmethod
    def feed(self, batch: Any) -> list[Observation]:
        """Take events or a frame, and return the windows or frames that are now complete."""

    def gap(self) -> list[Observation]:
        """Data is missing before the next batch, whose time may be anything."""
        return []

    def finish(self) -> list[Observation]:
        """The data has ended."""
        return []
