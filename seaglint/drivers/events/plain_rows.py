"""A fast path for text that is nothing but plain numbers. Splitting it into lines for NumPy would double the time."""

from typing import Any

import numpy as np

from seaglint.data import EVENT, Array, Events
from seaglint.drivers.events.columns import US_PER_TICK
from seaglint.kernels import kernel

_ZERO, _POINT, _MINUS, _RETURN, _NEWLINE = b"0.-\r\n"


def parse_plain(text: str, separator: str, order: list[int], unit: str) -> Events | None:
    """The events, or None if any line holds anything else. `order` gives the columns of t, x, y and p."""
    data = np.frombuffer(text.encode(), np.uint8)
    if not text.endswith("\n"):
        return None
    events = np.empty(len(data) // 8 + 1, EVENT)
    made = _parse(data, ord(separator), np.array(order), round(US_PER_TICK[unit] * 1000), events)
    return events[:made] if made >= 0 else None


@kernel(inline="always")
def _digits(data: Array, at: Any) -> tuple[Any, int]:
    """Where the number that begins here ends, and its value. The last byte is no digit."""
    value = 0
    while data[at] >= _ZERO and data[at] <= _ZERO + 9:
        value, at = value * 10 + np.int64(data[at]) - _ZERO, at + np.uint64(1)  # type: ignore[assignment]
    return at, value


@kernel()
def _parse(data: Array, separator: int, order: Array, ns_per_tick: int, out: Any) -> int:
    t_column, x_column, y_column, p_column = order
    last_column, one = order.max(), np.uint64(1)
    most_ticks = 2**62 // max(ns_per_tick // 1000, 1)
    at, made, column = np.uint64(0), 0, 0
    while at < len(data):
        negative = data[at] == _MINUS
        start = at + np.uint64(negative)
        at, whole = _digits(data, start)
        if not 0 < at - start < 19 + (data[start] < _ZERO + 9):
            return -1
        event = out[made]
        if column == t_column and not negative and whole < most_ticks:
            event.t = whole * (ns_per_tick // 1000) if ns_per_tick > 1 else (whole + 500) // 1000
            if data[at] == _POINT:
                start = at + one
                at, fraction = _digits(data, start)
                if at - start > 18 or ns_per_tick == 1:
                    return -1
                event.t += np.int64(np.rint(fraction * (ns_per_tick / 1000) / 10 ** np.int64(at - start)))
        elif column == p_column:
            event.p = (whole > 0) & ~negative
        elif negative or column == t_column:
            return -1
        elif column == x_column:
            event.x = min(whole, 65535)
        elif column == y_column:
            event.y = min(whole, 65535)
        at += np.uint64(data[at] == _RETURN)
        if data[at] == _NEWLINE and column >= last_column:
            made, column = made + 1, 0
        elif data[at] == separator:
            column += 1
        else:
            return -1
        at += one
    return made
