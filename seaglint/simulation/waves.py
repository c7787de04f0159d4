"""A JONSWAP wind sea on a repeating tile, and what a camera sees of it at a grazing angle."""

import cv2
import numpy as np
from scipy import fft

from seaglint.data import Array
from seaglint.kernels import kernel
from seaglint.simulation.scenes import CAMERA_M

GRAVITY = 9.81
CELL_M = 0.5
SKY = 0.35  # radiance of the low sky, where water emits 1
SKY_M = 2e4
FARTHEST_M = 6000.0
FOAM_S = 1.5
FRACTION_BITS = 20  # places on the tile are fixed-point numbers, which wrap with one mask
ONE_CELL = 1 << FRACTION_BITS


def clearness(distance: float | Array) -> Array:
    """The share of radiance that crosses the haze. The haze, of radiance 0.5, supplies the rest."""
    return np.exp(-distance / 3000)


def hazed(radiance: float, distance: float) -> float:
    return float(0.5 + (radiance - 0.5) * clearness(distance))


def on_tile(across: float | Array, along: float | Array) -> Array:
    """Metres to fixed-point cells. The tile is turned so that its repeats do not line up with the view."""
    cells = np.array([0.8 * across + 0.6 * along, 0.8 * along - 0.6 * across]) / CELL_M
    return np.rint(cells * ONE_CELL).astype(np.int64)


def _wrapped(tile: Array) -> Array:
    """With the first row and column again at the end, so that a look-up's neighbours need no wrapping."""
    return cv2.copyMakeBorder(tile, 0, 1, 0, 1, cv2.BORDER_WRAP)


class Waves:
    """The surface's `heights` and `foam`, as `advance` last left them."""

    def __init__(self, rng: np.random.Generator, wind: float, tile: int) -> None:
        k = 2 * np.pi * np.fft.fftfreq(tile, CELL_M)
        size = np.maximum(np.hypot(k[None, :], k[:, None]), 1e-6)
        omega = np.sqrt(GRAVITY * size)
        peak = 1.1 * GRAVITY / wind
        boost = 3.3 ** np.exp(-0.5 * ((omega - peak) / (np.where(omega <= peak, 0.07, 0.09) * peak)) ** 2)
        energy = 0.0081 * GRAVITY**2 / omega**5 * np.exp(-1.25 * (peak / omega) ** 4) * boost
        heading = np.arctan2(k[:, None], k[None, :]) - rng.uniform(0, 2 * np.pi)
        density = energy * GRAVITY / (2 * omega * size) * np.cos(heading / 2) ** 8 * 0.58
        modes = (rng.normal(size=size.shape) + 1j * rng.normal(size=size.shape)) * np.sqrt(density) * k[1]
        modes[np.abs(modes) < 1e-15] = 0  # denormal numbers are slow

        # The surface is real, so each mode pairs with its opposite and half the spectrum is enough.
        opposite = np.roll(modes[::-1, ::-1], 1, (0, 1)).conj()
        half = tile // 2 + 1
        self._with_cosine = ((modes + opposite) / 2)[:, :half].astype(np.complex64)
        self._with_sine = ((opposite - modes) * 0.5j)[:, :half].astype(np.complex64)
        self._hz = omega[:half, :half] / (2 * np.pi)  # the other rows mirror these
        self._spectrum = np.empty_like(self._with_cosine)
        self._breaking_sigmas = 4.6 - 0.17 * wind
        self._time = 0.0
        self.heights = np.zeros((tile + 1, tile + 1), np.float32)
        self.foam = np.zeros_like(self.heights)

    def advance(self, t: float) -> None:
        turns = self._hz * t
        angle = (turns - np.rint(turns)).astype(np.float32) * np.float32(2 * np.pi)
        _turn(self._with_cosine, self._with_sine, np.cos(angle), np.sin(angle), self._spectrum)
        heights = fft.irfft2(self._spectrum, norm="forward", overwrite_x=True)
        crest = heights - cv2.blur(heights, (9, 9))
        breaking = crest > np.float32(cv2.meanStdDev(crest)[1].item() * self._breaking_sigmas)
        self.foam *= np.float32(np.exp((self._time - t) / FOAM_S))
        cv2.threshold(self.foam, 1e-6, 0, cv2.THRESH_TOZERO, self.foam)
        self.foam[:-1, :-1][breaking] = 1
        self.foam[-1], self.foam[:, -1] = self.foam[0], self.foam[:, 0]
        self.heights, self._time = _wrapped(heights), t

    def height_at(self, across: float, along: float) -> float:
        u, v = on_tile(across, along)
        return float(_sample(self.heights.ravel(), len(self.heights), u, v))


class View:
    """Paints waves, two rows to a pixel, so that nearer ones hide farther ones."""

    def __init__(self, rows: int, bearings: Array, horizon: int, pixel_rad: float, tile: int) -> None:
        self._horizon, self._row_rad = horizon, pixel_rad / 2
        distances = [min(0.8 * CAMERA_M / ((rows - horizon) * self._row_rad), FARTHEST_M / 2)]
        growth = 0.0012 * max(512 / tile, 1)  # a small tile is there for speed, so it takes longer steps too
        while distances[-1] < FARTHEST_M:
            distances.append(distances[-1] + max(0.4, distances[-1] * growth))
        self._distances = np.array(distances)
        self._clear = clearness(self._distances)
        self._starts = on_tile(bearings[0] * self._distances, self._distances)
        self._strides = on_tile(pixel_rad * self._distances, 0.0)
        self.radiance = np.empty((rows, len(bearings)), np.float32)
        self.depth = np.empty_like(self.radiance)

    def paint(self, waves: Waves, travelled: float) -> None:
        """Fill `radiance` and `depth`, from a camera that has moved forward by `travelled` metres."""
        self.depth[:] = 0
        self.depth[0], self.radiance[0] = SKY_M, hazed(SKY, SKY_M)
        ceiling = cv2.dilate(waves.heights, np.ones((2, 2), np.uint8), anchor=(0, 0))
        starts = self._starts + on_tile(0.0, travelled)[:, None]
        _march(
            (waves.heights.ravel(), ceiling.ravel(), waves.foam.ravel(), len(ceiling)),
            (starts, self._strides, self._distances, self._clear),
            self._horizon,
            self._row_rad,
            self.radiance,
            self.depth,
        )


@kernel(fastmath=True)
def _turn(with_cosine: Array, with_sine: Array, cosine: Array, sine: Array, spectrum: Array) -> None:
    for row in range(spectrum.shape[0]):
        mirror = min(row, spectrum.shape[0] - row)
        for x in range(cosine.shape[1]):
            spectrum[row, x] = with_cosine[row, x] * cosine[mirror, x] + with_sine[row, x] * sine[mirror, x]


@kernel(fastmath=True, forceinline=True)
def _cell(side: int, u: int | np.integer, v: int | np.integer) -> np.integer:
    """The index, in a flattened tile, of the cell that holds a fixed-point place."""
    row, column = np.uint32(v) >> FRACTION_BITS & (side - 2), np.uint32(u) >> FRACTION_BITS & (side - 2)
    return np.uint32(row * side + column)


@kernel(fastmath=True, forceinline=True)
def _sample(tile: Array, side: int, u: int, v: int) -> np.float32:
    """Bilinear look-up."""
    top = _cell(side, u, v)
    low = np.uint32(top + side)
    right = np.float32(np.int32(u & (ONE_CELL - 1))) * np.float32(1 / ONE_CELL)
    down = np.float32(np.int32(v & (ONE_CELL - 1))) * np.float32(1 / ONE_CELL)
    near = tile[top] + (tile[np.uint32(top + 1)] - tile[top]) * right
    far = tile[low] + (tile[np.uint32(low + 1)] - tile[low]) * right
    return near + (far - near) * down


@kernel(fastmath=True, forceinline=True)
def _radiance(slope: np.float32, dip: np.float32, foam: np.float32) -> np.float32:
    """Water's own emission, and the sky that it reflects."""
    zero, one = np.float32(0), np.float32(1)
    facing = min(max(slope + dip, zero), one)
    emissivity = np.float32(0.98) * (one - (one - facing) ** 5)
    emissivity += (np.float32(0.95) - emissivity) * foam
    small = max(facing + facing - dip, zero) * np.float32(-6 / 64)
    sky = (one + small * (one + small * (np.float32(1 / 2) + small * np.float32(1 / 6)))) ** 64  # exp, but vectorised
    return emissivity + (one - emissivity) * np.float32(SKY) * sky


@kernel(fastmath=True)
def _march(tiles: tuple, rays: tuple, horizon: int, row_rad: float, radiance: Array, depth: Array) -> None:
    """Step all columns together from near to far. Water shows where it rises above all that is nearer.

    Most is hidden, so a look at each cell's highest corner comes first. The loops narrow a list without branching.
    """
    heights, ceiling, foam, side = tiles
    starts, strides, distances, clear = rays
    rows, width = depth.shape
    tops = np.full(width, rows - horizon, np.float32)  # each column's highest painted row, from the horizon
    cells, columns = np.empty(width, np.uint32), np.empty(width, np.uint32)
    levels, rises, shades = np.empty(width, np.float32), np.empty(width, np.float32), np.empty(width, np.float32)
    camera = np.float32(CAMERA_M)
    for step in range(1, len(distances)):
        u, v, du, dv = starts[0, step], starts[1, step], strides[0, step], strides[1, step]
        row_m = np.float32(row_rad * distances[step])
        for x in range(width):
            x32 = np.uint32(x)  # 32 bits fill a vector twice as well
            cells[x] = _cell(side, np.uint32(u) + x32 * np.uint32(du), np.uint32(v) + x32 * np.uint32(dv))
        candidates = np.uint32(0)
        for x in range(width):
            columns[candidates] = x
            candidates = np.uint32(candidates + (ceiling[cells[x]] + tops[x] * row_m > camera))

        for n in range(candidates):
            levels[n] = _sample(heights, side, u + columns[n] * du, v + columns[n] * dv)
        seen = np.uint32(0)
        for n in range(candidates):
            column, level = columns[n], levels[n]
            columns[seen], levels[seen] = column, level
            seen = np.uint32(seen + (level + tops[column] * row_m > camera))

        u0, v0, du0, dv0 = starts[0, step - 1], starts[1, step - 1], strides[0, step - 1], strides[1, step - 1]
        for n in range(seen):
            rises[n] = levels[n] - _sample(heights, side, u0 + columns[n] * du0, v0 + columns[n] * dv0)
            shades[n] = _sample(foam, side, u + columns[n] * du, v + columns[n] * dv)
        distance, length = np.float32(distances[step]), np.float32(distances[step] - distances[step - 1])
        for n in range(seen):
            shades[n] = _radiance(rises[n] / length, (camera - levels[n]) / distance, shades[n])
        for n in range(seen):
            column = columns[n]
            row = np.uint32(max(min(horizon + (camera - levels[n]) / row_m, horizon + tops[column] - 1), 0))
            tops[column] = np.int32(row) - horizon
            radiance[row, column], depth[row, column] = 0.5 + (shades[n] - 0.5) * clear[step], distance

    for y in range(1, rows):  # each painted point reaches down to the next
        for x in range(width):
            own, above, painted = radiance[y, x], radiance[y - 1, x], depth[y, x] > 0
            radiance[y, x] = own if painted else above
        for x in range(width):
            own, above = depth[y, x], depth[y - 1, x]
            depth[y, x] = own if own > 0 else above
