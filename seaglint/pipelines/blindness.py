"""Notices a frozen or blank picture."""

import numpy as np

from seaglint.data import Array, Frame

PATIENCE_US = 1_000_000  # a shutter's usual click is shorter
SAMPLES = 4096
LIVE_SHARE = 0.03  # a burnt-in clock, which runs on over a frozen picture, covers less than this
QUIET_SHARE = 0.1  # share of the usual change, below which a change is no more than a codec's touching up


class Blindness:
    """Judges each frame by a sparse grid of its pixels."""

    def __init__(self) -> None:
        self.stale = False  # the latest frame shows nothing new, so nothing should be learned from it
        self._last: Array | None = None
        self._fault = ""
        self._last_us = self._stale_us = self._since_fresh_us = 0
        self._after_gap = True
        self._usual_change = 0.0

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
        return self._fault if self._stale_us >= PATIENCE_US else None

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


def _is_blank(grid: Array) -> bool:
    return bool(grid.min() == grid.max())
