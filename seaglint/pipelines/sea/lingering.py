"""The slow cue, track-before-detect: a small spot that stays while the waves pass."""

import math

import numpy as np

from seaglint.data import Array
from seaglint.kernels import kernel, larger
from seaglint.pipelines.sea.grids import RowMeans, slide

FLANK = 5  # pixels from a spot to the water on either side that it is compared with
MARGIN = (FLANK + 1) // 2  # cells at each side that lack a flank
CAP = 7.0  # standard deviations; one look can count no more, however bright the wave
SPEEDS = np.array([0, 0.5, -0.5, 1.3, -1.3, 2.4, -2.4])  # cells a second along the row
SIGMAS = np.where(SPEEDS == 0, 10.0, 12.0).astype(np.float32)  # evidence needed, in its own standard deviations
LEAST_EVIDENCE = np.where(SPEEDS == 0, 1.45, 1.9).astype(np.float32)  # and in those of one look
FULLEST = 1.8  # times the threshold; more evidence would only outlive the object that left it
CROWD = 0.1  # share of the cells around a spot that may linger too, before all count as the texture of land
PRESENT = 2.3  # standard deviations that a spot must show now, to count as seen
PRESENT_S, SEA_S = 0.25, 20.0


class Lingering:
    """Evidence for spots of one size, bright and dark, on a grid of cells of 2 × 2 pixels of its image."""

    def __init__(self, rows: int, columns: int, memory_s: float, threshold: float) -> None:
        self.ridges = np.zeros((2, rows, columns), np.float32)
        self.scores = np.zeros((2, rows, columns), np.float32)  # 1 is the threshold
        self._present = np.zeros((2, rows, columns), np.float32)
        self._leaders = np.zeros((2, rows, columns), np.float32)  # the best score at any speed, seen now or not
        self._evidence = np.zeros((2, len(SPEEDS), rows, columns), np.float32)
        self._ridge_power = RowMeans(2, rows, 3)
        self._spread = RowMeans(2 * len(SPEEDS), rows, 9)
        self._travelled = np.full(len(SPEEDS), 0.5)
        self._memory_s, self._fullest = memory_s, FULLEST * threshold
        self._filled = 0.0  # the evidence's variance, as a share of what it will settle at
        self._sigma = np.full((2, rows), 2, np.float32)  # a first guess, which keeps bad pixels out of the first look
        self._means = np.ones((2, rows), np.float32)
        self._factors = np.zeros((2, len(SPEEDS), rows), np.float32)
        self._limits = np.full((2, len(SPEEDS), rows), CAP, np.float32)

    def update(self, image: Array, gain: float, damping: Array, water: Array, free: Array, step_s: float) -> None:
        """`water` is where to look, and `free` the part of it that holds no object and so teaches what sea is."""
        free = free.copy()
        free[:, :MARGIN] = free[:, -MARGIN:] = 0
        totals = find_ridges(image, np.float32(gain) * damping, water, free, 4 * self._sigma, self.ridges)
        counts, sea_rate = totals[2], min(step_s / SEA_S, 1)
        self._ridge_power.add(totals[:2], counts, sea_rate)
        sigma = np.sqrt(self._ridge_power.means())
        typical = np.sort(sigma[0, counts > 0])
        floor = max(0.3 * gain, 0.3 * float(typical[len(typical) // 2]) if len(typical) else 0)
        self._sigma = np.maximum(sigma, np.float32(floor))

        rate = -math.expm1(-step_s / self._memory_s)
        self._filled += (1 - (1 - rate) ** 2) * (1 - self._filled)
        self._travelled += SPEEDS * step_s
        shifts = np.floor(self._travelled)
        self._travelled -= shifts
        sums = np.zeros(self._factors.shape, np.float32)
        for side in range(2):
            gather(
                self.ridges[side],
                self._sigma[side],
                self._means[side],
                water,
                free,
                self._evidence[side],
                shifts.astype(np.int64),
                np.float32(rate),
                np.float32(self._fullest),
                self._factors[side],
                self._limits[side],
                self._leaders[side],
                self._present[side],
                np.float32(-math.expm1(-step_s / PRESENT_S)),
                self.scores[side],
                sums[side],
            )
        filled = math.sqrt(self._filled)
        self._spread.add(sums.reshape(-1, len(counts)) * filled, counts * self._filled, sea_rate)
        spread = self._spread.means().reshape(sums.shape) * np.float32(math.sqrt(math.pi / 2))
        self._limits = np.maximum(4 * spread, np.float32(0.3))
        self._factors = 1 / np.maximum(spread * SIGMAS[:, None], LEAST_EVIDENCE[:, None])

    def explained(self, side: int, row: int, column: int) -> bool:
        """Whether a spot is only the flank of another, or part of an upright streak or of a field of texture."""
        rows = slice(max(row - 1, 0), row + 2)
        own, beside = (
            np.s_[side, rows, max(column - 1, 0) : column + 2],
            np.s_[1 - side, rows, max(column - 4, 0) : column + 5],
        )
        if self._leaders[beside].max() > 0.7 * self._leaders[own].max() and (
            self._present[beside].max() > self._present[own].max()
            or self._leaders[beside].max() > 1.1 * self._leaders[own].max()
        ):
            return True
        upright = self._evidence[side, 0, :, max(column - 1, 0) : column + 2].max(axis=1)
        for streak in (upright[max(row - 20, 0) : max(row - 7, 0)], upright[row + 8 : row + 21]):
            if np.count_nonzero(streak > max(0.35 * upright[row], LEAST_EVIDENCE[0] / 3)) > 8:
                return True
        top, left = max(row - 8, 0), max(column - 20, 0)
        around = self._evidence[:, 0, top : row + 9, left : column + 21] > LEAST_EVIDENCE[0] / 2
        around[:, max(row - top - 5, 0) : row - top + 6, max(column - left - 6, 0) : column - left + 7] = False
        return bool(np.count_nonzero(around) > CROWD * around[0].size)

    def slide(self, right: int, down: int) -> None:
        slide(self._present, right, down)
        slide(self._leaders, right, down)
        slide(self._evidence, right, down)
        self._ridge_power.slide(down)
        self._spread.slide(down)
        self._factors = np.roll(self._factors, down, axis=-1)
        self._sigma = np.roll(self._sigma, down, axis=-1)


@kernel(fastmath=True)
def find_ridges(image: Array, gains: Array, water: Array, free: Array, limits: Array, ridges: Array) -> Array:
    """How far each cell's best pixel is above both its flanks, and below both.

    Returns each row's two sums of squares over its free cells, and the number of those.
    """
    rows, columns = free.shape
    margin = MARGIN
    count = max(columns - 2 * margin, 0)
    power = np.zeros((3, rows), np.float32)
    bright, dark = np.empty(2 * count, np.float32), np.empty(2 * count, np.float32)
    zero = np.float32(0)
    for y in range(rows):
        start = 2 * margin
        left, centre, right = image[2 * y, start - FLANK :], image[2 * y, start:], image[2 * y, start + FLANK :]
        left2, centre2 = image[2 * y + 1, start - FLANK :], image[2 * y + 1, start:]
        right2 = image[2 * y + 1, start + FLANK :]
        for x in range(2 * count):
            bright[x] = max(centre[x] - max(left[x], right[x]), centre2[x] - max(left2[x], right2[x]))
            dark[x] = max(min(left[x], right[x]) - centre[x], min(left2[x], right2[x]) - centre2[x])
        weights, wet, gain = free[y, margin:], water[y, margin:], gains[margin:]
        total = zero
        for x in range(count):
            total += np.float32(weights[x])
        power[2, y] = total
        for side in range(2):
            source, out, limit, total = dark if side else bright, ridges[side, y, margin:], limits[side, y], zero
            for x in range(count):
                value = max(max(source[2 * x], source[2 * x + 1]), zero) * gain[x] * np.float32(wet[x])
                out[x] = value
                total += min(value, limit) * min(value, limit) * np.float32(weights[x])
            power[side, y] = total
    return power


@kernel(fastmath=True)
def gather(
    ridges: Array,
    sigma: Array,
    means: Array,
    water: Array,
    free: Array,
    evidence: Array,
    shifts: Array,
    rate: np.float32,
    fullest: np.float32,
    factors: Array,
    limits: Array,
    leaders: Array,
    present: Array,
    present_rate: np.float32,
    scores: Array,
    sums: Array,
) -> None:
    """Add one look to the evidence at each speed, and score the cells in which a spot shows now."""
    rows, columns = ridges.shape
    zero, cap, tiny = np.float32(0), np.float32(CAP), np.float32(1e-9)
    unusual, weights, moved = (
        np.empty(columns, np.float32),
        np.empty(columns, np.float32),
        np.empty(columns, np.float32),
    )
    most, rivals = np.empty(columns, np.float32), np.empty(columns, np.float32)
    for y in range(rows):
        up, down = max(y - 1, 0), min(y + 1, rows - 1)
        above, row, below, best, recent = ridges[up], ridges[y], ridges[down], scores[y], present[y]
        wet, unused, lead = water[y], free[y], leaders[y]
        a, b, c = np.float32(1 / sigma[up]), np.float32(1 / sigma[y]), np.float32(1 / sigma[down])
        total = count = zero
        for x in range(columns):  # the best of three rows, since an object bobs
            unusual[x] = min(max(max(above[x] * min(a, b), row[x] * b), below[x] * min(c, b)), cap)
            weights[x] = np.float32(unused[x])
            total += unusual[x] * weights[x]
            count += weights[x]
        prior = np.float32(columns / 16)  # a row that a boat nearly fills keeps the mean it had
        means[y] = mean = (total + prior * means[y]) / (count + prior)
        for x in range(columns):
            unusual[x] = (unusual[x] - mean) * np.float32(wet[x]) + tiny  # tiny keeps subnormal numbers out
            recent[x] += present_rate * (unusual[x] - recent[x])
            rivals[x] = np.float32(0.6) * lead[x] if lead[x] > np.float32(0.3) * fullest else -cap
            best[x] = most[x] = zero
        for speed in range(len(shifts)):
            line, shift = evidence[speed, y], shifts[speed]
            if shift:
                source, target = line[max(-shift, 0) :], moved[max(shift, 0) :]
                for x in range(columns):
                    moved[x] = zero
                for x in range(columns - abs(shift)):
                    target[x] = source[x]
                for x in range(columns):
                    line[x] = moved[x]
            factor, limit, total = factors[speed, y], limits[speed, y], zero
            full = np.float32(fullest / max(factor, tiny))
            for x in range(columns):
                # A look that a far likelier speed explains is no evidence for this one.
                gain = min(unusual[x], zero) if line[x] * factor < rivals[x] else unusual[x]
                value = min(line[x] + rate * (gain - line[x]), full)
                line[x] = value
                best[x] = larger(best[x], value * factor)
                most[x] = larger(most[x], value)
                total += min(abs(value), limit) * weights[x]
            sums[speed, y] = total
        for x in range(columns):
            lead[x] = best[x]
            best[x] *= np.float32(recent[x] >= max(np.float32(0.8) * most[x], np.float32(PRESENT)))
