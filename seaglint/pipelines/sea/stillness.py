"""Tells solid things from water: their fine detail is the same a moment later."""

import cv2
import numpy as np

from seaglint.data import Array
from seaglint.pipelines.sea.grids import shrink, slide

BLOCK = (8, 4)  # cells over which stillness is judged
STILL = 0.55  # correlation of the detail from one picture to the next, above which a block is not water
LEAST_BLOCKS = 10
POCKET = 0.1  # share of the picture, below which a smooth patch that still detail encloses belongs to it
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Stillness:
    def __init__(self, rows: int, columns: int) -> None:
        self._detail = np.zeros((rows, columns), np.float32)
        self._likeness = np.zeros((2, rows // BLOCK[1], columns // BLOCK[0]), np.float32)  # covariance and variance

    def learn(self, image: Array, counted: Array, rate: float) -> None:
        detail = (cv2.blur(image, (2, 2)) - cv2.blur(image, (9, 2))) * counted
        before, self._detail = self._detail, detail
        product = detail * before
        now = np.stack([shrink(product, *BLOCK), shrink((detail**2 + before**2) * (product != 0), *BLOCK) / 2])
        now /= now[1] + 1e-9  # so that one bright moment weighs no more than another
        self._likeness += rate * (now - self._likeness) * (now[1] > 0)

    def solids(self, rim: Array, first_row: int = 0) -> Array:
        """1 in the blocks of each large still patch that reaches `rim`, and of its pockets from `first_row` on."""
        still = (self._likeness[0] > STILL * self._likeness[1]).view(np.uint8)
        if np.count_nonzero(still) < LEAST_BLOCKS:
            return np.zeros_like(still)
        labels: Array = cv2.connectedComponents(cv2.morphologyEx(still, cv2.MORPH_CLOSE, _NEIGHBOURS))[1]
        count = labels.max() + 1
        large = np.bincount(labels[still > 0], minlength=count) >= LEAST_BLOCKS
        solid = (large & (np.bincount(labels[(rim & still) > 0], minlength=count) > 0))[labels] & (labels > 0)
        if solid.any():
            rest = ~solid
            rest[:first_row] = False
            pockets: Array = cv2.connectedComponents(rest.view(np.uint8), connectivity=4)[1]
            solid |= rest & (np.bincount(pockets.ravel()) < POCKET * pockets.size)[pockets]
        return solid.view(np.uint8)

    def slide(self, right: int, down: int) -> None:
        slide(self._detail, right, down)
        slide(self._likeness, right // BLOCK[0], down // BLOCK[1])


class OwnShip:
    """The bow or a rail: what reaches up from the picture's foot and holds still while the camera swings."""

    REVIEW_S, MEMORY_S = 0.7, 8.0
    LARGEST = 0.35  # share of the picture; more than this is the sensor's fixed pattern over a glassy sea

    def __init__(self, width: int, height: int) -> None:
        self.mask: Array = np.zeros(((height + 1) // 2, (width + 1) // 2), np.uint8)  # at half size
        self._shape = max(height // 8, 1) * 4, max(width // 16, 1) * 8
        self._stillness = Stillness(*self._shape)
        self._age_s, self._since_review_s = 0.0, self.REVIEW_S

    def learn(self, image: Array, swinging: bool, step_s: float) -> None:
        self._since_review_s += step_s
        if self._since_review_s < self.REVIEW_S or not (swinging or self._age_s < self.MEMORY_S):
            return
        self._age_s = min(self._age_s + self._since_review_s, self.MEMORY_S)
        half = cv2.resize(image, self._shape[::-1])
        self._stillness.learn(half, np.ones(1, np.float32), min(self._since_review_s / self._age_s, 1))
        self._since_review_s = 0.0
        if swinging:
            foot = np.zeros((self._shape[0] // BLOCK[1], self._shape[1] // BLOCK[0]), np.uint8)
            foot[-1] = 1
            ship = self._stillness.solids(foot)
            ship = cv2.dilate(ship, _NEIGHBOURS) * np.uint8(ship.mean() < self.LARGEST)
            self.mask = cv2.resize(ship, self.mask.shape[::-1], interpolation=cv2.INTER_NEAREST)
