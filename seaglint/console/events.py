"""The last moments of an event camera, in bounded memory: counted into a picture, or as one pixel's spectrum."""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from seaglint.data import EVENT, Array, Events, span_us
from seaglint.kernels import kernel

BIN_US = 1000
SPECTRUM_US = 5_000_000
TOP_HZ = 125.0  # takes in lamps on mains power
REACH = 3  # a pixel's surround is the square ring at this distance
BIN_MASK = 0xFFFF  # bins are kept in 16 bits, which wrap after far more than SPECTRUM_US
MAX_ON_EVENTS = 30_000_000
MAX_CHUNKS = 10_000


@kernel()
def _count(events: Array, counts: Array) -> None:
    for event in events:
        counts[event.y, event.x] += 1


@kernel()
def _pack(events: Array, left: int, top: int, right: int, bottom: int, packed: Array) -> int:
    """Writes x, y and time bin of the ON events inside a box, edges included, and returns how many there are."""
    kept = 0
    for event in events:
        # One branch on the signs of all four, since each alone is a coin toss to the processor.
        if (event.x - left) | (right - event.x) | (event.y - top) | (bottom - event.y) >= 0:
            packed[kept, 0], packed[kept, 1], packed[kept, 2] = event.x, event.y, (event.t // BIN_US) & BIN_MASK
            kept += event.p != 0
    return kept


@kernel()
def _bin(packed: Array, left: int, top: int, first_bin: int, series: Array) -> None:
    rows, columns, bins = series.shape
    for n in range(len(packed)):
        row, column = packed[n, 1] - top, packed[n, 0] - left
        if row | (rows - 1 - row) | column | (columns - 1 - column) >= 0:
            index = (packed[n, 2] - first_bin) & BIN_MASK
            if index < bins:
                series[row, column, index] += 1


def _read_only(events: Events) -> Events:
    """Drivers give writable and read-only arrays, and each kind would be compiled for."""
    view = events.view(np.ndarray)
    view.flags.writeable = False
    return view


def load_kernels() -> None:
    """Compile or load now, so that a first click does not hold up detection."""
    events = np.zeros(1, EVENT)
    count([events], 1, 1)
    history = History((0, 0, 0, 0))
    history.add(events)
    _bin(np.zeros((1, 3), np.uint16), 0, 0, 0, np.zeros((1, 1, 1), np.float32))


def count(batches: Iterable[Events], width: int, height: int) -> Array:
    """The events at each pixel."""
    counts = np.zeros((height, width), np.int32)
    for events in batches:
        _count(_read_only(events), counts)
    return counts


def split(events: Events, t_us: int) -> tuple[Events, Events]:
    """The events before a time, and the rest. (`np.searchsorted` would first copy every time.)"""
    index = bisect_left(events["t"], t_us)
    return events[:index], events[index:]


class Recent:
    """The newest chunks of a stream, as far as limits on their age and their total length allow."""

    def __init__(self, age_us: int, length: int) -> None:
        self.age_us = age_us
        self._room = length
        self._chunks: deque[tuple[int, Array]] = deque()
        self.start_us: int | None = None
        """Nothing is missing from this time on."""
        self.end_us = 0

    def add(self, chunk: Array, first_us: int, last_us: int) -> None:
        if self.start_us is None:
            self.start_us = first_us
        self.end_us = last_us
        if len(chunk):
            self._chunks.append((last_us, chunk))
            self._room -= len(chunk)
        while self._chunks and (self._chunks[0][0] < last_us - self.age_us or self._overfull()):
            self.start_us, oldest = self._chunks.popleft()
            self._room += len(oldest)
        self.start_us = max(self.start_us, last_us - self.age_us)

    def _overfull(self) -> bool:
        return len(self._chunks) > (1 if self._room < 0 else MAX_CHUNKS)

    def chunks(self) -> list[Array]:
        return [chunk for _, chunk in self._chunks]


@dataclass(frozen=True)
class Spectrum:
    """Amplitudes at 1, 2, 3… times `step_hz`."""

    step_hz: float
    amplitudes: Array
    surround: Array | None = None


def amplitudes(series: Array) -> Array:
    """The amplitude of each sine in the last axis, without the mean."""
    return np.abs(np.fft.rfft(series)[..., 1:]) * (2 / series.shape[-1])


class History:
    """The last five seconds of ON events inside a box: left, top, right and bottom, all included."""

    def __init__(self, box: tuple[int, int, int, int]) -> None:
        self._box = box
        self._recent = Recent(SPECTRUM_US, MAX_ON_EVENTS)

    def add(self, events: Events) -> None:
        first_us, last_us = span_us(events)
        if first_us < last_us - SPECTRUM_US:
            _, events = split(events, last_us - SPECTRUM_US)
        packed = np.empty((len(events), 3), np.uint16)
        kept = _pack(_read_only(events), *self._box, packed)
        self._recent.add(packed[:kept].copy(), first_us, last_us)

    def spectrum(self, x: int, y: int, top_hz: float) -> Spectrum | None:
        """A pixel's spectrum in ON events a second, and its surround's mean. None until there is enough to show."""
        if self._recent.start_us is None:
            return None
        first_bin = -(-self._recent.start_us // BIN_US)
        bins = (self._recent.end_us // BIN_US - first_bin) // 10 * 10  # a round length is quick to transform
        if bins < 50:
            return None
        box = self._box
        left, top = max(x - REACH, box[0]), max(y - REACH, box[1])
        right, bottom = min(x + REACH, box[2]), min(y + REACH, box[3])
        series = np.zeros((bottom - top + 1, right - left + 1, bins), np.float32)
        for packed in self._recent.chunks():
            _bin(packed, left, top, first_bin, series)
        series *= 1e6 / BIN_US
        rows, columns = np.ogrid[top - y : bottom - y + 1, left - x : right - x + 1]
        ring = series[np.maximum(abs(rows), abs(columns)) == REACH]
        step_hz = 1e6 / (bins * BIN_US)
        shown = slice(round(top_hz / step_hz))
        surround = amplitudes(ring).mean(axis=0)[shown] if len(ring) else None
        return Spectrum(step_hz, amplitudes(series[y - top, x - left])[shown], surround)
