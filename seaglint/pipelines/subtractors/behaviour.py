"""Behaviour subtraction, by Jodoin, Konrad and Saligrama."""

from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np

from seaglint.config.subtractors import SubtractorSettings
from seaglint.data import Array, Frame
from seaglint.errors import SeaglintError
from seaglint.kernels import kernel
from seaglint.pipelines.subtractors.noise import SEGMENTS, middle_segment
from seaglint.pipelines.subtractors.running import Mean

MARGINS = {"maximum": 0.25, "average": 0.3}
POOLINGS_PER_S = 4
SMOOTHED_ROWS = 9
LONGEST_WINDOW = 30_000  # frames; activity is 16 bits


class Behaviour(Mean):
    """Activity is the number of frames in the window on which `Mean` fired. Foreground is where it exceeds the trained
    image by more than the margin."""

    takes: ClassVar = Mean.takes | {"window_s", "margin", "pooling", "descriptor", "continuous", "training_s"}
    defaults: ClassVar[dict[str, Any]] = {
        "sigmas": 4.0,
        "memory_s": 30.0,
        "foreground_learning": 0.1,
        "training_s": 20.0,
    }

    def __init__(self, fps: float, settings: SubtractorSettings) -> None:
        super().__init__(fps, settings)
        self._window = self._frames(settings.window_s)
        if self._window > LONGEST_WINDOW:
            raise SeaglintError(f"window_s spans {self._window} frames at {fps:g} fps; the limit is {LONGEST_WINDOW}")
        if self.settings.training_s < settings.window_s:
            raise SeaglintError(f"training_s must be at least window_s, which is {settings.window_s:g}")
        margin = MARGINS[settings.descriptor] if settings.margin is None else settings.margin
        self._margin = margin * settings.threshold_scale * self._window
        self._period: float = self._frames(self.settings.training_s)
        self._continuous = settings.pooling == "smooth" if settings.continuous is None else settings.continuous
        self._limits: Array | None = None  # trained image plus margin; a single column if pooled
        self._trained = False

    @property
    def ready(self) -> bool:
        return self._limits is not None

    def train(self, frames: Iterable[Array | Frame]) -> None:
        """Train on the whole of a clip without targets. Its view need not line up with what follows, if pooled."""
        period, self._period, self._trained = self._period, np.inf, False
        self.restart()
        try:
            super().train(frames)
            if self._seen < self._window:
                raise SeaglintError(
                    f"the training clip has {self._seen} frames, fewer than the {self._window} of window_s"
                )
            self._finish_training()
            self._continuous = bool(self.settings.continuous)
        finally:
            self._period = period
            self.restart()

    def _start(self, frame: Array) -> None:
        super()._start(frame)
        self._labels = np.zeros(((self._window + 7) // 8, *frame.shape), np.uint8)  # a byte holds eight frames
        self._activity = np.zeros(frame.shape, np.uint16)
        self._gathered: Array = np.zeros(frame.shape, np.uint16 if self.settings.descriptor == "maximum" else np.uint64)
        self._gathered_frames = self._windows = 0
        self._no_limits = np.full((len(frame), 1), self._window, np.uint16)

    def _step(self, frame: Array, mask: Array) -> None:
        self._label(frame, 1.0, mask)
        byte, bit = divmod(self._seen % self._window, 8)
        limits = self._no_limits if self._limits is None else self._limits
        slide(mask, self._labels[byte], np.uint8(1 << bit), self._activity, limits)
        if self._continuous or not self._trained:
            self._gather()

    def _gather(self) -> None:
        self._gathered_frames += 1
        if self.settings.descriptor == "maximum":
            np.maximum(self._gathered, self._activity, out=self._gathered)
        elif self._seen >= self._window:
            self._gathered += self._activity
            self._windows += 1
        if self._gathered_frames >= self._period:
            self._finish_training()
        elif not self._trained and self.settings.pooling == "smooth":  # targets do not move it, so use it at once
            usable = self.settings.descriptor == "maximum" or self._windows
            if usable and (self._seen - 1) % self._frames(1 / POOLINGS_PER_S) == 0:
                self._set_limits()

    def _finish_training(self) -> None:
        self._set_limits()
        self._gathered[:] = self._gathered_frames = self._windows = 0
        self._trained = True

    def _set_limits(self) -> None:
        image, highest = self._gathered, self.settings.descriptor == "maximum"
        if self.settings.pooling == "column":
            image = image[:, image.shape[1] // 2, None]
        elif self.settings.pooling == "smooth":
            image = pool_rows(image, highest)[:, None]
        trained = image if highest else image / self._windows
        self._limits = np.minimum(trained + self._margin, self._window).astype(np.uint16)


def pool_rows(image: Array, highest: bool) -> Array:
    """One value a row, smooth from row to row: the median over the row's segments of their maximum or their mean."""
    segments = min(SEGMENTS, image.shape[1])
    edges = np.arange(segments + 1) * image.shape[1] // segments
    if highest:
        pooled = np.maximum.reduceat(image, edges[:-1], axis=1)
    else:
        pooled = np.add.reduceat(image, edges[:-1], axis=1) / np.diff(edges)
    padded = np.pad(middle_segment(pooled), SMOOTHED_ROWS // 2, mode="edge")
    return np.convolve(padded, np.ones(SMOOTHED_ROWS), "valid") / SMOOTHED_ROWS


@kernel()
def slide(mask: Array, labels: Array, bit: np.uint8, activity: Array, limits: Array) -> None:
    """Swap the oldest labels, at `bit`, for those in the mask. The mask then becomes activity > limits."""
    byte = np.uint8
    for y in range(len(mask)):
        out, bits, sums, row_limits = mask[y], labels[y], activity[y], limits[y]
        for x in range(len(out)):
            new, old = byte(out[x] & bit), byte(bits[x] & bit)
            bits[x] ^= new ^ old
            sums[x] += np.int16(new != 0) - np.int16(old != 0)
        if len(row_limits) == 1:
            limit = row_limits[0]
            for x in range(len(out)):
                out[x] = byte(255 if sums[x] > limit else 0)
        else:
            for x in range(len(out)):
                out[x] = byte(255 if sums[x] > row_limits[x] else 0)
