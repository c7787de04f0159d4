"""The five detectors of Johnston et al. (Sensors 26(8):2320, 2026), on amplitude spectra of ON events.

Most pixels of a quiet scene have two ON events or fewer, and the amplitude spectrum of such a pixel depends only on
the time between them. Each distinct spectrum is therefore held once, with the number of pixels that share it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from seaglint.data import Array
from seaglint.kernels import kernel, larger
from seaglint.pipelines.flicker.window import Window, transform
from seaglint.pipelines.threads import Threads

ELBOW_COMPONENTS = 20
GUARD_PX, RING_PX = 2, 25
_CHUNK, _LANES = 2048, 8  # spectra at a time, and partial sums; both fixed, so that no sum depends on the threads


@kernel()
def _kinds(starts: Array, stamps: Array, on: Array, bin_us: float, out: Array) -> None:
    """−1 for a pixel with over two ON events; else 0 for none, 1 for one, or 2 + the bins between the two."""
    for pixel in range(len(out)):
        out[pixel] = on[pixel] if on[pixel] <= 2 else -1
        if on[pixel] == 2:
            between = 0
            for i in range(starts[pixel], starts[pixel + 1]):
                if stamps[i] & 1:
                    between = abs(int(((stamps[i] >> 1) + 0.5) * (1 / bin_us)) - between)
            out[pixel] += between


@kernel(fastmath=True)
def _running_maxima(rows: Array, weights: Array, vectors: Array, out: Array) -> None:
    """Raise `out[j]` to the maximum spectrum of `rows` with their first j components removed."""
    left = np.empty(rows.shape[1], np.float32)
    for row in range(len(rows)):
        for k in range(len(left)):
            left[k] = rows[row, k]
            out[0, k] = larger(out[0, k], left[k])
        for j in range(len(vectors)):
            weight = weights[row, j]
            for k in range(len(left)):
                left[k] -= weight * vectors[j, k]
                out[j + 1, k] = larger(out[j + 1, k], left[k])


@dataclass
class Eigenspace:
    """The distinct spectra of a window less their mean, and the principal components of all its pixels."""

    rows: Array
    row_of: Array  # for each pixel
    values: Array  # falling
    vectors: Array
    threads: Threads

    def map(self, work: Callable[[Array], Array]) -> list[Array]:
        return _in_chunks(self.threads, len(self.rows), lambda part: work(self.rows[part]))

    def image(self, work: Callable[[Array], Array]) -> Array:
        """One value for each pixel, from a function of some rows."""
        return np.concatenate(self.map(work))[self.row_of]

    def maxima(self) -> Array:
        """The maximum spectrum with none, one, two and more components removed."""
        leading = np.ascontiguousarray(self.vectors.T[:ELBOW_COMPONENTS])

        def work(rows: Array) -> Array:
            out = np.full((len(leading) + 1, rows.shape[1]), -1e30, np.float32)
            _running_maxima(rows, rows @ leading.T, leading, out)
            return out

        return np.max(self.map(work), axis=0)


def _in_chunks(threads: Threads, size: int, work: Callable[[slice], Array]) -> list[Array]:
    def some(first: int, end: int) -> list[Array]:
        return [work(slice(chunk * _CHUNK, (chunk + 1) * _CHUNK)) for chunk in range(first, end)]

    return [result for results in threads.split(some, -(-size // _CHUNK)) for result in results]


def eigenspace(window: Window, threads: Threads, summed: int = 1, most: int | None = None) -> Eigenspace:
    """Of the spectra without their constant term, summed in groups of `summed` and cut after `most` groups."""
    bins, pixels = window.bins, window.on.size
    size = min(bins // 2 // summed, most or bins)
    row_of = np.empty(pixels, np.int64)
    _kinds(window.starts, window.stamps, window.on.ravel(), window.seconds * 1e6 / bins, row_of)
    busy = np.flatnonzero(row_of < 0)
    shared = np.bincount(row_of + 1)[1:]
    kinds = np.flatnonzero(shared)
    row_of = np.append(len(busy) + np.cumsum(shared > 0) - 1, 0)[row_of]
    row_of[busy] = np.arange(len(busy))
    counts = np.concatenate([np.ones(len(busy)), shared[kinds]]).astype(np.float32)
    examples = np.empty(len(counts), np.int64)
    examples[row_of] = np.arange(pixels)
    only_on = np.tile(np.array([0, 1], np.float32), (pixels, 1))
    rows = np.empty((len(counts), size), np.float32)

    def fill(part: slice) -> Array:
        series = np.empty((128, bins), np.float32)
        for first in range(part.start, min(part.stop, len(rows)), len(series)):
            groups = examples[first : first + len(series), None]
            block = window.series(groups, only_on, series[: len(groups)])
            amplitudes = np.abs(transform(block))
            if amplitudes.shape[1] < size * summed:
                amplitudes = np.hstack([amplitudes, np.abs(block[:, -1:])])  # the Nyquist term
            rows[first : first + len(groups)] = sum(amplitudes[:, i : size * summed : summed] for i in range(summed))
        return (counts[part] @ rows[part]).astype(np.float64)

    mean = (np.sum(_in_chunks(threads, len(rows), fill), axis=0) / pixels).astype(np.float32)

    def scatter(first: int, end: int) -> list[Array]:
        totals = []
        for lane in range(first, end):  # each lane is summed alone, which keeps memory small
            totals.append(np.zeros((size, size)))
            for start in range(lane * _CHUNK, len(rows), _LANES * _CHUNK):
                block, weights = rows[start : start + _CHUNK], counts[start : start + _CHUNK, None]
                block -= mean
                weighted = block * np.sqrt(weights) if weights.max() > 1 else block
                totals[-1] += weighted.T @ weighted
        return totals

    covariance = sum(total for totals in threads.split(scatter, _LANES) for total in totals) / max(pixels - 1, 1)
    values, vectors = np.linalg.eigh(covariance)
    values = np.maximum(values, max(values[-1] * 1e-9, 1e-12))  # a singular covariance has no inverse
    falling = values[::-1].astype(np.float32), vectors[:, ::-1].astype(np.float32)
    return Eigenspace(rows, row_of.reshape(window.shape), *falling, threads)


def elbow(maxima: Array) -> int:
    """The background's rank: the sharpest angle in the curve of each component's change to the maximum spectrum."""
    changes = np.abs(np.diff(maxima, axis=0)).sum(axis=1)
    if len(changes) < 3 or changes.max() == 0:
        return 1
    points = np.column_stack([np.linspace(0, 1, len(changes)), changes / changes.max()])
    to_first, to_last = (end - points[1:-1] for end in (points[0], points[-1]))
    cosines = (to_first * to_last).sum(axis=1) / np.hypot(*to_first.T) / np.hypot(*to_last.T)
    return int(cosines.argmax()) + 2


def prominent_peaks(curve: Array, least: float) -> Array:
    """The local maxima that stand `least` above both of the valleys that part them from higher ground."""
    found = []
    for top in 1 + np.flatnonzero((curve[1:-1] > curve[:-2]) & (curve[1:-1] >= curve[2:])):
        sides = (curve[top::-1], curve[top:])
        valleys = [side[: np.argmax(np.append(side > curve[top], True))].min() for side in sides]
        if curve[top] - max(valleys) >= least:
            found.append(top)
    return np.array(found, int)


def _energy(space: Eigenspace, vectors: Array) -> Callable[[Array], Array]:
    def work(rows: Array) -> Array:
        white = rows @ vectors
        return np.einsum("ij,ij->i", white, white)

    return work


def md(space: Eigenspace) -> Array:
    """‖z‖², with z = D^(−1/2) Vᵀ (x − μ)."""
    return space.image(_energy(space, space.vectors / np.sqrt(space.values)))


def csd(space: Eigenspace) -> Array:
    """The energy of z in the signal components, less its energy in the background ones."""
    rank, whitening = elbow(space.maxima()), space.vectors / np.sqrt(space.values)
    signs = np.where(np.arange(len(space.values)) < rank, np.float32(-1), np.float32(1))
    return space.image(lambda rows: np.square(rows @ whitening) @ signs)


def pcbs(space: Eigenspace) -> Array:
    """The largest of x − B Bᵀ x over the frequencies at which its maximum spectrum has a prominent peak."""
    maxima = space.maxima()
    rank = elbow(maxima)
    significant = prominent_peaks(maxima[rank], 3 * maxima[rank].std())
    significant = significant if significant.size else maxima[rank].argmax(keepdims=True)
    background = np.ascontiguousarray(space.vectors[:, :rank])
    return space.image(lambda rows: (rows[:, significant] - rows @ background @ background[significant].T).max(axis=1))


def rx(space: Eigenspace, first: int = 0) -> Array:
    """Σ (y − m)² / v over the components from `first` on, with the mean m and variance v of y = Vᵀx over a ring."""
    vectors = np.ascontiguousarray(space.vectors[:, first:].T)
    components = np.hstack(space.map(lambda rows: vectors @ rows.T))

    def ring(image: Array, box: Callable[..., Array] = cv2.boxFilter) -> Array:
        outer, inner = (
            box(image, cv2.CV_64F, (2 * radius + 1,) * 2, normalize=False, borderType=cv2.BORDER_CONSTANT)
            for radius in (GUARD_PX + RING_PX, GUARD_PX)
        )
        return np.subtract(outer, inner, out=outer)

    size = ring(np.ones(space.row_of.shape)).clip(2)

    def lanes(start: int, end: int) -> list[Array]:
        totals = [np.zeros(space.row_of.shape) for _ in range(start, end)]
        for lane, total in enumerate(totals, start):
            for component in components[lane::_LANES]:
                plane = component.take(space.row_of)
                _add_distance(plane, ring(plane), ring(plane, cv2.sqrBoxFilter), size, 1e-9 * space.values[0], total)
        return totals

    return np.sum([total for totals in space.threads.split(lanes, _LANES) for total in totals], axis=0)


@kernel(fastmath=True)
def _add_distance(plane: Array, sums: Array, squares: Array, size: Array, least: float, total: Array) -> None:
    for y in range(plane.shape[0]):
        for x in range(plane.shape[1]):
            mean = sums[y, x] / size[y, x]
            variance = (squares[y, x] - sums[y, x] * mean) / (size[y, x] - 1)
            total[y, x] += (plane[y, x] - mean) ** 2 / max(variance, least)


def ssrx(space: Eigenspace) -> Array:
    """`rx` without the background components."""
    return rx(space, elbow(space.maxima()))


def scores(name: str, window: Window, max_hz: float, threads: Threads) -> Array:
    if name in ("rx", "ssrx"):
        per_hz = int(np.clip(round(window.seconds), 1, window.bins // 2))
        space = eigenspace(window, threads, per_hz, max(round(max_hz * window.seconds / per_hz), 1))
    else:
        space = eigenspace(window, threads)
    return {"pcbs": pcbs, "md": md, "csd": csd, "rx": rx, "ssrx": ssrx}[name](space).astype(np.float32)
