"""One look at the steady canvas: level it, consult both cues, outline what they find, and learn from the rest."""

import math
from collections import Counter
from typing import NamedTuple

import cv2
import numpy as np

from seaglint.config.sea import SeaSettings
from seaglint.data import Array
from seaglint.pipelines.sea.glitter import Glitter
from seaglint.pipelines.sea.grids import masked_median, shrink, slide
from seaglint.pipelines.sea.lingering import Lingering
from seaglint.pipelines.sea.outlines import MOST_PATCHES, Patch, has_rim, merge, outline, patches
from seaglint.pipelines.sea.scenery import Scenery
from seaglint.pipelines.sea.standing_out import StandingOut
from seaglint.pipelines.sea.steadying import View

CELLS = (2, 4, 8)  # pixels in a cell of the slow cue, for spots of about twice that width
TENTATIVE = 0.7  # share of the threshold at which the slow cue begins to report
EXTENT = 0.7  # share of the threshold down to which the fast cue's patch reaches
CREST_SHAPE, CREST_SCORE = 3.2, 1.4  # a patch so much wider than tall may be a wave, and must score so much more
GAIN_S, GAIN_JUMP = 3.0, 1.2
FADED, FADE_S = 0.7, 12.0
ESTABLISHED_S = 1.2
LARGEST = 0.5  # share of the picture; anything larger is a change in the scene
FIXED_PATTERN = 5.5  # times the roughness; the brightest spot of a sensor's pattern stays below this
SIGNS = (1.0, -1.0)


class _Lesson(NamedTuple):
    """What a look leaves to be learned."""

    measures: list[tuple[Array, float]]
    levelled: Array
    in_view: Array
    water_row: int
    step_s: float
    one_count: float


class Watch:
    """Its brightness is in units of the sea's own roughness, so that the camera's gain does not matter."""

    def __init__(self, width: int, height: int, settings: SeaSettings, losses: Counter[str]) -> None:
        self._threshold, self._losses = settings.threshold_scale, losses
        half = height // 2, width // 2
        self._lingering = [
            Lingering(height // cell, width // cell, settings.memory_s, self._threshold) for cell in CELLS
        ]
        self._standing_out = [StandingOut(*half) for _ in range(6)]
        self._scenery, self._glitter = Scenery(*half), Glitter(half[1])
        self._ages: Array = np.zeros(half, np.float32)  # of what the last look found, with a margin around each
        self._objects = np.zeros(half, np.uint8)  # where that has lasted, and so must not be learned as sea
        self._brightest: Array = np.zeros((height // 4, width // 4), np.float32)
        self._roughness = 0.0  # in the camera's counts
        self._lesson: _Lesson | None = None

    def look(self, view: View, step_s: float) -> list[Patch]:
        self.learn()
        if any(view.slid):
            self._slide(*view.slid)
        water_row = (view.water_row + 1) // 2
        sea = view.in_view.copy()
        sea[:water_row] = 0
        water = sea & (1 - self._scenery.land)
        free = water & (1 - self._objects)

        half = shrink(view.canvas, 2, 2)
        count = 1 / self._measure_roughness(half, sea & (1 - self._objects), step_s)  # one count of the camera
        levels = self._row_levels(half, view.in_view, free)
        levelled = (half - levels[:, None]) * np.float32(count)

        self._glitter.learn(half, free, step_s)
        smoothed = [cv2.GaussianBlur(image, (3, 3), 0) for image in (view.canvas, half, shrink(half, 2, 2))]
        for lingering, image, cell in zip(self._lingering, smoothed, CELLS, strict=True):
            masks = [mask[cell // 4 :: cell // 2, cell // 4 :: cell // 2].copy() for mask in (water, free)]
            masks[0][: math.ceil(view.water_row / cell + 0.25)] = 0  # its blur would reach the shore
            lingering.update(
                image, count, self._glitter.damping(image.shape[1] // 2), masks[0], masks[0] & masks[1], step_s
            )

        deviation = self._scenery.deviation(levelled) * view.in_view
        spots = self._lingering[0].ridges
        blurred = cv2.GaussianBlur(deviation, (3, 3), 0), cv2.blur(deviation, (7, 3))
        measures = [(spots[0], 1.0), (spots[1], 1.0), *((image, sign) for image in blurred for sign in SIGNS)]
        scores = np.zeros_like(levelled)
        for cue, (contrast, sign) in zip(self._standing_out, measures, strict=True):
            cue.score(contrast, sign, scores)

        found = self._find(scores, view.canvas, levelled, np.repeat(levels, 2), water_row)

        self._discount_fading(found, step_s)
        self._mark(found, step_s)
        self._lesson = _Lesson(measures, levelled, view.in_view, water_row, step_s, count)
        return found

    def learn(self) -> None:
        """Learn from the last look. That can wait for an idle moment, so it does not delay what the look found."""
        if self._lesson is None:
            return
        measures, levelled, in_view, water_row, step_s, count = self._lesson
        self._lesson = None
        free = in_view & (1 - self._objects)
        for cue, (contrast, sign) in zip(self._standing_out, measures, strict=True):
            cue.learn(contrast, sign, free, water_row, step_s, 2 * count)
        self._scenery.learn(levelled, in_view, self._objects, water_row, step_s)

    def above_the_noise(self, found: list[Patch]) -> list[Patch]:
        """In a picture of nothing but noise, the sensor's own fixed pattern lingers as an object would."""
        return [patch for patch in found if patch.contrast > FIXED_PATTERN * self._roughness]

    def _find(self, scores: Array, image: Array, levelled: Array, levels: Array, water_row: int) -> list[Patch]:
        """Outline the fast cue's objects, then those of the slow cue that are not parts of them."""
        found = []
        for patch in merge(
            self._strongest(patches(scores, EXTENT * self._threshold, self._threshold, 2, 0, water_row))
        ):
            rows = slice(patch.top // 2, patch.bottom // 2)
            ceiling = (
                float(max(cue.ceiling[rows].min(axis=1).max() for cue in self._standing_out[2:4])) * self._roughness
            )
            if has_rim(patch, levelled) and (shape := outline(patch, image, levels, ceiling)):
                crest = shape.right - shape.left > CREST_SHAPE * shape.height
                if not crest or shape.score >= CREST_SCORE * self._threshold:
                    found.append(shape)
        least = TENTATIVE * self._threshold
        for cue, cell in zip(self._lingering, CELLS, strict=True):
            for side, sign in enumerate(SIGNS):
                for patch in self._strongest(patches(cue.scores[side], least, least, cell, sign)):
                    middle = (patch.top + patch.bottom) // (2 * cell), (patch.left + patch.right) // (2 * cell)
                    if _joins(patch, found) or cue.explained(side, *middle):
                        continue
                    if (shape := outline(patch, image, levels, math.inf, cell)) and not _joins(shape, found):
                        found.append(shape)
        return found

    def _discount_fading(self, found: list[Patch], step_s: float) -> None:
        """Foam stays in place too, but it fades. What is well below its recent brightest scores little."""
        self._brightest = cv2.threshold(self._brightest * math.exp(-step_s / FADE_S), 0.01, 0, cv2.THRESH_TOZERO)[1]
        for patch in found:
            area = self._brightest[patch.top // 4 : patch.bottom // 4 + 1, patch.left // 4 : patch.right // 4 + 1]
            contrast = patch.contrast / self._roughness
            if contrast < FADED * area.max():
                patch.score = min(patch.score, self._threshold / 2)
            np.maximum(area, contrast, out=area)

    def _mark(self, found: list[Patch], step_s: float) -> None:
        areas = [
            np.s_[max(p.top // 2 - 3, 0) : p.bottom // 2 + 4, max(p.left // 2 - 5, 0) : p.right // 2 + 6] for p in found
        ]
        ages = [min(float(self._ages[area].max()) + 2 * step_s, 3 * ESTABLISHED_S) for area in areas]
        for area, age in zip(areas, ages, strict=True):
            if self._ages[area].size < LARGEST * self._ages.size:
                self._ages[area] = age
        self._ages = cv2.threshold(self._ages - np.float32(step_s), 0, 0, cv2.THRESH_TOZERO)[1]
        self._objects = (self._ages > ESTABLISHED_S).view(np.uint8)

    def _strongest(self, found: list[Patch]) -> list[Patch]:
        if len(found) > MOST_PATCHES:
            self._losses["detections_capped"] += len(found) - MOST_PATCHES
        return found[:MOST_PATCHES]

    def _measure_roughness(self, half: Array, sea: Array, step_s: float) -> float:
        """The sea's usual step in brightness along a row. It is followed slowly, but a jump in gain at once."""
        steps = np.abs(half[::2, 2::5] - half[::2, :-2:5])
        steps = np.sort(steps[sea[::2, 2::5] > 0] if sea[::2, 2::5].any() else steps, axis=None)
        now = max(float(steps[len(steps) // 4 : len(steps) - len(steps) // 20].mean()), 0.25)
        if now / GAIN_JUMP < self._roughness < now * GAIN_JUMP:
            now = self._roughness + min(step_s / GAIN_S, 1) * (now - self._roughness)
        self._roughness = now
        return now

    @staticmethod
    def _row_levels(half: Array, in_view: Array, free: Array) -> Array:
        """Each row's median over its open water, or over all of it where there is next to none."""
        stride = max(1, half.shape[1] // 64)
        keep = free[:, ::stride] > 0
        crowded = keep.sum(axis=1) < 4
        keep[crowded] = in_view[crowded, ::stride] > 0
        keep[~keep.any(axis=1)] = True
        return masked_median(half[:, ::stride], keep)

    def _slide(self, right: int, down: int) -> None:
        for lingering, cell in zip(self._lingering, CELLS, strict=True):
            lingering.slide(right // cell, down // cell)
        for standing_out in self._standing_out:
            standing_out.slide(right // 2, down // 2)
        self._scenery.slide(right // 2, down // 2)
        self._glitter.slide(right // 2)
        slide(self._brightest, right // 4, down // 4)
        slide(self._ages, right // 2, down // 2)
        slide(self._objects, right // 2, down // 2)


def _joins(part: Patch, found: list[Patch]) -> bool:
    """Whether `part` belongs to an object already found, which then takes its score if that is higher."""
    whole = next((other for other in found if other.touches(part)), None)
    if whole:
        whole.score = max(whole.score, part.score)
    return whole is not None
