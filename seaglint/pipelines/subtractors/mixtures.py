"""A mixture of Gaussians for each pixel."""

from typing import Any, ClassVar

import numpy as np

from seaglint.data import Array
from seaglint.kernels import kernel
from seaglint.pipelines.subtractors.base import Subtractor, aligned_zeros
from seaglint.pipelines.subtractors.noise import TINY

NEW_VARIANCE = 3.75  # of a new mode, in units of the noise's. With a noise of 2 counts, these two are OpenCV's
MOST_VARIANCE = 18.75
TILE = 64


class Gmm(Subtractor):
    """Stauffer and Grimson's mixture."""

    takes: ClassVar = {"sigmas", "noise", "memory_s", "modes", "background_share"}
    defaults: ClassVar[dict[str, Any]] = {"sigmas": 3.5, "memory_s": 20.0, "modes": 3, "background_share": 0.8}

    def _start(self, frame: Array) -> None:
        self._modes = tuple(range(self.settings.modes))
        tiles = -(-frame.shape[1] // TILE)
        self._mixtures = aligned_zeros((len(frame), tiles, len(self._modes) * 3 * TILE), np.float32)

    def _step(self, frame: Array, mask: Array) -> None:
        sigmas = np.float32(self.settings.sigmas * self.settings.threshold_scale)
        share = np.float32(self.settings.background_share)
        noise = self._noise.follow(frame)
        follow_mixture(frame, self._mixtures, self._modes, noise, sigmas, share, self._rate(), mask)
        if self._seen == 1:
            mask[:] = 0


class Egmm(Subtractor):
    """Zivkovic's mixture, which is OpenCV's MOG2, with its bounds on the variance tied to the noise."""

    takes = Gmm.takes
    defaults: ClassVar[dict[str, Any]] = {"sigmas": 4.0, "memory_s": 20.0, "modes": 5, "background_share": 0.9}

    def _start(self, frame: Array) -> None:
        import cv2

        sigmas = self.settings.sigmas * self.settings.threshold_scale
        self._mog2 = cv2.createBackgroundSubtractorMOG2(self._frames(self.settings.memory_s), sigmas**2, False)
        self._mog2.setNMixtures(self.settings.modes)
        self._mog2.setBackgroundRatio(self.settings.background_share)

    def _step(self, frame: Array, mask: Array) -> None:
        variance = float(np.square(self._noise.follow(frame)).mean())
        self._mog2.setVarMin(variance)
        self._mog2.setVarInit(NEW_VARIANCE * variance)
        self._mog2.setVarMax(MOST_VARIANCE * variance)
        found = self._mog2.apply(frame)
        mask[:] = found if self._seen > 1 else 0


@kernel()
def follow_mixture(
    frame: Array,
    mixtures: Array,
    modes: tuple[int, ...],
    noise: Array,
    sigmas: np.float32,
    share: np.float32,
    rate: np.float32,
    mask: Array,
) -> None:
    """`mixtures[row, tile]` holds (mode, weight or mean or variance, column). No σ falls below its row's noise.

    The length of the tuple `modes` is known when compiling, so the loops over modes unroll. With that, tiles of a
    fixed size, and modes that are never sorted, the loop over columns becomes vector code.
    """
    zero, one = np.float32(0), np.float32(1)
    for y in range(len(frame)):
        least = noise[y] * noise[y]
        for n in range(mixtures.shape[1]):
            tile, row, out = mixtures[y, n], frame[y, n * TILE : (n + 1) * TILE], mask[y, n * TILE :]
            for x in range(len(row)):
                value = np.float32(row[x])
                matched, heaviest, spread, offset = np.int32(0), zero, zero, zero
                spare, lightest, total = np.int32(0), np.float32(np.inf), zero
                for k in range(len(modes)):
                    at = 3 * k * TILE + x
                    weight, delta, variance = tile[at], value - tile[at + TILE], max(tile[at + 2 * TILE], least)
                    if (delta * delta <= sigmas * sigmas * variance) & (weight > heaviest):
                        matched, heaviest, spread, offset = np.int32(k), weight, variance, delta
                    if weight < lightest:
                        spare, lightest = np.int32(k), weight
                    total += weight
                decay = (one - rate) / max(total, TINY)  # also brings the weights' sum back to 1
                new_weight = heaviest * decay + rate
                step = rate / new_weight
                new_variance = spread + step * (offset * offset - spread)
                new_mean = value - (one - step) * offset
                if heaviest == 0:
                    matched, new_variance = spare, np.float32(NEW_VARIANCE) * least
                before = zero  # the weight of the modes that rank higher by weight over variance
                for k in range(len(modes)):
                    at = 3 * k * TILE + x
                    weight, mean, variance = tile[at], tile[at + TILE], max(tile[at + 2 * TILE], least)
                    before += weight if weight * spread > heaviest * variance else zero
                    weight = weight * decay if weight > TINY else zero
                    owns = matched == np.int32(k)
                    tile[at] = new_weight if owns else weight
                    tile[at + TILE] = (new_mean if new_mean > TINY else zero) if owns else mean
                    tile[at + 2 * TILE] = new_variance if owns else variance
                out[x] = np.uint8(255 if (heaviest == 0) | (before > share * total) else 0)
