"""What every writer is."""

import os
from abc import ABC, abstractmethod
from typing import Any, BinaryIO, Self

from seaglint.data import Batch, Frame, Gap, Sensor, count, span_us


class Writer(ABC):
    """Takes batches as a `Source` gives them. No format has a mark for a gap, so a gap shows only in the times."""

    survives_kill = True
    """Whether all that `write` took can be read from a file that was never closed."""
    longest_silence_us: int | None = None
    """Set where time can neither be negative, fall, nor step further than this. Such times are moved, with a note."""

    def __init__(self, file: BinaryIO, sensor: Sensor) -> None:
        self.file, self.sensor = file, sensor
        self.name = os.path.basename(str(file.name))
        self.count = 0
        self.notes: list[str] = []
        """What the format could not keep."""
        self._earliest_us = self._shift_us = 0

    def write(self, batch: Batch) -> None:
        if isinstance(batch, Gap) or not count(batch):
            return
        self._write(batch if self.longest_silence_us is None else self._moved(batch, self.longest_silence_us))
        self.count += count(batch)
        self.file.flush()

    @abstractmethod
    def _write(self, batch: Any) -> None: ...

    def _finish(self) -> None:  # noqa: B027
        """Write what comes last."""

    def _moved(self, batch: Any, longest_us: int) -> Any:
        first, last = span_us(batch)
        silence = first + self._shift_us - self._earliest_us
        if silence < 0 or (self.count and silence >= longest_us):
            note = f"{self.name} cannot hold a negative time or a jump of the clock; later times were moved"
            if note not in self.notes:
                self.notes.append(note)
            self._shift_us = self._earliest_us - first
        self._earliest_us = last + self._shift_us + isinstance(batch, Frame)
        if isinstance(batch, Frame):
            return Frame(batch.t_us + self._shift_us, batch.pixels)
        if self._shift_us:
            batch = batch.copy()
            batch["t"] += self._shift_us
        return batch

    def close(self) -> None:
        if not self.file.closed:
            with self.file:
                self._finish()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
