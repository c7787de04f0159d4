"""The events of a sliding window, sorted by pixel, at four bytes each.

An event is a stamp: twice its microseconds since the window's start, plus its polarity. Pixel `i` owns
`stamps[starts[i]:starts[i + 1]]`. Exact times are kept, so that a light can be checked at any bin width.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from seaglint.data import EVENT, Array, Events
from seaglint.kernels import kernel

MAX_EVENTS = 200_000_000
_INBOX = 1 << 24  # events that wait, in order of arrival, to be sorted in
_AHEAD = 96  # events; a sort's scattered writes miss the cache unless it is told this early


def _prefetch_code(typing: Any, array: Any, index: Any) -> Any:
    """Tell the processor that `array[index]` is about to be written."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address, number, number, number])
        place = builder.bitcast(builder.gep(data, [arguments[1]]), address)
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", [address], kind), [place, *map(number, (1, 3, 1))]
        )

    return types.void(array, types.uint64), emit


_prefetch: Any = intrinsic(_prefetch_code)


@kernel()
def _pack(events: Array, start_us: int, end_us: int, width: int, height: int, pixels: Array, stamps: Array) -> int:
    """Copy events until one lies outside the time span or the sensor. Returns how many were copied."""
    for i in range(len(events)):
        event = events[i]
        if not start_us <= event.t < end_us or event.x >= width or event.y >= height:
            return i
        pixels[i] = event.y * width + event.x
        stamps[i] = 2 * (event.t - start_us) + (event.p > 0)
    return len(events)


@kernel()
def _copy(stamps: Array, first: np.uint64, end: np.uint64, to: np.uint64, less: np.uint32) -> None:
    for i in range(end - first):
        stamps[to + np.uint64(i)] = stamps[first + np.uint64(i)] - less


@kernel()
def _sort_in(starts: Array, stamps: Array, new_pixels: Array, new_stamps: Array, cursors: Array) -> None:
    """A counting sort in place: move each pixel's stamps up to make room, then drop the new ones in."""
    for pixel in new_pixels:
        cursors[pixel] += 1
    shift = np.uint64(len(new_pixels))
    for pixel in range(len(cursors) - 1, -1, -1):
        first, end = np.uint64(starts[pixel]), np.uint64(starts[pixel + 1])
        starts[pixel + 1] = end + shift
        shift -= np.uint64(cursors[pixel])
        cursors[pixel] = end + shift
        while shift and end > first:  # in pieces that do not overlap their new place, since those vectorise
            start = end - min(end - first, shift)
            _copy(stamps, start, end, start + shift, np.uint32(0))
            end = start
    for i in range(len(new_pixels)):
        _prefetch(stamps, cursors[new_pixels[np.uint64(min(i + _AHEAD, len(new_pixels) - 1))]])
        pixel = new_pixels[i]
        stamps[cursors[pixel]] = new_stamps[i]
        cursors[pixel] += 1


@kernel()
def _forget(starts: Array, stamps: Array, below: int) -> None:
    """Each pixel's stamps are in order of time, so the old ones come first."""
    kept = first = np.uint64(0)
    for pixel in range(1, len(starts)):
        end = np.uint64(starts[pixel])
        while first < end and stamps[first] < below:
            first += np.uint64(1)
        _copy(stamps, first, end, kept, np.uint32(below))
        kept += end - first
        starts[pixel], first = kept, end


class Store:
    def __init__(self, width: int, height: int) -> None:
        self.width, self.height = width, height
        self._starts = np.zeros(width * height + 1, np.uint32)
        self._stamps = np.empty(MAX_EVENTS, np.uint32)  # takes memory only as it is filled
        self._inbox = np.empty((2, _INBOX), np.uint32)
        self._waiting = 0

    def __len__(self) -> int:
        return int(self._starts[-1]) + self._waiting

    def add(self, events: Events, start_us: int, end_us: int) -> int:
        """Take events until one lies outside [start_us, end_us) or the sensor, or the store is full.

        Returns how many were taken.
        """
        events = np.asarray(events).view(EVENT)[: MAX_EVENTS - len(self)]
        events.flags.writeable = False  # one compiled kernel then serves both kinds of array
        taken = 0
        while True:
            part = events[taken : taken + _INBOX - self._waiting]
            pixels, stamps = self._inbox[:, self._waiting :]
            count = _pack(part, start_us, end_us, self.width, self.height, pixels, stamps)
            taken += count
            self._waiting += count
            if self._waiting < _INBOX:
                return taken
            self.sorted()

    def sorted(self) -> tuple[Array, Array]:
        """`starts` and `stamps`, which hold until the store next changes."""
        if self._waiting:
            pixels, stamps = self._inbox[:, : self._waiting]
            _sort_in(self._starts, self._stamps, pixels, stamps, np.zeros(self.width * self.height, np.uint32))
            self._waiting = 0
        return self._starts, self._stamps

    def slide(self, hop_us: int) -> None:
        """Move the window's start on, and forget what precedes it."""
        _forget(*self.sorted(), 2 * hop_us)

    def clear(self) -> None:
        if self._starts[-1]:
            self._starts[:] = 0
        self._waiting = 0
