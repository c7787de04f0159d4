"""The detector: keeps the time, skips frames that show nothing new, and reports in the sensor's own pixels."""

import math
from collections import Counter
from dataclasses import replace

import cv2
import numpy as np

from seaglint.config.sea import SeaSettings
from seaglint.data import Array, Frame, Sensor
from seaglint.errors import SeaglintError
from seaglint.messages import Detection
from seaglint.pipelines.blindness import Blindness
from seaglint.pipelines.detector import Detector, Observation, TrackPolicy
from seaglint.pipelines.sea.outlines import Patch
from seaglint.pipelines.sea.steadying import Steadier
from seaglint.pipelines.sea.watch import Watch

BREAK_S = 0.6  # frames further apart than this cannot be compared, and one look counts for no longer
SMEARED = 0.7  # share of its score that a detection keeps beside a stuck pixel in compressed video


class Persistence(Detector):
    def __init__(self, sensor: Sensor, settings: SeaSettings) -> None:
        self.policy = TrackPolicy(
            gate_px=8.0,
            confirm_s=settings.confirm_s,
            confirm_score=settings.threshold_scale,
            present_score=settings.threshold_scale,
            tentative_s=3.0,
            lost_s=6.0,
            forget_s=20.0,
        )
        self._sensor, self._settings = sensor, settings
        self._blindness = Blindness()
        self._steadier = Steadier(sensor.width, sensor.height, settings)
        self._watch = self._new_watch()
        self._found: list[Patch] = []
        self._looked_us: int | None = None
        self._last: Observation | None = None
        self._step_s = min(max(1 / (sensor.fps or 25), 1 / settings.look_hz), BREAK_S)
        _load_kernels()

    def feed(self, batch: Frame) -> list[Observation]:
        if batch.pixels.shape != (self._sensor.height, self._sensor.width):
            raise SeaglintError(
                f"a frame has the shape {batch.pixels.shape}, but the pictures are grey and "
                f"{self._sensor.width} wide by {self._sensor.height} high"
            )
        since_s = math.inf if self._last is None else (batch.t_us - self._last.t_us) / 1e6
        if self._last is None or not 0 <= since_s < 1 / self._settings.look_hz - 0.0015:  # clocks in ms round
            blind = self._blindness.check(batch)
            if not self._blindness.stale:
                self._look(batch)
            elif blind or self._looked_us is None or not 0 < batch.t_us - self._looked_us < BREAK_S * 1e6:
                self._found = []
            else:  # a slow camera repeats its frames
                return self._repeat(batch.t_us)
            to_sensor = self._steadier.to_sensor()
            detections = [self._detection(patch, to_sensor) for patch in self._found]
            noise = self._blindness.only_noise(any(one.score >= self.policy.present_score for one in detections))
            horizon = None if self._blindness.stale else self._steadier.horizon()
            steady = self._steadier.to_steady()
            self._last = Observation(batch.t_us, detections, blind or noise, horizon, steady, searched=not blind)
            return [replace(self._last)]
        return self._repeat(batch.t_us)

    def gap(self) -> list[Observation]:
        self._blindness.gap()
        return []

    def mask(self) -> Array:
        """255 on the objects of the latest look that pass the threshold, in the sensor's own pixels."""
        canvas = np.zeros(self._steadier.size[::-1], np.uint8)
        for patch in self._found:
            if patch.pixels is not None and patch.score >= self._settings.threshold_scale:
                canvas[patch.top : patch.bottom, patch.left : patch.right] |= patch.pixels * np.uint8(255)
        size = self._sensor.width, self._sensor.height
        return cv2.warpAffine(canvas, self._steadier.to_sensor(), size, flags=cv2.INTER_NEAREST)

    def _repeat(self, t_us: int) -> list[Observation]:
        self._watch.learn()
        return [replace(self._last, t_us=t_us, repeats=True)] if self._last else []

    def _look(self, frame: Frame) -> None:
        if self._looked_us is not None:
            step_s = (frame.t_us - self._looked_us) / 1e6
            if 0 < step_s <= BREAK_S:
                self._step_s = step_s
            else:
                self._steadier.interrupt()
        self._looked_us = frame.t_us
        if self._blindness.featureless:
            self._steadier.hold_still()
        view = self._steadier.steady(frame.pixels, self._step_s)
        if view.fresh:
            self._watch = self._new_watch()
        self._found = self._watch.look(view, self._step_s) if view.settled else []
        if self._blindness.featureless:
            self._found = self._watch.above_the_noise(self._found)

    def _new_watch(self) -> Watch:
        width, height = self._steadier.size
        return Watch(width, height, self._settings, self.losses)

    def _detection(self, patch: Patch, to_sensor: Array) -> Detection:
        x, y = (to_sensor @ ((patch.left + patch.right - 1) / 2, (patch.top + patch.bottom - 1) / 2, 1)).tolist()
        x, y = min(max(x, 0.0), self._sensor.width - 1.0), min(max(y, 0.0), self._sensor.height - 1.0)
        score = patch.score * (SMEARED if self._steadier.camera.smears(x, y) else 1)
        return Detection(x, y, float(patch.right - patch.left), float(patch.height), score)


class PersistenceMask:
    """`persistence` in the manner of OpenCV's subtractors: a frame in, and a mask of 0 and 255 out."""

    def __init__(self, fps: float = 25, threshold_scale: float = 1.0) -> None:
        self._fps = fps
        self._settings = SeaSettings(threshold_scale=threshold_scale, look_hz=1000)
        self._detector: Persistence | None = None
        self._frames = 0

    def apply(self, frame: Array | Frame) -> Array:
        if not isinstance(frame, Frame):
            frame = Frame(round(self._frames * 1e6 / self._fps), np.asarray(frame))
        pixels = frame.pixels
        if pixels.ndim != 2 or pixels.dtype not in (np.uint8, np.uint16) or not pixels.size:
            raise SeaglintError(f"a frame must be grey uint8 or uint16, not {pixels.dtype} of shape {pixels.shape}")
        if self._detector is None:
            height, width = pixels.shape
            self._detector = Persistence(
                Sensor("frames", width, height, 8 * pixels.itemsize, self._fps), self._settings
            )
        self._frames += 1
        self._detector.feed(frame)
        return self._detector.mask()


def _load_kernels() -> None:
    """Run every kernel once, on a small picture of noise."""
    settings, random = SeaSettings(), np.random.default_rng(0)
    steadier = Steadier(64, 64, settings)
    watch = Watch(64, 64, settings, Counter())
    for _ in range(2):
        watch.look(steadier.steady(random.integers(0, 255, (64, 64), np.uint8), 0.5), 0.5)
