"""Removes what the camera itself puts in the picture: bad pixels and burnt-in text."""

import cv2
import numpy as np

from seaglint.data import Array
from seaglint.kernels import kernel

CHECK_S = 0.4
SURE = 3  # checks that a pixel must hold its value, before it counts as the camera's own
LONGEST_MEMORY = 12  # checks
STUCK_PX = 3  # the widest cluster of stuck pixels
WAVER, SHARP = 0.08, 0.3  # shares of a pixel's contrast: what a codec may change, and what a sharp edge may spill
SMEAR_PX = 4  # how far a codec rings around a stuck pixel
TEXT_STROKES = 28  # pixels on separate upright strokes, in a patch of 64 × 16, that make text
TEXT_CONTRAST = 0.2  # share of the picture's range


class Camera:
    def __init__(self, width: int, height: int) -> None:
        self.covered = np.zeros(((height + 1) // 2, (width + 1) // 2), np.uint8)  # at half size: 1 under text
        self._held = np.zeros((2, height, width), np.int8)  # checks passed as stuck, and as a stroke of text
        self._runs = np.empty((0, 3), np.int64)
        self._checked: Array | None = None
        self._checks = 0
        self._lossy = False
        self._since_check_s = 0.0

    def clean(self, pixels: Array, step_s: float) -> Array:
        """The picture as float32, with bad pixels and text painted over from beside them."""
        raw = pixels.astype(np.float32)
        self._since_check_s += step_s
        if self._checked is None:
            self._checked = raw.copy()
        elif self._since_check_s >= CHECK_S or not self._checks:
            self._lossy = pixels.itemsize == 1
            self._check(raw, self._checked, self._lossy)
            self._checked[:], self._since_check_s = raw, 0.0
        paint_over(raw, self._runs)
        image = despeckle(raw)
        if min(image.shape) > 4 * STUCK_PX:  # at the very edge, bad pixels cannot be told
            image[:, :STUCK_PX], image[:, -STUCK_PX:] = image[:, [STUCK_PX]], image[:, [-STUCK_PX - 1]]
            image[0], image[-1] = image[1], image[-2]
        return image

    def smears(self, x: float, y: float) -> bool:
        """Whether a codec may have spread a stuck pixel to this place."""
        left, top = max(round(x) - SMEAR_PX, 0), max(round(y) - SMEAR_PX, 0)
        near = self._held[0, top : round(y) + SMEAR_PX + 1, left : round(x) + SMEAR_PX + 1]
        return self._lossy and bool((near >= SURE).any())

    def _check(self, raw: Array, before: Array, lossy: bool) -> None:
        height, width = raw.shape
        sample = np.sort(raw[::7, ::7], axis=None)
        span = float(sample[-1 - len(sample) // 100] - sample[len(sample) // 100])
        sure = self._checks = min(self._checks + 1, SURE)
        stuck = count_stuck(raw, before, self._held[0], max(0.05 * span, 2.0), sure, lossy)
        stroke_px = max(3, height // 128)
        strokes = count_strokes(raw, before, self._held[1], max(TEXT_CONTRAST * span, 8.0), stroke_px, sure)
        text = _text(self._held[1] >= sure, stroke_px) if strokes >= TEXT_STROKES else None
        self.covered[:] = 0 if text is None else text[::2, ::2]
        self._runs = self._runs[:0]
        if stuck or text is not None:
            bad = np.zeros((height, width + 2), bool)
            spots = (self._held[0] >= sure).view(np.uint8)
            spots = cv2.dilate(spots, np.ones((3, 3), np.uint8)) if lossy else spots  # a codec smears them
            bad[:, 1:-1] = spots if text is None else spots | text
            rows, edges = np.divmod(np.flatnonzero(bad[:, 1:] != bad[:, :-1]), width + 1)
            self._runs = np.column_stack([rows[::2], edges[::2], edges[1::2]])


def _text(strokes: Array, stroke_px: int) -> Array | None:
    """1 where still strokes crowd together, with a margin for the digits that never hold still."""
    starts = (strokes > np.roll(strokes, 1, axis=1)).view(np.uint8)
    patch = (64 * stroke_px // 3, 16 * stroke_px // 3)
    text = starts & (cv2.boxFilter(starts, cv2.CV_16U, patch, normalize=False) >= TEXT_STROKES)
    return cv2.dilate(text, np.ones((4 * stroke_px + 1, 24 * stroke_px + 1), np.uint8)) if text.any() else None


@kernel(fastmath=True)
def despeckle(image: Array) -> Array:
    """Hold each pixel within the range of its eight neighbours. No object is one pixel sharp."""
    out = image.copy()
    for y in range(1, len(image) - 1):
        above, row, below, result = image[y - 1], image[y], image[y + 1], out[y]
        for x in range(len(row) - 2):
            high = max(max(max(above[x], above[x + 1]), max(above[x + 2], row[x])), row[x + 2])
            high = max(max(high, below[x]), max(below[x + 1], below[x + 2]))
            low = min(min(min(above[x], above[x + 1]), min(above[x + 2], row[x])), row[x + 2])
            low = min(min(low, below[x]), min(below[x + 1], below[x + 2]))
            result[x + 1] = min(max(row[x + 1], low), high)
    return out


@kernel()
def paint_over(image: Array, runs: Array) -> None:
    """Replace each run (row, first column, end column) by a straight line between its two neighbours."""
    width = image.shape[1]
    for n in range(len(runs)):
        row, start, end = image[runs[n, 0]], runs[n, 1], runs[n, 2]
        left = row[start - 1] if start else row[min(end, width - 1)]
        right = row[end] if end < width else left
        for x in range(start, end):
            row[x] = left + (right - left) * (x - start + 1) / (end - start + 1)


@kernel()
def count_stuck(now: Array, before: Array, held: Array, contrast: float, sure: int, lossy: bool) -> int:
    """Count up the pixels of narrow runs that stand out and hold their value, and others to zero.

    In 8 bits a codec may let the value waver, so a sharp run may do so if it is one pixel, or nearly black or white.
    A run that grows and shrinks vertically is a bobbing object, and is counted far down.
    Returns how many pixels have reached `sure`.
    """
    height, width = now.shape
    total = 0
    ridges = np.zeros(width, np.float32)
    for y in range(height):
        row, old, counts = now[y], before[y], held[y]
        left, centre, right, inner = row, row[STUCK_PX:], row[2 * STUCK_PX :], ridges[STUCK_PX:]
        for x in range(len(right)):
            inner[x] = max(centre[x] - max(left[x], right[x]), min(left[x], right[x]) - centre[x])
        for x in range(STUCK_PX, width - STUCK_PX):
            ridge, value, count = ridges[x], row[x], counts[x]
            change = abs(value - old[x])
            if ridge < contrast or change > 3 * WAVER * ridge:
                if count:
                    counts[x] = count + 1 if count < 0 else max(count - 2, 0)
                    total += counts[x] >= sure
                continue
            start, end = x - 1, x + 1
            while abs(row[start] - value) < SHARP * ridge:
                start -= 1
            while abs(row[end] - value) < SHARP * ridge:
                end += 1
            sharp = min(abs(row[start] - value), abs(row[end] - value)) > (1 - SHARP) * ridge
            lone = end - start == 2 and 0 < y < height - 1
            lone = lone and min(abs(now[y - 1, x] - value), abs(now[y + 1, x] - value)) > (1 - SHARP) * ridge
            wavers = lossy and sharp and (lone or not 40 < value < 200)
            if end - start <= STUCK_PX + 1 and (change == 0 or wavers):
                count = min(count + 1, LONGEST_MEMORY)
            else:
                count += (count < 0) - (count > 0)
            for other in range(max(y - 4, 0), min(y + 5, height)):
                near, far = abs(now[other, x] - value), abs(before[other, x] - value)
                if min(near, far) < WAVER * ridge and max(near, far) > 2 * SHARP * ridge and count < LONGEST_MEMORY:
                    count = -LONGEST_MEMORY
            counts[x] = count
            total += count >= sure
    return total


@kernel(fastmath=True)
def count_strokes(now: Array, before: Array, held: Array, contrast: float, reach: int, sure: int) -> int:
    """Count up the pixels on thin, strong, upright lines that hold still, and all others down."""
    total = 0
    floor = np.float32(contrast)
    for y in range(len(now)):
        left, row, right, old, counts = now[y], now[y, reach:], now[y, 2 * reach :], before[y, reach:], held[y, reach:]
        found = np.int32(0)
        for x in range(len(right)):
            ridge = max(row[x] - max(left[x], right[x]), min(left[x], right[x]) - row[x])
            steady = (ridge > floor) & (abs(row[x] - old[x]) < np.float32(WAVER) * ridge)
            count = np.int8(min(max(counts[x] + 2 * np.int8(steady) - 1, 0), LONGEST_MEMORY))
            counts[x] = count
            found = np.int32(found + np.int32(count >= sure))
        total += int(found)
    return total
