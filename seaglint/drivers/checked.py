"""Holds every driver to the promises in `seaglint.data`, which kernels trust without checking."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from seaglint.config.input import MAX_SIDE
from seaglint.data import Batch, Frame, Gap
from seaglint.drivers.source import Source
from seaglint.errors import SeaglintError

DISORDER_US = 100_000
"""Time may step back this far without being a jump of the clock."""
SILENCE_US = 10_000_000
"""A longer step forward cannot be told from a jump of the clock."""

_JUMPS_ALLOWED = 200
_DATA_FOR_ONE_MORE_JUMP = {"events": 1000, "frames": 10}


def check_size(name: object, width: int, height: int) -> None:
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE):
        raise SeaglintError(f"{name} is {width} × {height} pixels; each side must be from 1 to {MAX_SIDE}")


class Checked(Source):
    """A driver's data, less what breaks a promise, which is counted."""

    def __init__(self, driver: Source, name: str) -> None:
        super().__init__(driver.sensor)
        self.driver, self.name, self.live = driver, name, driver.live
        self.losses, self.notes = driver.losses, driver.notes
        try:
            check_size(name, driver.width, driver.height)
        except SeaglintError:
            driver.close()
            raise

    def read(self) -> Iterator[Batch]:
        if self.kind == "frames":
            return self._frames(self.driver.read())
        from seaglint.drivers.events.ordering import in_order

        return in_order(self.driver.read(), self)

    def progress(self) -> float | None:
        return self.driver.progress()

    def skim(self) -> None:
        self.driver.skim()

    def describe(self) -> dict[str, Any]:
        return self.driver.describe()

    def close(self) -> None:
        self.driver.close()

    def clock_jump(self, step_us: int, data_so_far: int) -> Gap:
        """Count a jump. Each restarts the detector, so a source that is mostly jumps is refused."""
        self.losses["clock_jumps"] += 1
        if self.losses["clock_jumps"] > _JUMPS_ALLOWED + data_so_far // _DATA_FOR_ONE_MORE_JUMP[self.kind]:
            raise SeaglintError(
                f"the clock of {self.name} keeps jumping: its {self.kind} are damaged or not sorted by time, "
                "or a table is misread (see --set input.columns=... and --set input.time_unit=...)"
            )
        return Gap(f"the clock jumped by {step_us / 1e6:+.3f} s")

    def _frames(self, frames: Iterable[Any]) -> Iterator[Batch]:
        dtype = np.uint8 if self.sensor.bits == 8 else np.uint16
        silence_us = max(SILENCE_US, 5e6 / (self.sensor.fps or 1))
        newest: int | None = None
        for seen, frame in enumerate(frames):
            if isinstance(frame, Gap):
                newest = None
                yield frame
            elif frame.pixels.shape != (self.height, self.width) or frame.pixels.dtype != dtype:
                self._drop_misfit(frame)
            elif abs(frame.t_us) >= 2**62 or (newest is not None and 0 <= newest - frame.t_us <= DISORDER_US):
                self.losses["frames_mistimed"] += 1
            else:
                if newest is not None and not 0 < frame.t_us - newest <= silence_us:
                    yield self.clock_jump(frame.t_us - newest, seen)
                newest = int(frame.t_us)
                yield Frame(newest, np.require(frame.pixels, requirements=["C", "A", "W"]))

    def _drop_misfit(self, frame: Frame) -> None:
        change = (
            f"{self.name} changes from {self.width} × {self.height} at {self.sensor.bits} bits "
            f"to {' × '.join(map(str, frame.pixels.shape[::-1]))} at {8 * frame.pixels.itemsize}"
        )
        if self.live:
            raise SeaglintError(change)
        if not self.losses["frames_wrong_size"]:
            self.notes.append(f"{change}; frames unlike the first are left out")
        self.losses["frames_wrong_size"] += 1
