"""The kernels of `surround`, which stream down a strip of cells, so that only a few rows of spectra exist at once.

A spectrum is one row of float32: its real parts, then its imaginary ones. Each active cell has a slot in
arrays that are reused every few rows. Slot 0 stays zero, and stands for every quiet cell.
Ring sums are kept up as the ring moves: down each column, and then along the row.
"""

import numpy as np

from seaglint.data import Array
from seaglint.kernels import kernel

GLARE_RING, NOISE_RING = 3, 5  # outer radii in cells; both rings leave out the middle 3 × 3
DELAY = GLARE_RING + NOISE_RING  # a row is scored when the spectra this far below it are in
MAX_GAIN = 2.0
SPECTRA_ROWS, RESIDUAL_ROWS, POWER_ROWS = 2 * GLARE_RING + 2, NOISE_RING + 1, 2 * NOISE_RING + 2
PAD = NOISE_RING + 1  # empty columns at each side of the column sums
SPREAD_TERMS = 8
MAPS = 9
PEAK, PLACE, POWER, TYPICAL, NEARBY, LINE_PLACE, LINE_POWER, SPREAD_PLACE, SPREAD = range(MAPS)
f32, u64 = np.float32, np.uint64


@kernel()
def _slot(active: Array, y: int, x: int, rows: int) -> int:
    return 1 + y % rows * active.shape[1] + x if 0 <= y < len(active) and active[y, x] else 0


@kernel(fastmath=True)
def _lower(columns: Array, values: Array, active: Array, y: int, radius: int, rows: int) -> None:
    """Move sums of `values` down each column, so that they span `radius` rows at each side of row `y`."""
    for x in range(active.shape[1]):
        new, old = u64(_slot(active, y + radius, x, rows)), u64(_slot(active, y - radius - 1, x, rows))
        if new or old:
            for k in range(values.shape[1]):
                columns[u64(x + PAD), k] += values[new, k] - values[old, k]


@kernel(fastmath=True)
def _ring(total: Array, outer: Array, inner: Array, x: int, radius: int, follows: bool) -> None:
    """Make `total` the sum over the ring around `x`. It `follows` if it now holds the ring to the left."""
    at = x + PAD
    if follows:
        new, old, right, left = u64(at + radius), u64(at - radius - 1), u64(at + 1), u64(at - 2)
        for k in range(len(total)):
            total[k] += outer[new, k] - outer[old, k] - inner[right, k] + inner[left, k]
        return
    for k in range(len(total)):
        total[k] = -(inner[u64(at - 1), k] + inner[u64(at), k] + inner[u64(at + 1), k])
    for column in range(u64(at - radius), u64(at + radius + 1)):
        for k in range(len(total)):
            total[k] += outer[column, k]


@kernel(fastmath=True)
def _highest(bits: Array) -> int:
    """Where the greatest of some non-negative floats is. Their bits sort as integers, which vectorises."""
    top, where = np.int32(0), np.int32(0)
    for k in range(len(bits)):
        top = max(top, bits[k])
    for k in range(len(bits)):
        where = max(where, np.int32(k) if bits[k] == top else np.int32(0))
    return int(where)


@kernel(fastmath=True)
def _cancel(own: Array, ring: Array, size: float, left: Array, power: Array, bits: Array) -> tuple[int, float]:
    """Fill `left` with what `ring` cannot predict of `own`, and `power` (whose int32 view is `bits`) with its power.

    Returns the place of the strongest line in `own`, and its power if it stands clear of those near it.
    """
    count = len(power)
    along, energy = f32(0), f32(1e-3)
    for k in range(count):
        real, imaginary = own[k], own[k + count]
        along += real * ring[k] + imaginary * ring[k + count]
        energy += ring[k] * ring[k] + ring[k + count] * ring[k + count]
        power[k] = real * real + imaginary * imaginary
    top = _highest(bits)
    floor, terms = f32(0), 0
    for k in range(max(top - 14, 0), min(top + 15, count)):
        if abs(k - top) > 2:
            floor += power[u64(k)] + f32(1)
            terms += 1
    line = power[top] if power[top] * terms > 25 * floor else 0.0
    gain = f32(min(max(float(along / energy), 0.0), MAX_GAIN / size))
    for k in range(2 * count):
        left[k] = own[k] - gain * ring[k]
    for k in range(count):
        power[k] = left[k] * left[k] + left[k + count] * left[k + count]
    return top, line


@kernel(fastmath=True)
def _ratios(left: Array, ring: Array, share: float, floor: float, padded: Array, noise: Array, ratios: Array) -> None:
    """Fill `ratios` with the power of `left` over the ring's: at each frequency, and then halfway to the next."""
    count = len(ring)
    for k in range(count):
        padded[k + 2] = max(ring[k], f32(0)) * share
    padded[0] = padded[1] = padded[2]
    padded[count + 2] = padded[count + 3] = padded[count + 1]
    for k in range(count):
        smooth = padded[k] + padded[k + 1] + padded[k + 2] + padded[k + 3] + padded[k + 4]
        noise[k] = max(f32(0.2) * smooth, f32(0.8) * padded[k + 2]) + floor  # a line of the ring's is not smoothed away
    noise[count] = noise[count - 1]
    for k in range(count):
        ratios[k] = (left[k] * left[k] + left[k + count] * left[k + count]) / noise[k] + f32(0.01)
    for k in range(count):
        # A line between two frequencies shows in both with opposite signs, so their difference recovers it.
        real, imaginary = left[k] - left[k + 1], left[k + count] - left[k + count + 1]
        ratios[k + count] = (real * real + imaginary * imaginary) / (noise[k] + noise[k + 1]) + f32(0.01)
    ratios[2 * count - 1] = ratios[count - 1]


@kernel(fastmath=True)
def _typical(bits: Array, first: int, end: int) -> float:
    """The mean of some ratios if they are noise. It comes from their geometric mean, which lines barely move."""
    logs = np.int32(0)  # a float's bits are its logarithm, near enough
    for k in range(u64(first), u64(end)):
        logs = np.int32(logs + np.int32(bits[k] >> 17))
    return np.exp2(f32(logs / (64 * (end - first)) - 126.935)) / 0.588


@kernel(fastmath=True)
def _summarise(
    ratios: Array, bits: Array, noise: Array, searched: Array, sums: Array, sum_bits: Array, out: Array
) -> None:
    count = len(noise) - 1
    for k in range(2 * count):
        sums[k] = ratios[k] * searched[k]
    top = _highest(sum_bits[: 2 * count])
    peak, best = sums[top], 0.0
    # A bright light raises its own ring's noise, so the top ratio may be a by-product's. Take a strong, slow line.
    for k in range(2 * count if peak > 100 else 0):
        if sums[k] > max(peak / 30, 50):
            merit = sums[k] * noise[k % count] / (k % count + 5)
            if merit > best:
                best, top = merit, k
    place = top - count if top >= count else top
    out[PEAK], out[PLACE], out[POWER] = peak, place + (top >= count) / 2, sums[top] * noise[place]
    overall = _typical(bits, 0, 2 * count)
    out[TYPICAL], out[NEARBY] = overall, _typical(bits, max(place - 12, 0), min(place + 13, count))

    # A light that only passes through a cell leaves a hump, which no single line accounts for.
    humps = max(count - SPREAD_TERMS + 1, 1)
    for k in range(count):
        total = f32(0)
        for term in range(SPREAD_TERMS):
            total += sums[k + term]
        ratios[k] = total
    ratios[humps:count] = 0
    top = _highest(bits[:count])
    out[SPREAD] = ratios[top] / max(overall, 1) if peak < 0.6 * ratios[top] else 0
    out[SPREAD_PLACE] = top + (SPREAD_TERMS - 1) / 2


@kernel()
def advance(
    fresh: Array,
    offset: int,
    first: int,
    end: int,
    active: Array,
    sizes: Array,
    searched: Array,
    rows: tuple[Array, ...],
    columns: tuple[Array, ...],
    work: tuple[Array, ...],
    bits: tuple[Array, ...],
    out: Array,
) -> None:
    """Take the spectra of the active cells in rows `first` to `end`, and fill `out` as far as they allow.

    In each row of `fresh`, real and imaginary parts alternate from `offset` on.
    `sizes` holds, for each cell, the sizes of its two rings and the quiet cells' events in the noise ring.
    """
    spectra, residuals, powers = rows
    glare_outer, glare_inner, noise_outer, noise_inner = columns
    glare, noise_sum, padded, noise, ratios = work
    power_bits, ratio_bits, padded_bits = bits
    count, width, taken = len(noise_sum), active.shape[1], 0
    for newest in range(first, end):
        for x in range(width):
            slot = _slot(active, newest, x, SPECTRA_ROWS)
            if slot:
                for k in range(count):
                    spectra[u64(slot), k] = fresh[u64(taken), u64(offset + 2 * k)]
                    spectra[u64(slot), k + count] = fresh[u64(taken), u64(offset + 2 * k + 1)]
                taken += 1

        y = newest - GLARE_RING
        _lower(glare_outer, spectra, active, y, GLARE_RING, SPECTRA_ROWS)
        _lower(glare_inner, spectra, active, y, 1, SPECTRA_ROWS)
        for x in range(width):
            slot = _slot(active, y, x, SPECTRA_ROWS)
            if slot:
                _ring(glare, glare_outer, glare_inner, x, GLARE_RING, x > 0 and active[y, x - 1])
                left, power = residuals[_slot(active, y, x, RESIDUAL_ROWS)], _slot(active, y, x, POWER_ROWS)
                line = _cancel(spectra[slot], glare, sizes[0, y, x], left, powers[power], power_bits[power])
                out[y, x, LINE_PLACE], out[y, x, LINE_POWER] = line

        y = newest - DELAY
        _lower(noise_outer, powers, active, y, NOISE_RING, POWER_ROWS)
        _lower(noise_inner, powers, active, y, 1, POWER_ROWS)
        for x in range(width):
            slot = _slot(active, y, x, RESIDUAL_ROWS)
            if slot:
                _ring(noise_sum, noise_outer, noise_inner, x, NOISE_RING, x > 0 and active[y, x - 1])
                share = f32(1) / sizes[1, y, x]
                _ratios(residuals[slot], noise_sum, share, f32(1) + sizes[2, y, x] * share, padded, noise, ratios)
                _summarise(ratios, ratio_bits, noise, searched, padded, padded_bits, out[y, x])
