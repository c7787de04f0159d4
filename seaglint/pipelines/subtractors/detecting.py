"""Makes a detector of a subtractor: its masks are grouped into objects."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from seaglint.config.sensor import PipelineSettings
from seaglint.data import Frame, Sensor
from seaglint.errors import SeaglintError
from seaglint.pipelines.blindness import Blindness
from seaglint.pipelines.detector import Detector, Observation, TrackPolicy
from seaglint.pipelines.objects import group
from seaglint.pipelines.subtractors.base import Subtractor

FLOODED_SHARE = 0.5
FLOODED_S = 1.0


class SubtractorDetector(Detector):
    """A gap costs nothing that was learned. If most of the picture then stays changed, the model starts anew."""

    policy = TrackPolicy(gate_px=6.0, confirm_s=2.0, tentative_s=0.3, lost_s=3.0, forget_s=10.0)

    def __init__(self, build: Callable[[], Subtractor], sensor: Sensor, settings: PipelineSettings) -> None:
        self._model, self._settings, self._blindness = build(), settings, Blindness()
        self._form = (sensor.height, sensor.width), np.dtype(np.uint16 if sensor.bits == 16 else np.uint8)
        self._flooded = 0
        rehearsal = build()  # loads every kernel
        clip = np.zeros((4, 32, 32), self._form[1])
        clip[-1, :12, :12] = 255
        for frame in clip:
            group(rehearsal.apply(frame), 1)

    def train(self, frames: Iterable[Frame]) -> None:
        """Learn from a clip without targets, from the same camera."""
        self._model.train(self._like_the_source(frames))

    def feed(self, batch: Frame) -> list[Observation]:
        blind = self._blindness.check(batch)
        if self._blindness.stale:
            return [Observation(batch.t_us, [], blind)]
        mask = self._model.apply(batch)
        if not self._model.ready:
            return [Observation(batch.t_us, [], "still training")]
        self._flooded = self._flooded + 1 if np.count_nonzero(mask) > FLOODED_SHARE * mask.size else 0
        if self._flooded:
            if self._flooded >= FLOODED_S * self._model.fps:
                self._model.restart()
                self.losses["backgrounds_relearned"] += 1
            return [Observation(batch.t_us, [], "most of the picture has changed")]
        # Ignored zones are applied later, so what lies in them must not crowd out the rest here.
        limit = self._settings.max_detections * (10 if self._settings.zones else 1)
        detections, dropped = group(mask, limit, min_area=self._settings.subtractor.min_area)
        if dropped:
            self.losses["detections_capped"] += dropped
        noise = self._blindness.only_noise(bool(detections))
        return [Observation(batch.t_us, detections, blind or noise, searched=not blind)]

    def gap(self) -> list[Observation]:
        self._blindness.gap()
        return []

    def _like_the_source(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        (height, width), dtype = self._form
        for frame in frames:
            pixels = frame.pixels
            if (pixels.shape, pixels.dtype) != self._form:
                raise SeaglintError(
                    f"the training clip is {pixels.shape[1]} × {pixels.shape[0]} at {8 * pixels.itemsize} bits, "
                    f"but the source is {width} × {height} at {8 * dtype.itemsize} bits"
                )
            yield frame
