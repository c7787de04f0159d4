"""Small helpers for maps and per-row statistics on the steady canvas."""

import cv2
import numpy as np

from seaglint.data import Array

STRIDE = 16  # the canvas's size and shifts are multiples of this, so that they suit every grid


def shrink(image: Array, across: int, down: int) -> Array:
    """The mean of each block of `across` × `down` pixels."""
    return cv2.resize(image, (image.shape[1] // across, image.shape[0] // down), interpolation=cv2.INTER_AREA)


def enlarge(image: Array, like: Array) -> Array:
    """Each value repeated, to the size of `like`."""
    return cv2.resize(image, like.shape[::-1], interpolation=cv2.INTER_NEAREST)


def slide(maps: Array, right: int, down: int) -> None:
    """Move the last two axes' content in place. What comes into view is zero."""
    maps[...] = np.roll(maps, (down, right), (-2, -1))
    maps[..., slice(None, down) if down >= 0 else slice(down, None), :] = 0
    maps[..., slice(None, right) if right >= 0 else slice(right, None)] = 0


def masked_median(values: Array, keep: Array) -> Array:
    """The lower median of what is kept in each row; infinite where nothing is."""
    return masked_quantiles(values, keep, 0.5)[0]


def masked_quantiles(values: Array, keep: Array, *shares: float) -> list[Array]:
    ordered = np.where(keep, values, np.inf)
    ordered.sort()
    last, rows = np.maximum(keep.sum(axis=1) - 1, 0), np.arange(len(values))
    return [ordered[rows, (last * share).astype(int)] for share in shares]


class RowMeans:
    """Running means for each of several series and each row, pooled over neighbouring rows."""

    def __init__(self, series: int, rows: int, pooled_rows: int) -> None:
        self._totals = np.zeros((series + 1, rows), np.float32)  # the last series is the weight
        self._pooled_rows = pooled_rows

    def add(self, sums: Array, counts: Array, rate: float) -> None:
        self._totals *= 1 - rate
        self._totals[:-1] += sums
        self._totals[-1] += counts
        self._totals += 1e-12  # an unseen row would otherwise sink into slow subnormal numbers

    def means(self) -> Array:
        pooled = cv2.blur(self._totals, (self._pooled_rows, 1))
        return np.maximum(pooled[:-1], 1e-12) / np.maximum(pooled[-1], 1e-12)

    def slide(self, down: int) -> None:
        slide(self._totals, down, 0)
