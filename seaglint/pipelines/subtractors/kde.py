"""A kernel density estimate over each pixel's recent background values, under a box kernel."""

from typing import Any, ClassVar

import numpy as np

from seaglint.config.subtractors import SubtractorSettings
from seaglint.data import Array
from seaglint.errors import SeaglintError
from seaglint.pipelines.subtractors.balloon import UNIT, Samples, UsualRadius
from seaglint.pipelines.subtractors.base import Subtractor
from seaglint.pipelines.subtractors.regions import LEARNS_ALL_S, LEAST_RADIUS, Regions

SIGMAS = {"regions": 7.0, "balloon": 6.0, "fixed": 3.5}
SAMPLES = {"regions": 8, "balloon": 20, "fixed": 20}
MATCHED_SHARE = {"regions": 0.5, "balloon": 0.25, "fixed": 0.1}


class Kde(Subtractor):
    """A fixed window holds k samples just when the balloon that holds k is no larger, so one radius serves both.

    They differ in the default threshold: the row's noise for the window, the pixel's usual radius for the balloon.
    """

    takes: ClassVar = {
        "sigmas", "threshold", "noise", "memory_s", "foreground_learning", "samples", "matches", "variant"
    }  # fmt: skip
    defaults: ClassVar[dict[str, Any]] = {"memory_s": 6.0, "foreground_learning": 0.1}

    def __init__(self, fps: float, settings: SubtractorSettings) -> None:
        variant = settings.variant
        if variant == "regions" and settings.threshold is not None:
            raise SeaglintError("kde takes a threshold in counts only with variant 'fixed' or 'balloon'")
        if variant != "fixed" and settings.noise is not None:
            raise SeaglintError("kde takes a noise level only with variant 'fixed'")
        matches = max(1, round(MATCHED_SHARE[variant] * (settings.samples or SAMPLES[variant])))
        super().__init__(fps, settings, sigmas=SIGMAS[variant], samples=SAMPLES[variant], matches=matches)

    def _start(self, frame: Array) -> None:
        settings, memory = self.settings, self._frames(self.settings.memory_s)
        if settings.variant == "regions":
            self._regions = Regions(frame, self.fps, memory, settings)
            return
        self._samples = Samples(frame, settings.samples, settings.matches, memory)
        self._usual = UsualRadius(frame.shape, self.fps, LEAST_RADIUS, settings.foreground_learning)
        self._withheld = self._nothing = np.zeros(frame.shape, np.uint8)

    def _step(self, frame: Array, mask: Array) -> None:
        settings = self.settings
        if settings.variant == "regions":
            return self._regions.step(frame, mask)
        values = frame.astype(np.uint16)
        radii = self._samples.radii(values)
        if settings.variant == "fixed" or settings.threshold is not None:
            found = radii > self._thresholds(frame, settings.threshold_scale)[:, None]
        else:
            found = self._usual.scores(radii, self._withheld) > int(UNIT * settings.sigmas * settings.threshold_scale)
        np.negative(found.view(np.uint8), out=mask)
        self._withheld = found.view(np.uint8) if self._seen > LEARNS_ALL_S * self.fps else self._nothing
        share, taken = settings.foreground_learning, self._samples.taken
        foreground_too = int(share * (taken + 1)) > int(share * taken)
        self._samples.learn(values, self._nothing if foreground_too else self._withheld)
