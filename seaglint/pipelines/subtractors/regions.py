"""Decides by regions, not by pixels: Seaglint's own variant of the balloon estimate.

Faint evidence outlines regions. One is foreground if it holds strong evidence somewhere, or continues one that did.
"""

from typing import Any

import cv2
import numpy as np

from seaglint.data import Array
from seaglint.kernels import kernel
from seaglint.pipelines.objects import labelled_runs
from seaglint.pipelines.subtractors.balloon import UNIT, Samples, UsualRadius
from seaglint.pipelines.subtractors.base import aligned_zeros

# Shares of the threshold that starts an object:
OUTLINES, CONTINUES, POOLED_AT_MOST = 2 / 7, 3 / 7, 12 / 7
COARSE = 4  # a second model, this much smaller, averages ripples away and sees large, faint things
COARSE_NEEDS = 1.7  # times the threshold
POOLED_PX = 5
BRIDGED, FILLED = np.ones((13, 7), np.uint8), np.ones((9, 9), np.uint8)
SMALL_AREA, LARGER_NEEDS = 100, 0.25  # a larger region has more chances of a high pixel: this power of its area
OVERLAP = 0.1  # share of a region that must have been foreground, to continue
TRIM_SHARE, TRIM_ABOVE = 0.65, 4 * UNIT  # a strong region loses its halo
GHOST_EDGES = 2
LEARNS_ALL_S = 1.0
LEAST_RADIUS = 0.35  # counts
JUMP_SAMPLES, JUMP_IGNORED = 1000, 0.25  # the latter in usual radii


class Regions:
    def __init__(self, first: Array, fps: float, memory: int, settings: Any) -> None:
        self._fps, self._age = fps, 0
        self._threshold = UNIT * settings.sigmas * settings.threshold_scale
        self._fine = fine = aligned_zeros(first.shape, np.uint16)
        self._last, self._pooled, self._work, self._closed = aligned_zeros((4, *first.shape), np.uint8)
        smooth(first, fine)
        coarse = _shrink(fine)
        least = LEAST_RADIUS * (16 if first.dtype == np.uint8 else 1)
        self._samples = [Samples(level, settings.samples, settings.matches, memory) for level in (fine, coarse)]
        self._usual = [
            UsualRadius(fine.shape, fps, least, settings.foreground_learning),
            UsualRadius(coarse.shape, fps, least, settings.foreground_learning, every_s=0),
        ]
        self._withheld: list[Array] = [np.zeros(level.shape, np.uint8) for level in (fine, coarse)]

    def step(self, frame: Array, mask: Array) -> None:
        smooth(frame, self._fine)
        self._remove_jump(self._fine)
        levels = self._fine, _shrink(self._fine)
        radii = [samples.radii(level) for samples, level in zip(self._samples, levels, strict=True)]
        scores, coarse = map(UsualRadius.scores, self._usual, radii, self._withheld)
        mask[:] = 0
        self._decide(radii[0], scores, coarse, mask)
        self._age += 1
        if self._age > LEARNS_ALL_S * self._fps:  # before that, an object that was there at first is still leaving
            self._withheld = [self._last, np.ascontiguousarray(self._last[::COARSE, ::COARSE])]
        for samples, level, withheld in zip(self._samples, levels, self._withheld, strict=True):
            samples.learn(level, withheld)

    def _decide(self, radii: Array, scores: Array, coarse: Array, mask: Array) -> None:
        threshold, pooled, work = self._threshold, self._pooled, self._work
        cv2.threshold(scores, POOLED_AT_MOST * threshold, 0, cv2.THRESH_TRUNC, dst=work)
        cv2.blur(work, (POOLED_PX, POOLED_PX), dst=pooled)
        if not self._last.max() and max(pooled.max(), coarse.max() / COARSE_NEEDS) <= threshold:
            return  # nothing can start or continue
        cv2.threshold(pooled, OUTLINES * threshold, 255, cv2.THRESH_BINARY, dst=work)
        runs, labels = labelled_runs(cv2.morphologyEx(work, cv2.MORPH_CLOSE, BRIDGED, dst=self._closed))
        area, peak, coarse_peak, total, overlap, edges, old_edges = describe(
            runs, labels, scores, pooled, coarse, self._last, self._fine, self._samples[0].background
        ).T
        needed = np.where(overlap > OVERLAP * area, CONTINUES * threshold, threshold)
        peak = np.maximum(peak / np.maximum(area / SMALL_AREA, 1) ** LARGER_NEEDS, coarse_peak / COARSE_NEEDS)
        ghost = old_edges > GHOST_EDGES * edges  # the outline is in the model, not in the picture: something has left
        kept = ((peak > needed) & ~ghost)[labels]
        runs, trims = runs[kept], (TRIM_SHARE * (total / area - TRIM_ABOVE))[labels[kept]]
        self._last[:] = 0
        paint(runs, trims, scores, radii, self._last, mask)
        if len(runs):
            band = mask[max(0, runs[0, 0] - len(FILLED)) : runs[-1, 0] + len(FILLED)]
            cv2.morphologyEx(band, cv2.MORPH_CLOSE, FILLED, dst=band)

    def _remove_jump(self, fine: Array) -> None:
        """Take out a change of the whole picture's level, but for a little, so that the model catches up with it."""
        step = max(1, int((fine.size / JUMP_SAMPLES) ** 0.5))
        changes = (fine[::step, ::step].astype(np.int32) - self._samples[0].background[::step, ::step]).ravel()
        jump = int(np.partition(changes, len(changes) // 2)[len(changes) // 2])
        ignored = int(JUMP_IGNORED * self._usual[0].typical)
        if shift := min(max(jump, -ignored), ignored) - jump:
            cv2.addWeighted(fine, 1, fine, 0, shift, dst=fine)  # saturates


def _shrink(fine: Array) -> Array:
    return cv2.pyrDown(cv2.pyrDown(fine))


@kernel()
def smooth(frame: Array, out: Array) -> None:
    """The 3 × 3 binomial mean, as uint16. From 8 bits it keeps its fraction, in sixteenths, with room to shift."""
    height, width = frame.shape
    lift, shift = (np.uint32(8192), np.uint32(0)) if frame.itemsize == 1 else (np.uint32(8), np.uint32(4))
    sums = np.empty(width + 2, np.uint32)
    left, middle, right = sums, sums[1:], sums[2:]
    for y in range(height):
        above, row, below, result = frame[max(y - 1, 0)], frame[y], frame[min(y + 1, height - 1)], out[y]
        for x in range(width):
            middle[x] = np.uint32(above[x]) + np.uint32(row[x]) + np.uint32(row[x]) + np.uint32(below[x])
        sums[0], sums[width + 1] = sums[1], sums[width]
        for x in range(width):
            result[x] = np.uint32(left[x] + middle[x] + middle[x] + right[x] + lift) >> shift


@kernel()
def describe(
    runs: Array, labels: Array, scores: Array, pooled: Array, coarse: Array, last: Array, fine: Array, background: Array
) -> Array:
    """For each region: its area, fine and coarse peaks, total score, overlap with `last`, and the steps across
    its left and right edges in the picture and in the background."""
    facts, width = np.zeros((labels.max() + 1 if len(labels) else 0, 7)), scores.shape[1]
    for run in range(len(runs)):
        y, start, end, n = runs[run, 0], runs[run, 1], runs[run, 2], labels[run]
        peak = coarse_peak = total = overlap = 0
        for x in range(start, end):
            peak, coarse_peak = max(peak, pooled[y, x]), max(coarse_peak, coarse[y // COARSE, x // COARSE])
            total += scores[y, x]
            overlap += last[y, x] != 0
        facts[n, 0] += end - start
        facts[n, 1], facts[n, 2] = max(facts[n, 1], peak), max(facts[n, 2], coarse_peak)
        facts[n, 3] += total
        facts[n, 4] += overlap
        for outside, inside in ((max(start - 1, 0), min(start + 4, width - 1)), (min(end, width - 1), max(end - 5, 0))):
            facts[n, 5] += abs(float(fine[y, outside]) - fine[y, inside])
            facts[n, 6] += abs(float(background[y, outside]) - background[y, inside])
    return facts


@kernel()
def paint(runs: Array, trims: Array, scores: Array, radii: Array, whole: Array, trimmed: Array) -> None:
    """Set the runs in `whole`, and in `trimmed` their pixels that score at least the run's trim.

    A saturated score says no more, so there a pixel needs 0.4 of the largest radius beside it.
    """
    height, width = scores.shape
    for run in range(len(runs)):
        y = runs[run, 0]
        for x in range(runs[run, 1], runs[run, 2]):
            whole[y, x] = 255
            beside = 0
            if scores[y, x] == 255:
                beside = max(radii[max(y - 1, 0), x], radii[min(y + 1, height - 1), x])
                beside = max(beside, radii[y, max(x - 1, 0)], radii[y, min(x + 1, width - 1)])
            if scores[y, x] >= trims[run] and radii[y, x] >= 0.4 * beside:
                trimmed[y, x] = 255
