"""What all readers of files share."""

import os
from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

import numpy as np

from seaglint.config.input import MAX_SIDE, InputSettings
from seaglint.data import EVENT, Array, Batch, Events, Sensor
from seaglint.drivers.source import Source
from seaglint.errors import SeaglintError

BATCH = 1 << 16
MAX_HEADER = 1 << 22
SIZE_OPTIONS = "--set input.width=... --set input.height=..."


class File(Source):
    """A reader sets `sensor` as it opens, and gives its data through `batches`."""

    def __init__(self, file: BinaryIO, settings: InputSettings) -> None:
        super().__init__(Sensor("events", 0, 0))
        self.file, self.settings, self.name = file, settings, file.name
        self.size = os.fstat(file.fileno()).st_size

    @abstractmethod
    def batches(self) -> Iterator[Any]:
        """Yield the data from its start, and raise any error where the file is damaged."""

    def read(self) -> Iterator[Batch]:
        started = False
        try:
            for batch in self.batches():
                started = True
                yield batch
        except SeaglintError:
            raise
        except Exception as error:  # libraries raise every kind of error on a damaged file
            if not started:
                raise SeaglintError(f"{self.name} is damaged or cut short before its first data: {error}") from error
            self.cut_short(str(error))

    def cut_short(self, sign: str) -> None:
        if not self.losses["truncated"]:
            self.losses["truncated"] = 1
            self.notes.append(f"{self.name} is truncated or damaged ({sign}); all that precedes the cut was read")

    def skip_damaged(self, what: str) -> None:
        """Count one of the "packets", "rows" or "frames" that cannot be decoded, where those after it can."""
        if not self.losses[f"{what}_damaged"]:
            self.notes.append(f"{self.name} has damaged {what}, which are left out")
        self.losses[f"{what}_damaged"] += 1

    def read_exactly(self, length: int) -> bytes:
        """Never asks for more memory than the file has bytes."""
        data = self.file.read(length) if 0 <= length <= self.size else b""
        if len(data) != length:
            raise EOFError("it ends within a record")
        return data

    def progress(self) -> float | None:
        return 1.0 if self.file.closed else min(self.file.tell() / self.size, 1.0)

    def close(self) -> None:
        self.file.close()


class EventFile(File):
    def set_size(self, stated: tuple[int, int] | None) -> None:
        """The user's size, else the file's, else the extent of the events, which takes a pass over them."""
        if self.settings.width and self.settings.height:
            stated = self.settings.width, self.settings.height
        if stated is None:
            stated = self.extent()
            self.notes.append(
                f"{self.name} does not state its sensor's size; {stated[0]} × {stated[1]} holds its events "
                f"(to give the size: {SIZE_OPTIONS})"
            )
        self.sensor = Sensor("events", *stated)

    def extent(self) -> tuple[int, int]:
        width = height = 0
        notes = len(self.notes)
        for events in self.read():
            if isinstance(events, np.ndarray):
                x, y = events["x"], events["y"]
                possible = (x < MAX_SIDE) & (y < MAX_SIDE)
                if possible.any():
                    width, height = max(width, int(x[possible].max()) + 1), max(height, int(y[possible].max()) + 1)
        if not width:
            raise SeaglintError(f"{self.name} holds no events, and does not state its sensor's size ({SIZE_OPTIONS})")
        del self.notes[notes:]  # the pass that follows meets the same faults
        self.losses.clear()
        return width, height

    def header_lines(self, marker: bytes, last: tuple[bytes, ...]) -> list[str]:
        """The text lines at the start that begin with `marker`. The file is left at the first byte after them."""
        self.file.seek(0)
        lines: list[str] = []
        while (position := self.file.tell()) < MAX_HEADER:
            line = self.file.readline(1 << 16)
            text = line.decode(errors="replace").strip()
            if not (line.startswith(marker) and line.endswith(b"\n") and text.replace("\t", "").isprintable()):
                if line.startswith(marker) and position + len(line) == self.size and text.isprintable():
                    raise EOFError("it ends within its header")
                self.file.seek(position)
                return lines
            lines.append(text[len(marker) :].strip())
            if line.strip() in last:
                return lines
        raise SeaglintError(f"the header of {self.name} is longer than {MAX_HEADER >> 20} MB")

    def decode(
        self, start: int, word: str, decoder: Callable[[Array, Array, Events], tuple[int, int]], state: Array
    ) -> Iterator[Events]:
        """Run one of `events.decoders` over the file's words from `start`."""
        dtype = np.dtype(word)
        events, filled = np.empty(BATCH, EVENT), 0
        while True:
            self.file.seek(start)
            data = self.file.read(1 << 17)
            words = np.frombuffer(data, dtype, len(data) // dtype.itemsize).astype(dtype.newbyteorder("="), copy=False)
            used, made = decoder(words, state, events[filled:])
            start, filled = start + used * dtype.itemsize, filled + made
            if filled and (not used or filled > BATCH - 64):
                yield events[:filled]
                events, filled = np.empty(BATCH, EVENT), 0
            if not used:
                if data:
                    raise EOFError("it ends within a record")
                return
