"""Kernels that turn a format's words into events.

Each takes words, a state that it carries from call to call, and room for events. It returns how many words it used
and how many events it made. Times and places are given as stored, since `ordering` judges them for all formats alike.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe import numbers

from seaglint.data import Array
from seaglint.kernels import kernel

_wide: Any = np.int64  # inside a kernel, the same as int
_trailing_zeros: Any = numbers.trailing_zeros

# The state of the Prophesee RAW decoders.
HIGH, UNTIMED, LOW, X, Y, POLARITY = range(6)

# Masks by the kind of an EVT3 word. The compiler would turn comparisons back into branches.
_IF_ROW, _IF_TIME_LOW, _IF_RARE = (-np.isin(range(16), kinds).astype(np.int64) for kinds in (0, 6, (3, 4, 5, 8)))


def raw_state() -> Array:
    state = np.zeros(6, np.int64)
    state[HIGH] = -1  # events before the first TIME_HIGH word have no time
    return state


@kernel(inline="always")
def _put(out: Any, index: int, t: int, x: int, y: int, p: int) -> None:
    event = out[np.uint64(index)]  # unsigned, which spares the test for a negative index
    event.t, event.x, event.y, event.p = t, x, y, p


@kernel(inline="always")
def _unwrap(stored: int, previous: int, bits: int) -> int:
    """Continue a counter of `bits` bits. A fall by half its range is a wrap; a small step back over zero undoes one."""
    if previous < 0:
        return stored
    period = 1 << bits
    step = stored - (previous & (period - 1))
    if step <= -period // 2:
        step += period
    elif step > period - (period >> 10) and previous >= period:
        step -= period
    return previous + step


@kernel(inline="always")
def _timed(high: int, made: int, state: Array) -> int:
    if high >= 0:
        return made
    state[UNTIMED] += made
    return 0


@kernel()
def evt2(words: Array, state: Array, out: Any) -> tuple[int, int]:
    high, made = state[HIGH], 0
    used = min(len(words), len(out))
    for index in range(used):
        word = _wide(words[index])
        kind = word >> 28
        if kind <= 1:
            _put(out, made, high << 6 | (word >> 22) & 63, (word >> 11) & 2047, word & 2047, kind)
            made += 1
        elif kind == 8:
            made = _timed(high, made, state)
            high = _unwrap(word & 0xFFFFFFF, high, 28)
    state[HIGH] = high
    return used, _timed(high, made, state)


@kernel()
def evt21(words: Array, state: Array, out: Any) -> tuple[int, int]:
    """An EVT2 word and a mask of 32 pixels along the row, as two 32-bit halves. `state[X]` is the mask's half."""
    high, mask_half, used, made = state[HIGH], state[X], 0, 0
    while used + 2 <= len(words) and made + 32 <= len(out):
        word, mask = _wide(words[used + 1 - mask_half]), _wide(words[used + mask_half])
        used += 2
        kind = word >> 28
        if kind <= 1:
            x = (word >> 11) & 2047
            while mask:
                _put(out, made, high << 6 | (word >> 22) & 63, x + _trailing_zeros(mask), word & 2047, kind)
                made += 1
                mask &= mask - 1
        elif kind == 8:
            made = _timed(high, made, state)
            high = _unwrap(word & 0xFFFFFFF, high, 28)
    state[HIGH] = high
    return used, _timed(high, made, state)


@kernel()
def evt3(words: Array, state: Array, out: Any) -> tuple[int, int]:
    high, low, x, y, polarity = state[HIGH], state[LOW], state[X], state[Y], state[POLARITY]
    used, made, high_word = 0, 0, -1
    while used < len(words) and made + 12 <= len(out):
        word = _wide(words[np.uint64(used)])
        used += 1
        kind, value = np.uint8(word >> 12), word & 4095
        # The common words (x, y, TIME_LOW and a repeated TIME_HIGH) come in no predictable order, so take no branch.
        _put(out, made, high << 12 | low, value & 2047, y, value >> 11)
        made += kind == 2
        y ^= (y ^ value & 2047) & _IF_ROW[kind]
        low ^= (low ^ value) & _IF_TIME_LOW[kind]
        if not (word ^ high_word) & _IF_RARE[kind]:
            continue
        if kind == 3:
            x, polarity = value & 2047, value >> 11
        elif kind == 8:
            made = _timed(high, made, state)
            previous, high, high_word = high, _unwrap(value, high, 12), word
            if high != previous:
                low = 0
        else:
            length = 12 if kind == 4 else 8
            mask = value & ((1 << length) - 1)
            while mask:
                _put(out, made, high << 12 | low, x + _trailing_zeros(mask), y, polarity)
                made += 1
                mask &= mask - 1
            x = min(x + length, 0xF000)
    state[HIGH], state[LOW], state[X], state[Y], state[POLARITY] = high, low, x, y, polarity
    return used, _timed(high, made, state)


def pair_state(
    time_first: bool, x: tuple[int, int], y: tuple[int, int], p_bit: int, tested: int = 0, expected: int = 0
) -> Array:
    """`x` and `y` are each a lowest bit and a number of bits. An address is an event if `& tested == expected`."""
    return np.array([-1, time_first, x[0], (1 << x[1]) - 1, y[0], (1 << y[1]) - 1, p_bit, tested, expected], np.int64)


@kernel()
def pairs(words: Array, state: Array, out: Any) -> tuple[int, int]:
    """A 32-bit time and a 32-bit address, as DAT and AEDAT 2 and 3 store them."""
    t, time_first, x_bit, x_mask, y_bit, y_mask, p_bit, tested, expected = state
    used, made = min(len(words) // 2, len(out)), 0
    for index in range(used):
        address = _wide(words[2 * index + time_first])
        if address & tested == expected:
            t = _unwrap(_wide(words[2 * index + 1 - time_first]), t, 32)
            _put(out, made, t, (address >> x_bit) & x_mask, (address >> y_bit) & y_mask, (address >> p_bit) & 1)
            made += 1
    state[0] = t
    return 2 * used, made


@kernel()
def event_stream(data: Array, state: Array, out: Any) -> tuple[int, int]:
    """The state is the time, whether the sensor is an ATIS, and the top row: the format counts rows from the bottom."""
    t, atis, top = state
    used = made = 0
    while used < len(data) and made < len(out):
        byte = _wide(data[used])
        if byte >= (252 if atis else 254):  # no event: time passes
            t += 63 * (byte & 3) if atis else 127 * (byte & 1)
            used += 1
            continue
        if used + 5 > len(data):
            break
        t += byte >> (1 + atis)
        if not (atis and byte & 1):  # not an exposure measurement
            x = _wide(data[used + 1]) | _wide(data[used + 2]) << 8
            y = _wide(data[used + 3]) | _wide(data[used + 4]) << 8
            _put(out, made, t, x, top - y if y <= top else 0xFFFF, (byte >> atis) & 1)
            made += 1
        used += 5
    state[0] = t
    return used, made


@kernel()
def repack(records: Any, out: Any) -> None:
    """Copy events whose fields have other widths or offsets. A negative place becomes one outside any sensor."""
    for index in range(len(records)):
        record = records[index]
        _put(out, index, record.t, record.x, record.y, record.p > 0)
