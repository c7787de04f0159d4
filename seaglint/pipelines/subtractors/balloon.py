"""Each pixel's recent values, and the radius that a balloon around a new value needs to hold enough of them."""

import cv2
import numpy as np

from seaglint.data import Array
from seaglint.kernels import kernel
from seaglint.pipelines.subtractors.base import aligned_zeros

EMPTY = np.iinfo(np.uint16).max
UNIT = 8  # the score of a radius that is as large as usual
USUAL_S = 3.0
USUAL_AT_MOST = 5  # times itself: a larger radius is learned as this
USUAL_POOLED_PX = 7
FLOOR_SHARE = 0.35  # of the whole picture's usual radius


class Samples:
    """First in, first out, over `memory` frames. A copy is kept sorted, where the k nearest lie side by side."""

    def __init__(self, first: Array, count: int, matches: int, memory: int) -> None:
        self._count, self._matches, self._memory = count, matches, memory
        self._sorted = aligned_zeros((len(first), count, first.shape[1]), np.uint16)
        self._sorted[:] = EMPTY
        self._sorted[:, 0] = first
        self._queue = self._sorted.copy()
        self._radii = aligned_zeros(first.shape, np.uint16)
        self.taken, self._age, self._due = 1, 0, 2.0

    @property
    def background(self) -> Array:
        """Each pixel's median."""
        return self._sorted[:, min(self.taken, self._count) // 2]

    def radii(self, frame: Array) -> Array:
        """The distance to the k-th nearest sample. While the queue fills, k is the same share of what it holds."""
        held = min(self.taken, self._count)
        kth_nearest(frame, self._sorted, held, max(1, round(self._matches * held / self._count)), self._radii)
        return self._radii

    def learn(self, frame: Array, withheld: Array) -> None:
        """Offer every frame. Samples are taken often at first, so that they always span most of the past."""
        self._age += 1
        if self._age >= self._due:
            self._due = max(self._due + min(self._age, self._memory) / self._count, self._age)
            enqueue(frame, withheld, self._queue, self._sorted, self.taken)
            self.taken += 1


class UsualRadius:
    """Turns radii into scores: each over the usual one of its own pixel or of its neighbours, whichever is larger."""

    def __init__(
        self, shape: tuple[int, ...], fps: float, least: float, foreground_learning: float, every_s: float = 0.2
    ) -> None:
        self._every = max(1, round(every_s * fps))  # frames between poolings, which are slow
        self._fps, self._least, self._foreground_learning, self._age = fps, least, foreground_learning, 0
        self._usual = aligned_zeros(shape, np.float32)
        self._gain = aligned_zeros(shape, np.float32)  # UNIT over the pooled radius
        self._gain[:] = 1e-6
        self._scores = aligned_zeros(shape, np.uint8)
        self.typical = 0.0

    def scores(self, radii: Array, foreground: Array) -> Array:
        """Take every frame's radii, starting with the first frame's, which are zero."""
        scores, age = self._scores, self._age
        rate = np.float32(min(1, max(2 / max(age, 1), 1 / (USUAL_S * self._fps))))
        score(radii, self._gain, self._usual, foreground, rate, rate * np.float32(self._foreground_learning), scores)
        if age and (age < 10 or age % self._every == 0):
            self.typical = cv2.mean(self._usual)[0]
            cv2.blur(self._usual, (USUAL_POOLED_PX, USUAL_POOLED_PX), dst=self._gain)
            _invert(self._gain, self._usual, np.float32(max(FLOOR_SHARE * self.typical, self._least)))
        self._age += 1
        return scores


@kernel(_nrt=False)
def kth_nearest(frame: Array, ordered: Array, held: int, k: int, radii: Array) -> None:
    """The least, over every k sorted samples in a row, of the distance to the farther end."""
    word = np.uint16
    for y in range(len(frame)):
        row, out = frame[y], radii[y]
        for x in range(len(row)):
            out[x] = EMPTY
        for n in range(held - k + 1):
            low, high = ordered[y, n], ordered[y, n + k - 1]
            for x in range(len(row)):
                value = row[x]
                out[x] = min(out[x], max(word(max(value, low[x]) - low[x]), word(max(value, high[x]) - value)))


@kernel()
def enqueue(frame: Array, withheld: Array, queue: Array, ordered: Array, taken: int) -> None:
    """Replace the oldest sample. A withheld pixel keeps it, or repeats its median while the queue fills."""
    count, width = queue.shape[1:]
    new, old, kept = np.empty((3, width), np.uint16)
    for y in range(len(frame)):
        row, skip, oldest = frame[y], withheld[y], queue[y, taken % count]
        instead = oldest if taken >= count else ordered[y, taken // 2]
        for x in range(width):
            new[x] = row[x] ^ ((row[x] ^ instead[x]) * (skip[x] != 0))
        for x in range(width):
            old[x], oldest[x] = oldest[x], new[x]
        for n in range(count - 1):  # close the old sample's gap, and let the new one sink into place
            here, above = ordered[y, n], ordered[y, n + 1]
            for x in range(width):
                kept[x] = max(here[x], np.uint16(above[x] * (here[x] >= old[x])))
            for x in range(width):  # apart, or the compiler fears that `here` overlaps `above`
                here[x], new[x] = min(kept[x], new[x]), max(kept[x], new[x])
        last = ordered[y, count - 1]
        for x in range(width):
            last[x] = new[x]


@kernel()
def score(
    radii: Array,
    gain: Array,
    usual: Array,
    foreground: Array,
    rate: np.float32,
    foreground_rate: np.float32,
    scores: Array,
) -> None:
    most, least = np.float32(USUAL_AT_MOST * UNIT), np.float32(1e-3)  # the latter keeps denormal numbers out
    for y in range(len(radii)):
        row, gains, means, found, out = radii[y], gain[y], usual[y], foreground[y], scores[y]
        for x in range(len(row)):
            radius = np.float32(row[x])
            out[x] = np.uint8(np.int32(min(radius * gains[x], np.float32(255))))
            learned = max(min(radius, most / gains[x]), least)
            means[x] += (foreground_rate if found[x] else rate) * (learned - means[x])


@kernel()
def _invert(pooled: Array, usual: Array, floor: np.float32) -> None:
    for y in range(len(pooled)):
        row, own = pooled[y], usual[y]
        for x in range(len(row)):
            row[x] = np.float32(UNIT) / (max(row[x], own[x]) + floor)
