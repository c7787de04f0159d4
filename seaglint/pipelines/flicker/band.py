"""The frequencies that are sought, in cycles a window."""

import numpy as np

from seaglint.config.flicker import LEAST_CYCLES, FlickerSettings
from seaglint.data import Array
from seaglint.pipelines.flicker.window import Window

KNOWN_TOLERANCE = 0.03
_MARGIN = 16  # frequencies analysed below the band, which show a pixel's noise where the band is narrow
_BLOCK = 64  # the kernels are fastest on a multiple of this many frequencies


class Band:
    def __init__(self, settings: FlickerSettings, window: Window) -> None:
        low, high = (hz * window.seconds for hz in settings.band)
        self.low, self.high = max(low, LEAST_CYCLES) - 0.25, high + 0.25
        self._known = np.array(settings.known_hz) * window.seconds
        self.first = max(int(self.low) - _MARGIN, 1)
        blocks = -(-(int(self.high) + 4 - self.first) // _BLOCK)
        self.count = min(blocks * _BLOCK, (window.bins - 1) // 2 + 1 - self.first)
        """`count` whole frequencies from `first` up are analysed."""
        cycles = self.first + np.arange(2 * self.count) / 2
        self.searched = (cycles >= self.low - 0.25) & (cycles <= self.high + 0.25)
        """Of those and the halves between them, the ones at which a wanted light can show."""
        self.searched[-1:] = False  # it lies beyond the last whole frequency
        if settings.known_hz:
            self.searched &= np.any([is_harmonic(cycles, known) for known in self._known], axis=0)

    def wants(self, cycles: float) -> bool:
        """Whether a light with this fundamental is reported."""
        near = np.abs(cycles - self._known) <= np.maximum(KNOWN_TOLERANCE * self._known, 0.5)
        return self.low <= cycles <= self.high and (near.size == 0 or bool(near.any()))


def is_harmonic(cycles: Array | float, fundamental: Array | float) -> Array:
    """Whether a frequency is a whole multiple of another, as nearly as either is known."""
    nearest = np.maximum(np.rint(cycles / fundamental), 1) * fundamental
    return np.abs(cycles - nearest) <= np.maximum(KNOWN_TOLERANCE * nearest, 1.5)
