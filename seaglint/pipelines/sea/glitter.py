"""Evens out the sun's glitter, which would otherwise set the threshold for the quiet water on either side of it."""

import cv2
import numpy as np

from seaglint.data import Array
from seaglint.pipelines.sea.grids import masked_median, shrink, slide

BLOCK = 4  # half-size pixels each way
USUAL = 1.6  # how much rougher than the quieter columns plain water can be
MEMORY_S, REVIEW_S = 3.0, 0.3


class Glitter:
    """A column is in the glitter if most of its rows are rougher there than elsewhere."""

    def __init__(self, columns: int) -> None:
        self._excess = np.zeros((1, columns // BLOCK), np.float32)  # a logarithm
        self._damping = np.ones_like(self._excess)
        self._age_s, self._since_review_s = 0.0, REVIEW_S

    def damping(self, cells: int) -> Array:
        """By what to multiply the contrast in each of so many columns."""
        return cv2.resize(self._damping, (cells, 1))[0]

    def learn(self, half: Array, water: Array, step_s: float) -> None:
        self._since_review_s += step_s
        if self._since_review_s < REVIEW_S:
            return
        self._age_s = min(self._age_s + self._since_review_s, MEMORY_S)
        rate, self._since_review_s = min(self._since_review_s / self._age_s, 1), 0.0
        steps = np.abs(cv2.Sobel(half, -1, 1, 0, ksize=1))
        rough, wet = np.log(cv2.blur(shrink(steps, BLOCK, BLOCK), (1, 3)) + 0.1), shrink(water, BLOCK, BLOCK) > 0
        excess = masked_median((rough - masked_median(rough, wet)[:, None]).T, wet.T)
        seen = wet.sum(axis=0) > len(wet) / 4
        if seen.any():
            self._excess[0, seen] += rate * (excess - self._excess[0])[seen]
            quiet = np.sort(self._excess[0, seen])[seen.sum() // 5]
            self._damping = np.minimum(USUAL * np.exp(quiet - self._excess), 1)

    def slide(self, right: int) -> None:
        slide(self._excess, right // BLOCK, 0)
        self._since_review_s = REVIEW_S
