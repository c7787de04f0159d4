"""What belongs to the scene: the sea's broad shading, the land, and the ship's own structure. All at half size."""

from typing import Any

import cv2
import numpy as np
from scipy.ndimage import median_filter

from seaglint.data import Array
from seaglint.pipelines.sea.grids import enlarge, shrink, slide
from seaglint.pipelines.sea.stillness import BLOCK, Stillness

MEMORY_S, REVIEW_S, SHADING_S = 8.0, 0.8, 3.0
ODD = 12.0  # on land, a fixed spot of this many times the texture around it is still an object
SETTLED_S = 4.0  # from this age on, what an object covers is no longer learned


class Scenery:
    def __init__(self, rows: int, columns: int) -> None:
        self.land = np.zeros((rows, columns), np.uint8)
        self._mean = np.zeros((rows, columns), np.float32)
        self._seen = np.zeros((rows, columns), np.uint8)
        self._bounds = np.zeros((2, rows, columns), np.float32)
        self._stillness = Stillness(rows, columns)
        self._shading = np.zeros((rows, columns), np.float32)
        self._age_s = self._since_review_s = self._since_shading_s = 0.0

    def deviation(self, levelled: Array) -> Array:
        """How far each cell lies outside what the scenery explains."""
        return cv2.subtract(levelled, cv2.min(cv2.max(levelled, self._bounds[0]), self._bounds[1]))

    def learn(self, levelled: Array, in_view: Array, objects: Array, water_row: int, step_s: float) -> None:
        first = not self._age_s
        self._age_s = min(self._age_s + step_s, MEMORY_S)
        self._since_review_s += step_s
        open_to = in_view if self._age_s < SETTLED_S else in_view & (self.land | (1 - objects))
        cv2.accumulateWeighted(levelled, self._mean, min(step_s / self._age_s, 1), open_to)
        cv2.copyTo(levelled, (open_to > self._seen).view(np.uint8), self._mean)
        self._seen |= open_to
        if first or self._since_review_s >= REVIEW_S:
            self._find_land(levelled, open_to, water_row, 0 if first else min(self._since_review_s / self._age_s, 1))
            self._since_shading_s += self._since_review_s
            if self._since_shading_s >= SHADING_S or self._age_s < SHADING_S / 3:
                self._find_shading(water_row)
            self._set_bounds(water_row)
            self._since_review_s = 0.0

    def slide(self, right: int, down: int) -> None:
        for maps in (self.land, self._mean, self._seen, self._shading, self._bounds):
            slide(maps, right, down)
        self._stillness.slide(right, down)

    def _find_land(self, levelled: Array, open_to: Array, water_row: int, rate: float) -> None:
        """Land is a large patch of unchanging detail that reaches the picture's edge."""
        counted = open_to.copy()
        counted[water_row // BLOCK[1] * BLOCK[1] : water_row + 1] = 0  # a block on the horizon is judged by its water
        self._stillness.learn(levelled, counted, rate)
        rim = cv2.dilate(1 - shrink(self._seen, *BLOCK), np.ones((3, 3), np.uint8), borderValue=1)
        land = self._stillness.solids(rim, water_row // BLOCK[1] + 1)
        self.land = enlarge(cv2.dilate(land, np.ones((1, 3), np.uint8)), self.land)

    def _find_shading(self, water_row: int) -> None:
        """On water the scenery is what is too wide or too tall to be an object: shading, or the sun's glitter."""
        coarse = shrink(self._mean, 2, 2)
        smooth = _running_median(coarse)
        if len(tall := (coarse - smooth)[(water_row + 1) // 2 :]) > 16:
            smooth[-len(tall) :] += _running_median(tall.T, "reflect").T
        self._shading, self._since_shading_s = enlarge(smooth, self._mean), 0.0

    def _set_bounds(self, water_row: int) -> None:
        scene = self._shading.copy()
        scene[:water_row] = self._mean[:water_row]
        if self.land.any():
            fixed = self._mean - scene
            typical = cv2.blur(np.sqrt(np.abs(fixed)), (33, 17)) ** 2
            scene += np.clip(fixed, -ODD * typical, ODD * typical) * self.land
        near = np.ones((3, 5), np.uint8)
        np.minimum(cv2.erode(scene, near), 0, out=self._bounds[0])
        np.maximum(cv2.dilate(scene, near), 0, out=self._bounds[1])


def _running_median(image: Array, ends: Any = "edge") -> Array:
    """Along each row, over three quarters of its length."""
    reach = image.shape[1] * 3 // 8
    padded = np.pad(image, ((0, 0), (reach, reach)), ends)
    return median_filter(padded.ravel(), 2 * reach + 1).reshape(padded.shape)[:, reach:-reach].copy()  # fast in 1-D
