"""The fast cue, for movers and boats: something brighter or darker than any wave of its rows has lately been."""

import math

import cv2
import numpy as np

from seaglint.data import Array
from seaglint.kernels import kernel, larger
from seaglint.pipelines.sea.grids import masked_quantiles, slide

SEGMENTS = 8  # of a row. The ceiling rests on their middling peaks, so that a few objects cannot raise it
MARGIN, TAIL = 1.3, 5.5
POOLED_ROWS = 13
PEAK_S, REVIEW_S = 60.0, 0.4


class StandingOut:
    """One measure of contrast, held against the ceiling that the sea has set for it in each row."""

    def __init__(self, rows: int, columns: int) -> None:
        self.ceiling = np.full((rows, SEGMENTS), np.inf, np.float32)
        self._peaks = np.zeros((rows, columns), np.float32)  # since the last review
        self._segment_peaks = np.zeros((rows, SEGMENTS), np.float32)
        self._age_s = self._since_review_s = 0.0

    def score(self, contrast: Array, sign: float, scores: Array) -> None:
        """Raise `scores` to sign × contrast over the threshold, where that is more."""
        raise_scores(contrast, np.float32(sign) / self.ceiling, scores)

    def learn(self, contrast: Array, sign: float, free: Array, water_row: int, step_s: float, least: float) -> None:
        hold_peaks(contrast, np.float32(sign), free, self._peaks)
        self._since_review_s += step_s
        if self._since_review_s < REVIEW_S:
            return
        rows = len(self._peaks)
        self._segment_peaks *= math.exp(-self._since_review_s / PEAK_S)
        self._segment_peaks[self._segment_peaks < 1e-6] = 0
        edges = np.arange(SEGMENTS) * (self._peaks.shape[1] // SEGMENTS)
        np.maximum(self._segment_peaks, np.maximum.reduceat(self._peaks, edges, axis=1), out=self._segment_peaks)
        self._age_s = min(self._age_s + self._since_review_s, PEAK_S)
        self._peaks[:], self._since_review_s = 0, 0.0
        peaks = cv2.dilate(self._segment_peaks, np.ones((5, 1), np.uint8))
        low, middle = masked_quantiles(peaks, peaks > 0, 0.15, 0.45)
        seen = np.isfinite(middle)
        low, middle = np.where(seen, low, 0), np.where(seen, middle, 0)
        # The more the segments' peaks differ, the heavier the sea's tail, and the further the next peak may go.
        highest = (MARGIN * middle + TAIL * (middle - low)) * (1 + 1 / (1 + self._age_s))
        sums = cv2.blur(np.stack([highest, seen]).astype(np.float32), (POOLED_ROWS, 1))
        ceiling = np.where(seen, np.maximum(sums[0] / np.maximum(sums[1], 1e-6), MARGIN * middle), np.inf)
        typical = float(np.sort(ceiling)[np.isfinite(ceiling).sum() // 2 % rows])
        ceiling = np.maximum(ceiling, max(least, 0.3 * typical))
        # The sun's glitter fills one segment of most rows, which no object does.
        water = slice(min(water_row, rows - 1), None, 3)
        excess = np.sort(peaks[water] / np.maximum(middle[water, None], 1e-3), axis=0)
        excess = np.pad(excess[len(excess) * 2 // 5], 1)
        excess = np.maximum(excess[1:-1], 0.6 * np.maximum(excess[:-2], excess[2:]))
        self.ceiling = (ceiling[:, None] * np.maximum(excess / MARGIN, 1)).astype(np.float32)

    def slide(self, right: int, down: int) -> None:
        slide(self._peaks, right, down)
        slide(self._segment_peaks, 0, down)
        self.ceiling = np.roll(self.ceiling, down, axis=0)


@kernel(fastmath={"nnan", "nsz"})
def raise_scores(contrast: Array, factors: Array, scores: Array) -> None:
    for y in range(len(scores)):
        length = scores.shape[1] // SEGMENTS
        for segment in range(SEGMENTS):
            row, best, factor = contrast[y, segment * length :], scores[y, segment * length :], factors[y, segment]
            for x in range(length):
                best[x] = larger(best[x], row[x] * factor)


@kernel(fastmath=True)
def hold_peaks(contrast: Array, sign: np.float32, free: Array, peaks: Array) -> None:
    """Raise `peaks` to sign × contrast where `free`, and in any case above zero there."""
    for y in range(len(peaks)):
        row, weights, best = contrast[y], free[y], peaks[y]
        for x in range(len(row)):
            best[x] = larger(best[x], max(row[x] * sign, np.float32(1e-3)) * np.float32(weights[x]))
