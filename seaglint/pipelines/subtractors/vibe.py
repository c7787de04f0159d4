"""ViBe, by Barnich and Van Droogenbroeck. It is patented: see docs/subtractors.md."""

from typing import Any, ClassVar

import numpy as np

from seaglint.data import Array
from seaglint.kernels import kernel
from seaglint.pipelines.subtractors.base import Subtractor, aligned_zeros

NEIGHBOURS = np.array([(-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1)])
LOTTERY = 1 << 14
ONE_UPDATE_IN = 16


class Vibe(Subtractor):
    """Background where enough samples lie within the radius. A background pixel, now and then, replaces a random
    sample of its own, and one of a random neighbour.

    Each pixel has the published odds, but rows are drawn first, and a row shares its draw of the sample and the
    neighbour. An update is then a masked copy of a few rows. With `as_published`, each pixel draws for itself.
    """

    takes: ClassVar = {"sigmas", "threshold", "noise", "memory_s", "samples", "matches", "seed", "as_published"}
    defaults: ClassVar[dict[str, Any]] = {"sigmas": 3.5, "samples": 20, "matches": 2}

    def _start(self, frame: Array) -> None:
        (height, width), settings = frame.shape, self.settings
        self._random = np.random.default_rng(settings.seed)
        padded = np.pad(frame, 1, mode="edge")
        own = max(settings.matches, settings.samples // 2)  # the share that the updates keep up
        shifts = [(0, 0)] * own + self._random.permutation(NEIGHBOURS).tolist() * settings.samples
        shifted = [padded[1 + v : 1 + v + height, 1 + u : 1 + u + width] for v, u in shifts[: settings.samples]]
        self._samples = np.stack(shifted, axis=1, out=aligned_zeros((height, len(shifted), width), frame.dtype))
        if settings.as_published:
            rows, columns = np.meshgrid(np.arange(height), np.arange(width), indexing="ij")
            for sample in range(settings.samples):
                self._samples[:, sample] = frame[self._neighbours(rows, columns)]
        self._scratch = aligned_zeros((3, width), frame.dtype)
        self._odds = settings.samples / self._frames(settings.memory_s) if settings.memory_s else 1 / ONE_UPDATE_IN
        self._row_odds = 0.0 if settings.as_published else self._odds**0.5  # and again for each pixel of a drawn row
        # −1 has all bits set
        self._lottery = -(self._random.random(LOTTERY + width) < self._row_odds).astype(np.int8)

    def _step(self, frame: Array, mask: Array) -> None:
        radii = self._thresholds(frame, self.settings.threshold_scale)
        draws = self._random.bit_generator.random_raw(2 * len(frame)).view(np.uint16).reshape(-1, 2, 4)
        classify_and_learn(
            frame,
            self._samples,
            radii,
            self.settings.matches,
            self._row_odds,
            self._lottery,
            draws,
            self._scratch,
            mask,
        )
        if self.settings.as_published:
            self._learn_pixel_by_pixel(frame, mask)

    def _learn_pixel_by_pixel(self, frame: Array, mask: Array) -> None:
        for spreads in (False, True):
            drawn = (self._random.random(frame.shape, np.float32) < self._odds) & (mask == 0)
            learning = np.divmod(np.flatnonzero(drawn), frame.shape[1])
            rows, columns = self._neighbours(*learning) if spreads else learning
            self._samples[rows, self._random.integers(self.settings.samples, size=len(rows)), columns] = frame[learning]

    def _neighbours(self, rows: Array, columns: Array) -> tuple[Array, Array]:
        """A random one of each pixel's eight, held within the picture."""
        down, right = NEIGHBOURS.T[:, self._random.integers(len(NEIGHBOURS), size=rows.shape)]
        height, _, width = self._samples.shape
        return (rows + down).clip(0, height - 1), (columns + right).clip(0, width - 1)


@kernel(_nrt=False)  # counting references to the rows would take a third of the time
def classify_and_learn(
    frame: Array,
    samples: Array,
    radii: Array,
    matches: int,
    row_odds: float,
    lottery: Array,
    draws: Array,
    scratch: Array,
    mask: Array,
) -> None:
    """`samples` is (row, sample, column). Learning lags by a row: its samples are done with, but still in the cache."""
    values, found = frame.reshape(-1), mask.reshape(-1).view(np.int8)
    for y in range(len(frame) + 1):
        if y < len(frame):
            _classify(frame[y], samples[y], radii[y], matches, scratch, mask[y])
        if y > 0:
            _learn(values, found, samples, y - 1, row_odds, lottery, draws[y - 1])


@kernel(inline="always")
def _classify(row: Array, samples: Array, reach: float, matches: int, scratch: Array, out: Array) -> None:
    """One wrapping unsigned subtraction tests both ends of a range."""
    pixel, width, low, span, count = row.dtype.type, len(row), scratch[0], scratch[1], scratch[2]
    top = pixel(np.iinfo(row.dtype).max)
    radius = pixel(min(reach, top))
    for x in range(width):
        low[x] = max(row[x], radius) - radius
        span[x] = min(row[x], pixel(top - radius)) + radius - low[x]
        count[x] = 0
    for n in range(len(samples) % 4):
        for x in range(width):
            count[x] += pixel(pixel(samples[n, x] - low[x]) <= span[x])
    for n in range(len(samples) % 4, len(samples), 4):
        a, b, c, d = samples[n], samples[n + 1], samples[n + 2], samples[n + 3]
        fewest = top
        for x in range(width):
            lo, sp = low[x], span[x]
            near = (pixel(a[x] - lo) <= sp) + (pixel(b[x] - lo) <= sp) + (pixel(c[x] - lo) <= sp)
            count[x] = found = pixel(count[x] + near + (pixel(d[x] - lo) <= sp))
            fewest = min(fewest, found)
        if fewest >= matches:
            break
    for x in range(width):
        out[x] = np.uint8(255 if count[x] < pixel(matches) else 0)


@kernel(inline="always")
def _learn(values: Array, found: Array, samples: Array, y: int, row_odds: float, lottery: Array, draws: Array) -> None:
    """`draws` picks a place in the lottery, a sample, a side and whether to learn: for the row, then its neighbour."""
    height, count, width = samples.shape
    for turn in range(2):
        place, sample, side = draws[turn, 0] % LOTTERY, (draws[turn, 1] * count) >> 16, draws[turn, 2] % 8
        down, right = turn * NEIGHBOURS[side, 0], turn * NEIGHBOURS[side, 1]
        start = y * width - right
        if draws[turn, 3] < row_odds * 65536 and 0 <= y + down < height and 0 <= start <= len(values) - width:
            row, foreground, drawn, target = values[start:], found[start:], lottery[place:], samples[y + down, sample]
            edge = 0 if right > 0 else width - 1
            kept = target[edge]
            for x in range(width):  # a blend by bits, and of the whole row, makes the best vector code
                target[x] ^= (target[x] ^ row[x]) & (drawn[x] & ~foreground[x])
            if right:  # this pixel's neighbour lies outside the picture
                target[edge] = kept
