"""One window in; a score map or lights out, for any of the six detectors."""

from collections import Counter
from functools import cache
from math import log

import cv2
import numpy as np
from threadpoolctl import ThreadpoolController

from seaglint.config.flicker import FlickerSettings
from seaglint.data import Array
from seaglint.errors import SeaglintError
from seaglint.pipelines.flicker import published, surround
from seaglint.pipelines.flicker.band import Band
from seaglint.pipelines.flicker.candidates import Candidate, Shortlist, nominate, peaks
from seaglint.pipelines.flicker.lights import Examiner, Light
from seaglint.pipelines.flicker.window import ACTIVE_EVENTS, Window, transform
from seaglint.pipelines.threads import Threads

MAX_PIXELS = 1 << 23
MAX_PUBLISHED_BINS, MAX_PUBLISHED_VALUES = 4096, 1 << 30
PUBLISHED_PFA = 1e-3  # the share of a published detector's map that is examined


class Search:
    def __init__(
        self, name: str, width: int, height: int, settings: FlickerSettings, threads: int, losses: Counter[str]
    ) -> None:
        if not (0 < width <= 65536 and 0 < height <= 65536 and width * height <= MAX_PIXELS):
            raise SeaglintError(f"a sensor must have 1 to {MAX_PIXELS:,} pixels, not {width} × {height}")
        bins = round(settings.window_us / settings.bin_us)
        most = min(MAX_PUBLISHED_BINS, 2 * MAX_PUBLISHED_VALUES // (width * height))
        if name != "surround" and bins > most:
            raise SeaglintError(
                f"'{name}' holds every pixel's whole spectrum, so it takes at most {most:,} bins at this size, not "
                f"{bins:,}: set flicker.window_s to {most * settings.bin_us / 1.05e6:.2g} or less, or use 'surround'"
            )
        self._name, self._settings, self._threads = name, settings, Threads(threads)
        self._least = -log(settings.false_alarms / 3)  # a third each for clear lines, busy cells and paths
        self._losses = losses

    def lights(self, window: Window) -> list[Light]:
        with _libraries().limit(limits=1):
            return self._run(window)[1]

    def scores(self, window: Window) -> Array:
        with _libraries().limit(limits=1):
            if self._name != "surround":
                return published.scores(self._name, window, self._settings.band[1], self._threads)
            scores, lights = self._run(window)
        # The pixel map knows nothing of wide lights, aliases or harmonics, so what the closer look learnt is added.
        for light in sorted(lights, key=lambda light: light.wanted):
            if light.wanted:
                pixels = light.footprint.core[light.footprint.core >= 0]
                scores.flat[pixels] = scores.flat[pixels].clip(light.score + 20)
            else:
                scores[light.footprint.glow] = 0
        return scores

    def _run(self, window: Window) -> tuple[Array, list[Light]]:
        band = Band(self._settings, window)
        if not band.searched.any():
            return np.zeros(window.shape, np.float32), []
        if self._name == "surround":
            levels = surround.levels(window, band, self._threads)
            scores, shortlist = levels[-1].strict_scores, nominate(levels, band, window.seconds, self._least)
        else:
            scores = self.scores(window)
            shortlist = Shortlist(_highest(window, band, scores), scores.size)
        examiner = Examiner(window, band, shortlist, self._least)
        lights = examiner.lights()
        if examiner.unexamined:
            self._losses["candidates_capped"] += examiner.unexamined
        return scores, lights


@cache
def _libraries() -> ThreadpoolController:
    """BLAS must not add threads to ours: they would fight, and its sums would depend on their number."""
    return ThreadpoolController().select(user_api="blas")


def _highest(window: Window, band: Band, scores: Array) -> list[Candidate]:
    """The highest peaks of a published detector's map, each at its pixel's clearest line."""
    share = min(max(PUBLISHED_PFA, 50 / scores.size), 0.1)
    glow, threshold = np.quantile(scores, [1 - min(10 * share, 0.5), 1 - share])
    ys, xs = peaks(scores - glow, (scores > threshold) & (window.events >= ACTIVE_EVENTS) & ~window.hot)
    if len(ys) == 0:
        return []
    order = np.argsort(-scores[ys, xs], kind="stable")
    ys, xs = ys[order], xs[order]
    series = np.empty((len(ys), window.bins), np.float32)
    spectra = transform(window.series((ys * window.shape[1] + xs)[:, None], window.signs, series, lag=1))
    power = np.abs(spectra[:, band.first - 1 : band.first - 1 + band.count]) ** 2
    clearness = power / (cv2.blur(power, (41, 1)) + 1) * (band.searched[::2] | band.searched[1::2])
    _, labels, boxes, _ = cv2.connectedComponentsWithStats((scores > glow).view(np.uint8))
    found = []
    for y, x, cycles in zip(ys.tolist(), xs.tolist(), (band.first + clearness.argmax(axis=1)).tolist(), strict=True):
        extent = boxes[labels[y, x], 2:4].max()
        for scale in {1, 4 if 3 < extent <= 10 else 16 if 10 < extent <= 48 else 1}:
            found.append(Candidate(scale, x // scale, y // scale, cycles, np.inf))
    return list(dict.fromkeys(found))
