"""Prophesee's RAW and DAT, and Event Stream."""

from abc import abstractmethod
from typing import Any, BinaryIO

import numpy as np

from seaglint.data import Events, Sensor
from seaglint.drivers.writers.base import Writer
from seaglint.errors import SeaglintError

_EVT2_SIDE = 2048
_EVT2_WRAP_US = 1 << 34
_DAT_WRAP_US = 1 << 32
_HOUR_US = 3_600_000_000


class RawWriter(Writer):
    """EVT2. It is encoded here because `record` must be able to flush it, which faery's encoder does not offer."""

    longest_silence_us = _EVT2_WRAP_US // 2  # a reader would miss a wrap in a longer one

    def __init__(self, file: BinaryIO, sensor: Sensor) -> None:
        if max(sensor.width, sensor.height) > _EVT2_SIDE:
            raise SeaglintError(f"a .raw file holds at most {_EVT2_SIDE} pixels a side; write .aedat4 instead")
        super().__init__(file, sensor)
        self.t0: int | None = None

    def _begin(self, first_us: int) -> int:
        """A time that the counter cannot hold goes into the header, as faery does it."""
        t0 = first_us - first_us % _EVT2_WRAP_US
        width, height = self.sensor.width, self.sensor.height
        lines = ["evt 2.0", f"format EVT2;height={height};width={width}", f"geometry {width}x{height}"]
        self.file.write("".join(f"% {line}\n" for line in [*lines, *[f"t0 {t0}"] * bool(t0), "end"]).encode())
        return t0

    def _write(self, batch: Events) -> None:
        if self.t0 is None:
            self.t0 = self._begin(int(batch["t"][0]))
        t = batch["t"] - self.t0
        high = t >> 6
        words = (t.astype(np.uint32) & 63) << 22 | batch["x"].astype(np.uint32) << 11 | batch["y"]
        words |= batch["p"].astype(np.uint32) << 28
        changes = np.flatnonzero(np.diff(high, prepend=-1))
        self.file.write(np.insert(words, changes, high[changes] & 0xFFFFFFF | 8 << 28).data)

    def _finish(self) -> None:
        if self.t0 is None:
            self._begin(0)


class _FaeryWriter(Writer):
    survives_kill = False
    longest_silence_us = 1 << 31  # a longer one would lose DAT a wrap, and take Event Stream 17 MB of filler
    encoder: Any = None

    def _write(self, batch: Events) -> None:
        self.encoder = self.encoder or self._begin(int(batch["t"][0]))
        try:
            self.encoder.write(self._convert(batch))
        except RuntimeError as error:
            raise SeaglintError(f"cannot write {self.name}: {error}") from error

    def _finish(self) -> None:
        (self.encoder or self._begin(0)).__exit__(None, None, None)

    @abstractmethod
    def _begin(self, first_us: int) -> Any: ...

    @abstractmethod
    def _convert(self, batch: Events) -> Any: ...


class DatWriter(_FaeryWriter):
    def _begin(self, first_us: int) -> Any:
        from faery.extension import dat

        size = self.sensor.width, self.sensor.height
        return dat.Encoder(self.file.name, "dat2", "cd", first_us >= _DAT_WRAP_US, size)

    def _convert(self, batch: Events) -> Any:
        return batch.view([("t", "<u8"), ("x", "<u2"), ("y", "<u2"), ("payload", "u1")])


class EventStreamWriter(_FaeryWriter):
    def _begin(self, first_us: int) -> Any:
        from faery.extension import es

        if first_us > _HOUR_US:  # the format spends a byte on each 127 µs of silence, from time zero
            self.notes.append(f"{self.name} cannot hold a start as late as {first_us} µs, so it starts at 0")
        return es.Encoder(self.file.name, "dvs", first_us > _HOUR_US, (self.sensor.width, self.sensor.height))

    def _convert(self, batch: Events) -> Any:
        import faery

        events = batch.copy().view(faery.EVENTS_DTYPE)
        events["y"] = self.sensor.height - 1 - events["y"]
        return events
