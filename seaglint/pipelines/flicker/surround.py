"""Score maps that cancel glare by its phase.

Glare is coherent over many pixels and a light is not. So each cell's complex spectrum X is regressed on the mean
spectrum A of a ring around it, and the leftover power is compared with the ring's own at the same frequency:

    ratio(f) = |X(f) − g A(f)|² / ring mean of the same,    score = max ratio / max(typical ratio, 1)

A cell is a pixel, or a square of 4 or 16 pixels a side for wide lights. Only cells with enough events to hold a
light are transformed; the rest count as white noise.
"""

from bisect import bisect
from dataclasses import dataclass

import cv2
import numpy as np

from seaglint.data import Array
from seaglint.pipelines.flicker import cancel
from seaglint.pipelines.flicker.band import Band
from seaglint.pipelines.flicker.window import ACTIVE_EVENTS, Window, transform
from seaglint.pipelines.threads import Threads

SCALES = (16, 4, 1)
_HALO = cancel.NOISE_RING + 1
_STRIP_VALUES, _STRIP_ROWS = 160_000, 220  # cells × frequencies in one row of a strip, and its most rows
_CHUNK_VALUES = 128_000  # cells × bins in one transform, which then stays in the cache


@dataclass
class Level:
    """The maps of one scale. A quiet cell has no peak and no power."""

    scale: int
    events: Array
    peak: Array  # the highest ratio
    cycles: Array  # its frequency
    power: Array  # its leftover power
    typical: Array  # the typical ratio: above 1 for a cell that is noisy throughout
    nearby: Array  # the same, near the peak
    line_cycles: Array  # the strongest clear line before the glare is cancelled
    line_power: Array
    spread_cycles: Array  # the middle of the neighbouring frequencies whose ratios have the highest sum
    spread: Array

    @property
    def scores(self) -> Array:
        return self.peak / np.maximum(self.typical, 1)

    @property
    def strict_scores(self) -> Array:
        """Lower for a cell that is noisy only near its peak. Few values show that, so they count for less."""
        return self.peak / np.maximum(np.maximum(self.typical, 0.6 * self.nearby), 1)


def levels(window: Window, band: Band, threads: Threads) -> list[Level]:
    """The maps of every scale, from the coarsest to single pixels."""
    events = np.where(window.hot, 0, window.events).astype(np.float32)
    window.signs  # noqa: B018  computed once, before the threads need it
    pooled = {scale: _pool(events, scale) for scale in SCALES}
    result = [
        Level(scale, cells, *np.zeros((cancel.MAPS, *cells.shape), np.float32)) for scale, cells in pooled.items()
    ]
    widest = int(np.clip(_STRIP_VALUES // band.count - 2 * _HALO, 16, 116))
    strips = iter([
        (level, rows, columns)
        for level in result
        for rows in _parts(level.events.shape[0], _STRIP_ROWS)
        for columns in _parts(level.events.shape[1], widest)
    ])  # fmt: skip

    def work(*_: int) -> None:
        scorer = _Scorer(window, band, widest + 2 * _HALO)
        for strip in strips:  # shared, so that a thread in the glare takes fewer
            scorer.score(*strip)

    threads.split(work, threads.count)
    return result


def _pool(image: Array, scale: int) -> Array:
    if scale == 1:
        return image
    padded = np.pad(image, [(0, -side % scale) for side in image.shape])
    return cv2.resize(padded, None, fx=1 / scale, fy=1 / scale, interpolation=cv2.INTER_AREA) * scale**2


def _parts(size: int, most: int) -> list[slice]:
    count = -(-size // most)
    return [slice(size * part // count, size * (part + 1) // count) for part in range(count)]


class _Scorer:
    """One thread's working space."""

    def __init__(self, window: Window, band: Band, width: int) -> None:
        self._window, self._band = window, band
        count = band.count

        def zeros(*shapes: int | tuple[int, int]) -> tuple[Array, ...]:
            return tuple(np.zeros(shape, np.float32) for shape in shapes)

        self._rows = zeros(
            (1 + cancel.SPECTRA_ROWS * width, 2 * count),
            (1 + cancel.RESIDUAL_ROWS * width, 2 * count + 16),  # one more value is read, and 16 keep rows aligned
            (1 + cancel.POWER_ROWS * width, count),
        )
        self._columns = zeros(*[(width + 2 * cancel.PAD, size * count) for size in (2, 2, 1, 1)])
        self._work = zeros(2 * count, count, 2 * count + cancel.SPREAD_TERMS, count + 1, 2 * count)
        self._bits = self._rows[2].view(np.int32), self._work[4].view(np.int32), self._work[2].view(np.int32)
        self._series = np.empty((max(_CHUNK_VALUES // window.bins, width), window.bins), np.float32)
        self._searched = band.searched.reshape(-1, 2).T.astype(np.float32, order="C").ravel()

    def score(self, level: Level, rows: slice, columns: slice) -> None:
        if level.events[rows, columns].max() < ACTIVE_EVENTS:
            return
        window, band = self._window, self._band
        top, left = max(rows.start - _HALO, 0), max(columns.start - _HALO, 0)
        events = level.events[top : rows.stop + _HALO, left : columns.stop + _HALO]
        active, ones = events >= ACTIVE_EVENTS, np.ones_like(events)
        rings = (ones, cancel.GLARE_RING), (ones, cancel.NOISE_RING), (events * ~active, cancel.NOISE_RING)
        sizes = np.array([ring_sum(image, radius) for image, radius in rings])
        sizes[:2] = sizes[:2].clip(1)
        ys, xs = np.divmod(np.flatnonzero(active), active.shape[1])
        within = np.indices((level.scale, level.scale)).reshape(2, -1).T
        groups = window.numbers(np.column_stack([ys + top, xs + left])[:, None] * level.scale + within)
        before = np.searchsorted(ys, np.arange(len(active) + cancel.DELAY + 1)).tolist()  # cells above each row
        maps = np.zeros((*active.shape, cancel.MAPS), np.float32)
        for column_sums in self._columns:
            column_sums[:] = 0
        first, space = 0, (self._rows, self._columns, self._work, self._bits)
        while first < len(before) - 1:
            end = bisect(before, before[first] + len(self._series)) - 1
            part = groups[before[first] : before[end]]
            # OFF events count one bin late, or a flash shorter than a bin would cancel itself.
            transform(window.series(part, window.signs, self._series[: max(len(part), 1)], lag=1))
            cancel.advance(self._series, 2 * band.first - 1, first, end, active, sizes, self._searched, *space, maps)
            first = end
        maps = maps[rows.start - top : rows.stop - top, columns.start - left : columns.stop - left]
        at = rows, columns
        level.peak[at], level.power[at] = maps[..., cancel.PEAK], maps[..., cancel.POWER]
        level.typical[at], level.line_power[at] = maps[..., cancel.TYPICAL], maps[..., cancel.LINE_POWER]
        level.spread[at], level.spread_cycles[at] = (
            maps[..., cancel.SPREAD],
            band.first + maps[..., cancel.SPREAD_PLACE],
        )
        level.nearby[at] = maps[..., cancel.NEARBY]
        level.cycles[at] = band.first + maps[..., cancel.PLACE]
        level.line_cycles[at] = band.first + maps[..., cancel.LINE_PLACE]


def ring_sum(image: Array, radius: int) -> Array:
    """The sum over a square around each cell, without its middle 3 × 3."""
    outer, inner = (
        cv2.boxFilter(image, -1, (side, side), normalize=False, borderType=cv2.BORDER_CONSTANT)
        for side in (2 * radius + 1, 3)
    )
    return outer - inner
