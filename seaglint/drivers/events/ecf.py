"""Prophesee's ECF, the HDF5 filter that Metavision packs events with, so that its files need no plugin.

A chunk holds its count and two flags, then the times, then the rows, columns and polarities in one of three ways.
Every read is checked, since the chunk comes from a file.
"""

from typing import Any

import numpy as np

from seaglint.data import EVENT, Array, Events
from seaglint.kernels import kernel

FILTER = 0x8ECF
_wide: Any = np.int64  # inside a kernel, the same as int


def unpack(chunk: bytes) -> Events:
    header = int.from_bytes(chunk[:4], "little")
    count = header >> 2
    if count > 0xFFFF:
        raise ValueError("a chunk claims too many events")
    data = np.frombuffer(chunk + bytes(16), np.uint8)  # a record that starts inside may end in the padding
    events = np.empty(count + 8, EVENT)  # and so may the last group of events
    at = _times(data, int.from_bytes(chunk[4:12], "little", signed=True), events, count)
    if header & 2:
        at = _packed(data, at, events, count, 4)
    else:
        at = _rows(data, at, events, count)
        if header & 1:
            at = _packed(data, at, events, count, 2)
        else:
            at = _polarities(data, _columns(data, at, events, count), events, count)
    if at > len(chunk):
        raise ValueError("a chunk ends early")
    return events[:count]


@kernel(inline="always")
def _word(data: Array, at: int) -> int:
    return _wide(data[at]) | _wide(data[at + 1]) << 8


@kernel()
def _times(data: Array, t: int, events: Any, count: int) -> int:
    """Each byte is a step and a run, or four bits of a long step. A run of 15 means that its length follows."""
    at, done, shift = 12, 0, 0
    while done < count and at < len(data) - 12:
        step, run = _wide(data[at]) >> 4, _wide(data[at]) & 15
        at += 1
        if step == 15:
            t, shift = t + (run << shift), min(shift + 4, 60)
            continue
        if run == 15:
            run, at = _word(data, at), at + 2
        t, shift = t + step, 0
        for _ in range(min(run, count - done)):
            events[done].t = t
            done += 1
    return at


@kernel()
def _rows(data: Array, at: int, events: Any, count: int) -> int:
    done = 0
    while done < count and at < len(data) - 12:
        y, run = divmod(_word(data, at), 32)
        at += 2
        if run == 31:
            run, at = _word(data, at), at + 2
        for _ in range(min(run, count - done)):
            events[done].y = y
            done += 1
    return at


@kernel()
def _columns(data: Array, at: int, events: Any, count: int) -> int:
    """Each word is a column, and a mask of the five to its right."""
    done = 0
    while done < count and at < len(data) - 12:
        x, mask = divmod(_word(data, at), 32)
        at += 2
        for right in range(6):
            events[done].x = x + right
            done += (mask | 32) >> (5 - right) & 1
    return at


@kernel()
def _polarities(data: Array, at: int, events: Any, count: int) -> int:
    done = 0
    while done < count and at < len(data) - 12:
        p, run = divmod(_wide(data[at]), 128)
        at += 1
        if run == 127:
            run, at = _word(data, at), at + 2
        for _ in range(min(run, count - done)):
            events[done].p = p
            done += 1
    return at


@kernel(inline="always")
def _place(event: Any, value: int, with_row: bool) -> None:
    event.p, event.x = value & 1, value >> 1 & 2047
    if with_row:
        event.y = value >> 12 & 2047


@kernel()
def _packed(data: Array, at: int, events: Any, count: int, size: int) -> int:
    """Four events in three words of `size` bytes: x and p in 12 bits each, or y, x and p in 24."""
    quarter, done = 2 * size, 0
    while done < count and at < len(data) - 12:
        a, b, c = _word(data, at), _word(data, at + size), _word(data, at + 2 * size)
        if size == 4:
            a, b, c = a | _word(data, at + 2) << 16, b | _word(data, at + 6) << 16, c | _word(data, at + 10) << 16
        _place(events[done], a >> quarter, size == 4)
        _place(events[done + 1], a & (1 << quarter) - 1 | b >> 2 * quarter << quarter, size == 4)
        _place(events[done + 2], b & (1 << 2 * quarter) - 1 | c >> 3 * quarter << 2 * quarter, size == 4)
        _place(events[done + 3], c, size == 4)
        at, done = at + 3 * size, done + 4
    return at
