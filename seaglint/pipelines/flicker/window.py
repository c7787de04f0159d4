"""One window of events, and the time series and spectra of its pixels."""

from functools import cached_property

import cv2
import numpy as np

from seaglint.data import Array
from seaglint.kernels import kernel
from seaglint.pipelines.flicker.store import Store

ACTIVE_EVENTS = 8  # four cycles of one ON and one OFF event: the least that a light can give
ONE_SIDED = 8  # a pixel with this many times more events of one polarity is leaking
_POINT = 42  # binary places of the fixed-point rate that turns a stamp into its bin
u64 = np.uint64  # an unsigned index spares numba the test for a negative one


@kernel()
def _count_on(starts: Array, stamps: Array, out: Array) -> None:
    for pixel in range(len(out)):
        total = 0
        for i in range(u64(starts[pixel]), u64(starts[pixel + 1])):
            total += stamps[i] & 1
        out[pixel] = total


@kernel()
def _bin(starts: Array, stamps: Array, groups: Array, weights: Array, lag: int, rate: int, out: Array) -> None:
    """Row `r` of `out` sums the pixels `groups[r]`. Each event adds `weights[pixel, polarity]` to its bin."""
    bins = u64(out.shape[1])
    for row in range(len(groups)):
        series = out[row]
        for k in range(len(series)):
            series[k] = 0
        for member in range(groups.shape[1]):
            if groups[row, member] < 0:
                continue
            pixel = u64(groups[row, member])
            for i in range(u64(starts[pixel]), u64(starts[pixel + u64(1)])):
                on = u64(stamps[i] & 1)
                column = (u64(stamps[i] | 1) * u64(rate) >> u64(_POINT)) + (u64(lag) & ~on)
                series[column if column < bins else u64(0)] += weights[pixel, on]


@kernel()
def _correlate(starts: Array, stamps: Array, pixels: Array, weights: Array, rate: int, wave: Array, out: Array) -> None:
    """Add each pixel's lagged series times `wave` to `out`, as real and imaginary sums over each part of it."""
    last, share = u64(len(wave) - 1), (u64(out.shape[1]) << u64(32)) // u64(len(wave))
    for row in range(len(pixels)):
        if pixels[row] < 0:
            continue
        pixel = u64(pixels[row])
        for i in range(u64(starts[pixel]), u64(starts[pixel + u64(1)])):
            on = u64(stamps[i] & 1)
            column = min((u64(stamps[i] | 1) * u64(rate) >> u64(_POINT)) + (u64(1) - on), last)
            part, weight = u64(2) * (column * share >> u64(33)), weights[pixel, on]
            out[row, part] += weight * wave[column].real
            out[row, part + u64(1)] += weight * wave[column].imag


def transform(series: Array) -> Array:
    """The complex spectra of float32 rows, which are overwritten. Column `k` is `k + 1` cycles a window.

    The Nyquist term of an even length is left out.
    """
    cv2.dft(series, series, flags=cv2.DFT_ROWS)
    return series[:, 1 : 1 + (series.shape[1] - 1) // 2 * 2].view(np.complex64)


class Window:
    """Frequencies are counted in cycles a window. Valid until the store changes."""

    def __init__(self, store: Store, duration_us: int, bin_us: float) -> None:
        self.shape = store.height, store.width
        self.seconds = duration_us / 1e6
        self.bins = round(duration_us / bin_us)
        self.starts, self.stamps = store.sorted()
        self.events = np.diff(self.starts).view(np.int32).reshape(self.shape)
        self.on = np.empty_like(self.events)
        _count_on(self.starts, self.stamps, self.on.reshape(-1))

    def pixels(self, rows: slice, columns: slice) -> Array:
        """The numbers of the pixels in a box."""
        height, width = self.shape
        return np.add.outer(np.arange(*rows.indices(height)) * width, np.arange(*columns.indices(width)))

    def numbers(self, places: Array) -> Array:
        """The numbers of the pixels at some (row, column) places, with −1 beyond the sensor's edge."""
        (height, width), rows, columns = self.shape, places[..., 0], places[..., 1]
        return np.where((rows >= 0) & (rows < height) & (columns >= 0) & (columns < width), rows * width + columns, -1)

    @cached_property
    def hot(self) -> Array:
        """Pixels that fire with one polarity only, and alone. Light that rises must also fall."""
        rarer = np.minimum(self.on, self.events - self.on)
        one_sided = (self.events >= ACTIVE_EVENTS) & (rarer * ONE_SIDED < self.events - rarer)
        if self.on.sum() in (0, self.starts[-1]):  # one polarity was not recorded, so this tells nothing
            return np.zeros(self.shape, bool)
        return one_sided & (cv2.boxFilter(one_sided.view(np.uint8), -1, (3, 3), normalize=False) < 4)

    @cached_property
    def signs(self) -> Array:
        """What an OFF and an ON event of each pixel add to the change in its log brightness.

        A pixel's two thresholds differ, and its event counts show by how much. Hot pixels add nothing.
        """
        on, off = self.on.astype(np.float32), (self.events - self.on).astype(np.float32)
        balance = np.sqrt(np.clip((on + ACTIVE_EVENTS) / (off + ACTIVE_EVENTS), 0.25, 4))
        signs = np.stack([-balance, 1 / balance], axis=-1).reshape(-1, 2)
        signs[np.flatnonzero(self.hot)] = 0
        return signs

    @cached_property
    def polarities(self) -> Array:
        """`signs` twice: with only the OFF weights, and with only the ON weights."""
        both = np.zeros((2, *self.signs.shape), np.float32)
        both[0, :, 0], both[1, :, 1] = self.signs.T
        return both

    def _rate(self, bins: int) -> int:
        return round(2**_POINT * bins / (2e6 * self.seconds))

    def series(self, groups: Array, weights: Array, out: Array, lag: int = 0) -> Array:
        """Bin each row of pixel numbers (−1 for none) into a row of `out`, with OFF events `lag` (0 or 1) bins late."""
        _bin(self.starts, self.stamps, groups, weights, lag, self._rate(out.shape[1]), out)
        return out

    def amplitudes(self, pixels: Array, cycles: float, parts: int = 1) -> Array:
        """The complex amplitude of each pixel's signed series at one frequency, in each equal part of the window."""
        wave = np.exp(-2j * np.pi * cycles / self.bins * np.arange(self.bins + 1)).astype(np.complex64)
        out = np.zeros((pixels.size, 2 * parts), np.float32)
        _correlate(self.starts, self.stamps, pixels.ravel(), self.signs, self._rate(self.bins), wave, out)
        return out.view(np.complex64).reshape(*pixels.shape, parts)
