"""Events in named arrays, as NumPy and HDF5 files hold them."""

from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

import numpy as np

from seaglint.config.input import InputSettings
from seaglint.data import EVENT, Array, Events
from seaglint.drivers.events import columns
from seaglint.drivers.files import BATCH, EventFile
from seaglint.errors import SeaglintError

_SAMPLE = 8192


class EventTable(EventFile):
    """Reads an array of records, an array of N rows of numbers, or an array for each of t, x, y and p.

    An array is anything with a shape and a dtype that can be sliced along its first axis.
    """

    def __init__(
        self, file: BinaryIO, settings: InputSettings, arrays: Mapping[str, Any], size: tuple[int, int] | None = None
    ) -> None:
        super().__init__(file, settings)
        self.done = 0
        self.arrays, self.keys, time_name = self._find(arrays)
        self.length = self.arrays[0].shape[0]
        if any(array.shape[0] != self.length for array in self.arrays):
            raise SeaglintError(f"the arrays of t, x, y and p in {self.name} differ in length")
        times = self._columns(0, _SAMPLE)[0]
        self.unit = (
            settings.time_unit
            or columns.unit_by_name(time_name)
            or columns.unit_by_values(times, self.name, self.notes)
        )
        numbers = {
            name: int(np.ravel(array[()])[0])
            for name, array in arrays.items()
            if name in ("width", "height", "t_offset") and array.shape in ((), (1,))
        }
        self.offset_us = numbers.get("t_offset", 0)
        self.set_size((numbers["width"], numbers["height"]) if {"width", "height"} <= numbers.keys() else size)

    def _find(self, arrays: Mapping[str, Any]) -> tuple[list[Any], list[Any], str]:
        """The arrays to read, the fields or columns to take if there is only one, and the name of the times."""
        lists = [name for name, array in arrays.items() if len(array.shape) == 1 and not array.dtype.names]
        if order := columns.order_by_name([name.rpartition("/")[2] for name in lists]):
            return [arrays[lists[index]] for index in order], [], lists[order[0]].rpartition("/")[2]
        for name in sorted(arrays, key=lambda name: not name.endswith("events")):
            array = arrays[name]
            fields = array.dtype.names
            if fields and len(array.shape) == 1 and (order := columns.order_by_name(fields)):
                return [array], [fields[index] for index in order], fields[order[0]]
            if not fields and len(array.shape) == 2 and 4 <= array.shape[1] <= 8 and array.dtype.kind in "iuf":
                sample = array[:_SAMPLE]
                sample = np.where(sample == 2**32 - 1, 0, sample) if sample.dtype == np.uint32 else sample  # v2e's OFF
                return [array], list(columns.order_by_values(sample, self.settings, self.name)), ""
        held = ", ".join(f"{name} {array.shape}" for name, array in list(arrays.items())[:8])
        raise SeaglintError(f"{self.name} holds neither events (t, x, y, p) nor frames, but {held or 'no arrays'}")

    def _columns(self, start: int, length: int) -> list[Array]:
        parts = [array[start : start + length] for array in self.arrays]
        return [parts[0][key] if isinstance(key, str) else parts[0][:, key] for key in self.keys] or parts

    def batches(self) -> Iterator[Events]:
        for start in range(0, self.length, BATCH):
            if self.arrays[0].dtype == EVENT and self.unit == "us":
                events = self.arrays[0][start : start + BATCH]
            else:
                t, x, y, p = self._columns(start, BATCH)
                events = columns.as_events(t, x, y, p, self.unit)
            if self.offset_us:
                events["t"] += self.offset_us
            self.done = start + len(events)
            complete = self.done == min(start + BATCH, self.length)
            if len(events):
                yield events
            if not complete:
                raise EOFError(f"it holds {self.done} of its {self.length} events")

    def progress(self) -> float | None:
        return self.done / max(self.length, 1)
