"""Notices a picture that is frozen, blank, or nothing but noise."""

import cv2
import numpy as np

from seaglint.data import Array, Frame

PATIENCE_US = 1_000_000  # a shutter's usual click is shorter
SAMPLES = 4096
LIVE_SHARE = 0.03  # a burnt-in clock, which runs on over a frozen picture, covers less than this
QUIET_SHARE = 0.1  # share of the usual change, below which a change is no more than a codec's touching up
DETAIL_EVERY_US = 500_000
STRIP_PX = 8
DETAIL = 4.0  # white noise comes to about 2.5, and a flat calm with a horizon to 8


class Blindness:
    """Judges each frame by a sparse grid of its pixels."""

    def __init__(self) -> None:
        self.stale = False  # the latest frame shows nothing new, so nothing should be learned from it
        self._last: Array | None = None
        self._fault = ""
        self._last_us = self._stale_us = self._since_fresh_us = 0
        self._after_gap = True
        self._usual_change = 0.0
        self._featureless_us, self._since_detail_check_us = 0, DETAIL_EVERY_US

    def check(self, frame: Frame) -> str | None:
        """Why nothing can be seen, once that has lasted a second."""
        step = max(1, int((frame.pixels.size / SAMPLES) ** 0.5)) | 1  # odd, so as not to follow a codec's blocks
        grid = frame.pixels[::step, ::step].astype(np.int32)
        fault = "the picture is blank" if _is_blank(grid) else "the picture is frozen" if self._repeats(grid) else None
        self._last = grid
        self.stale = fault is not None
        step_us = frame.t_us - self._last_us
        self._last_us = frame.t_us
        step_us = step_us if 0 < step_us <= PATIENCE_US or not self._after_gap else 0
        self._after_gap = False
        if fault:
            self._fault = fault
            self._stale_us += min(step_us, PATIENCE_US)
            self._since_fresh_us += step_us
        else:
            if self._since_fresh_us < PATIENCE_US // 3:  # one fresh frame alone may be a codec's key frame
                self._stale_us = 0
            self._since_fresh_us = 0
            self._since_detail_check_us += step_us
            if self._since_detail_check_us >= DETAIL_EVERY_US:
                self._since_detail_check_us = 0
                self._featureless_us = 0 if _has_detail(frame.pixels) else self._featureless_us + DETAIL_EVERY_US
        return self._fault if self._stale_us >= PATIENCE_US else None

    @property
    def featureless(self) -> bool:
        return self._featureless_us > 0

    def only_noise(self, found_something: bool) -> str | None:
        """As under a lens cap. The search goes on, since a lone object in fog looks much the same."""
        if found_something:
            self._featureless_us = 0
        return "the picture shows only noise" if self._featureless_us > PATIENCE_US else None

    def gap(self) -> None:
        self._after_gap = True

    def _repeats(self, grid: Array) -> bool:
        if self._last is None:
            return False
        changed = np.count_nonzero(grid != self._last) / grid.size
        if changed <= min(LIVE_SHARE, QUIET_SHARE * self._usual_change):
            return True
        self._usual_change += 0.1 * (changed - self._usual_change)
        return False


def _has_detail(pixels: Array) -> bool:
    """Whether the picture, down or across, bends more over a few pixels than its noise would make it."""
    height, width = pixels.shape
    if min(height, width) < 4 * STRIP_PX:  # too small to tell
        return True
    whole = pixels[: height - height % STRIP_PX, : width - width % STRIP_PX]
    for across, down in ((STRIP_PX, 1), (1, STRIP_PX)):
        strips = cv2.resize(whole, None, fx=1 / across, fy=1 / down, interpolation=cv2.INTER_AREA)
        lines = strips.T if down == 1 else strips
        lines = lines[:: 1 + len(lines) // 16].astype(np.float32)
        fours = np.sort(lines.reshape(len(lines), -1, 4))  # the middle two leave out a bad pixel
        fine, coarse = (np.sort(np.abs(np.diff(one, 2)), None) for one in (lines, (fours[..., 1] + fours[..., 2]) / 2))
        if coarse[-1 - len(coarse) // 300] > DETAIL * max(fine[len(fine) // 2], 1.5):
            return True
    return False


def _is_blank(grid: Array) -> bool:
    return bool(grid.min() == grid.max())
