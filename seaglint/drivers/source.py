"""What every driver is."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from seaglint.data import Batch, Events, Frame, Gap, Kind, Sensor


class Source(ABC):
    """An open recording, camera, stream or simulation. Faults are raised as `SeaglintError`."""

    live = False
    """True where data arrives at its own pace and cannot wait."""

    def __init__(self, sensor: Sensor) -> None:
        self.sensor = sensor
        self.losses: Counter[str] = Counter()
        """Running counts by cause, such as `events_outside`, `clock_jumps` or `truncated`."""
        self.notes: list[str] = []
        """Sentences that the user must see, such as where a recording is cut short."""

    @abstractmethod
    def read(self) -> Iterator[Batch]:
        """Yield the data once, in order, with a `Gap` wherever some is missing. The caller may keep each batch."""

    def progress(self) -> float | None:
        """The share that has been read, where that is known."""
        return None

    def skim(self) -> None:  # noqa: B027
        """Only counts and times are wanted, so frames may repeat an earlier picture where that saves decoding."""

    def describe(self) -> dict[str, Any]:
        """A camera's own account of itself, such as its serial number and biases, for `record` to save as JSON."""
        return {}

    def close(self) -> None:  # noqa: B027
        """Release the file or device."""

    @property
    def kind(self) -> Kind:
        return self.sensor.kind

    @property
    def width(self) -> int:
        return self.sensor.width

    @property
    def height(self) -> int:
        return self.sensor.height

    def __iter__(self) -> Iterator[Events | Frame]:
        """The data without its gaps. An event batch answers to both `batch.t` and `batch["t"]`."""
        for batch in self.read():
            if not isinstance(batch, Gap):
                yield batch if isinstance(batch, Frame) else batch.view(np.recarray)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
