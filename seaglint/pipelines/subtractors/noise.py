"""Measures how much each row of the picture varies in time: sensor noise and waves together.

A sea's statistics change with range, which is the row, and not along a row.
"""

import numpy as np

from seaglint.data import Array
from seaglint.kernels import kernel

SEGMENTS = 8
MEASURES_PER_S = 2.5
SETTLING_S = 2.0
LEVEL_S = 4.0
MEMORY_S = 10.0
LEAST_VARIANCE = 0.25  # counts²
LEAST_SHARE = 0.25  # of the whole picture's variance
TINY = np.float32(1e-12)  # less is taken as zero: a mean over black would decay into denormal numbers, which are slow
SMOOTHED_ROWS = 2  # above and below


class Noise:
    def __init__(self, frame: Array, fps: float, fixed: float | None) -> None:
        self._fps, self._fixed, self._seen, self._measured = fps, fixed, 0, 0
        self._every = max(1, round(fps / MEASURES_PER_S))
        self._level = frame.astype(np.float32)
        self._variance = np.zeros(len(frame), np.float32)
        self._sigma = np.full(len(frame), fixed or LEAST_VARIANCE**0.5, np.float32)

    def follow(self, frame: Array) -> Array:
        """Take the next frame, starting with the first, and return each row's standard deviation."""
        age, self._seen = self._seen, self._seen + 1
        if self._fixed or age == 0 or (age > self._every and age % self._every):
            return self._sigma
        self._measured += 1
        step_s = self._every / self._fps
        level_rate = min(0.5, max(1 / (self._measured + 1), step_s / LEVEL_S))
        settling = age <= SETTLING_S * self._fps
        rate = min(1.0, max(2 / (self._measured + 1), step_s / MEMORY_S))
        squares = segment_squares(frame, self._level, np.float32(level_rate))
        self._sigma = _blend(self._variance, middle_segment(squares), rate, settling)
        return self._sigma


def middle_segment(values: Array) -> Array:
    """Each row's lower median over its segments, which an object across up to half of the row does not move."""
    return np.sort(values)[:, (values.shape[1] - 1) // 2]


@kernel(fastmath=True)
def segment_squares(frame: Array, level: Array, rate: np.float32) -> Array:
    """The mean of (frame − level)² over each segment of each row. Moves the level towards the frame."""
    height, width = frame.shape
    segments = min(SEGMENTS, width)
    squares = np.empty((height, segments), np.float32)
    for y in range(height):
        for n in range(segments):
            left, right = n * width // segments, (n + 1) * width // segments
            row, mean, total = frame[y, left:right], level[y, left:right], np.float32(0)
            for x in range(len(row)):
                delta = np.float32(row[x]) - mean[x]
                moved = mean[x] + rate * delta
                mean[x] = moved if moved > TINY else np.float32(0)
                total += delta * delta
            squares[y, n] = total / len(row)
    return squares


@kernel()
def _blend(variance: Array, measured: Array, rate: float, settling: bool) -> Array:
    """Move each row's variance towards what was measured, and return σ, smoothed over rows."""
    least = max(LEAST_VARIANCE, LEAST_SHARE * variance.mean())
    for y in range(len(variance)):  # a long boat or a new view fills whole rows, so a row may rise only slowly
        ceiling = np.inf if settling else 2 * max(variance[y], least)
        variance[y] += rate * (min(measured[y], ceiling) - variance[y])
    sigma = np.empty_like(variance)
    for y in range(len(variance)):
        sigma[y] = np.sqrt(max(least, variance[max(0, y - SMOOTHED_ROWS) : y + SMOOTHED_ROWS + 1].mean()))
    return sigma
