"""One background value for each pixel: a fixed image, a running mean, and a running Gaussian."""

from typing import Any, ClassVar

import numpy as np

from seaglint.data import Array
from seaglint.kernels import kernel
from seaglint.pipelines.subtractors.base import Subtractor
from seaglint.pipelines.subtractors.noise import TINY

MEDIAN_OF = 9


class Difference(Subtractor):
    """Foreground where |I − B| > θ. B is the median of a few frames from the first `training_s`, and then stays."""

    takes: ClassVar = {"sigmas", "threshold", "noise", "training_s"}
    defaults: ClassVar[dict[str, Any]] = {"sigmas": 5.0, "training_s": 1.0}

    def _start(self, frame: Array) -> None:
        self._due = set(np.linspace(1, self._frames(self.settings.training_s), MEDIAN_OF).round().astype(int).tolist())
        self._sorted: list[Array] = []
        self._background = frame.copy()

    def _step(self, frame: Array, mask: Array) -> None:
        differ(frame, self._background, self._thresholds(frame, self.settings.threshold_scale), mask)
        if self._seen in self._due:
            highest = frame.copy()
            for index, other in enumerate(self._sorted):
                self._sorted[index], highest = np.minimum(other, highest), np.maximum(other, highest)
            self._sorted.append(highest)
            if len(self._sorted) % 2:
                self._background = self._sorted[len(self._sorted) // 2]


class Mean(Subtractor):
    """Foreground where |I − B| > θ, and B ← (1 − α) B + α I."""

    takes: ClassVar = {"sigmas", "threshold", "noise", "memory_s", "foreground_learning"}
    defaults: ClassVar[dict[str, Any]] = {"sigmas": 5.0, "memory_s": 10.0, "foreground_learning": 0.25}

    def _start(self, frame: Array) -> None:
        self._mean = frame.astype(np.float32)

    def _step(self, frame: Array, mask: Array) -> None:
        self._label(frame, self.settings.threshold_scale, mask)

    def _label(self, frame: Array, scale: float, mask: Array) -> None:
        follow_mean(frame, self._mean, self._thresholds(frame, scale), *self._rates(), mask)

    def _rates(self) -> tuple[np.float32, np.float32]:
        """The learning rates of background and of foreground pixels."""
        rate = self._rate()
        return rate, rate * np.float32(self.settings.foreground_learning)


class Gaussian(Mean):
    """Foreground where δ² > k² σ², with δ = I − μ. Then μ ← μ + α δ and σ² ← σ² + α (δ² − σ²)."""

    takes: ClassVar = {"sigmas", "noise", "memory_s", "foreground_learning"}
    defaults: ClassVar[dict[str, Any]] = {"sigmas": 4.0, "memory_s": 10.0, "foreground_learning": 0.05}

    def _start(self, frame: Array) -> None:
        super()._start(frame)
        self._variance = np.zeros(frame.shape, np.float32)

    def _step(self, frame: Array, mask: Array) -> None:
        sigmas = np.float32(self.settings.sigmas * self.settings.threshold_scale)
        follow_gaussian(frame, self._mean, self._variance, self._noise.follow(frame), sigmas, *self._rates(), mask)


@kernel()
def differ(frame: Array, background: Array, thresholds: Array, mask: Array) -> None:
    pixel = frame.dtype.type
    for y in range(len(frame)):
        row, fixed, out = frame[y], background[y], mask[y]
        threshold = pixel(min(thresholds[y], np.iinfo(frame.dtype).max))
        for x in range(len(row)):
            out[x] = np.uint8(255 if pixel(max(row[x], fixed[x]) - min(row[x], fixed[x])) > threshold else 0)


@kernel()
def _flushed(value: np.float32) -> np.float32:
    return value if value > TINY else np.float32(0)


@kernel()
def follow_mean(
    frame: Array, mean: Array, thresholds: Array, rate: np.float32, foreground_rate: np.float32, mask: Array
) -> None:
    for y in range(len(frame)):
        row, means, out, threshold = frame[y], mean[y], mask[y], thresholds[y]
        for x in range(len(row)):
            delta = np.float32(row[x]) - means[x]
            found = abs(delta) > threshold
            means[x] = _flushed(means[x] + (foreground_rate if found else rate) * delta)
            out[x] = np.uint8(255 if found else 0)


@kernel()
def follow_gaussian(
    frame: Array,
    mean: Array,
    variance: Array,
    noise: Array,
    sigmas: np.float32,
    rate: np.float32,
    foreground_rate: np.float32,
    mask: Array,
) -> None:
    """No pixel's σ falls below its row's noise."""
    for y in range(len(frame)):
        row, means, variances, out, least = frame[y], mean[y], variance[y], mask[y], noise[y] * noise[y]
        for x in range(len(row)):
            delta, spread = np.float32(row[x]) - means[x], max(variances[x], least)
            found = delta * delta > sigmas * sigmas * spread
            step = foreground_rate if found else rate
            means[x] = _flushed(means[x] + step * delta)
            variances[x] = spread + step * (delta * delta - spread)
            out[x] = np.uint8(255 if found else 0)
