"""Follows a small light that drifts. Each pixel sees it only briefly, but along its path it keeps its phase."""

from functools import cache

import numpy as np

from seaglint.data import Array
from seaglint.pipelines.flicker.cancel import GLARE_RING
from seaglint.pipelines.flicker.candidates import Candidate
from seaglint.pipelines.flicker.footprint import Footprint
from seaglint.pipelines.flicker.surround import ring_sum
from seaglint.pipelines.flicker.window import Window

PARTS = 16  # the window is cut into this many, in each of which the light is taken to stand still
LEAST_PX, MOST_PX = 2.5, 13  # how far it moves in one window
_REACH = MOST_PX + GLARE_RING + 1
_SIDE = 2 * _REACH + 1
_TIMES = (np.arange(PARTS) + 0.5) / PARTS
_DETUNINGS = np.arange(-5, 5.1, 0.5)  # in cycles a window, from the candidate's rough frequency
_DETUNE = np.exp(-2j * np.pi * np.outer(_TIMES, _DETUNINGS)).astype(np.complex64)
_GRID = np.mgrid[-MOST_PX : MOST_PX + 1, -MOST_PX : MOST_PX + 1].reshape(2, -1).T
_MOVES = _GRID[np.hypot(*_GRID.T) <= MOST_PX]  # down and across
_STARTS = np.array([(0, 0), (0, 0.5), (0.5, 0), (0, -0.5), (-0.5, 0)])
_RING = np.array([(y, x) for y in range(-4, 5) for x in range(-4, 5) if max(abs(y), abs(x)) in (3, 4)])
PATHS = len(_MOVES)


@cache
def _paths(part: int) -> tuple[Array, Array]:
    """Every straight path through the middle pixel during one part: its places, and their numbers in `_finer`."""
    places = (_REACH + _STARTS[:, None, None] + _MOVES[:, None] * (_TIMES - _TIMES[part])[:, None]).reshape(
        -1, PARTS, 2
    )
    rows, columns = np.rint(2 * places).astype(int).T
    return places, (rows.T * (2 * _SIDE - 1) + columns.T) * PARTS + np.arange(PARTS)


def _finer(image: Array) -> Array:
    """Adds values between the pixels, with as much noise as theirs."""
    out = np.empty((2 * _SIDE - 1, 2 * _SIDE - 1, PARTS), image.dtype)
    out[::2, ::2] = image
    out[::2, 1::2] = (image[:, 1:] + image[:, :-1]) * 0.5**0.5
    out[1::2] = (out[2::2] + out[:-2:2]) * 0.5**0.5
    return out


def follow(window: Window, candidate: Candidate) -> tuple[Footprint, float] | None:
    """The straight path through a pixel along which the most flickers in step, and the frequency of that."""
    corner = np.array([candidate.y, candidate.x]) - _REACH
    box = window.numbers(corner + np.moveaxis(np.indices((_SIDE, _SIDE)), 0, -1))
    amplitudes = window.amplitudes(box, candidate.cycles, PARTS)
    planes, present = amplitudes.view(np.float32), (box >= 0).astype(np.float32)
    planes -= ring_sum(planes, GLARE_RING) * (present / ring_sum(present, GLARE_RING).clip(1))[..., None]
    passing = int(np.convolve(np.abs(amplitudes[_REACH, _REACH]) ** 2, [0.5, 1, 0.5], "same").argmax())
    places, numbers = _paths(passing)
    sums = np.abs(_finer(amplitudes).take(numbers) @ _DETUNE)
    path, detuning = np.unravel_index(sums.argmax(), sums.shape)
    still = np.tile(np.hypot(*_MOVES.T) < LEAST_PX, len(_STARTS))
    if sums[path, detuning] <= 1.4 * sums[still].max():
        return None

    track = places[path] + corner
    nearest = np.rint(track).astype(int)
    offsets = track - nearest
    further = np.eye(2, dtype=int)[np.abs(offsets).argmax(axis=1)] * np.where(offsets < 0, -1, 1)
    core = window.numbers(np.stack([nearest, nearest + further], axis=1))
    seen = track[core[:, 0] >= 0]
    if len(seen) == 0:
        return None
    (top, left), (height, width) = np.rint(seen.min(axis=0)), np.ptp(np.rint(seen), axis=0) + 1
    y, x = seen.mean(axis=0).tolist()
    bounds = int(left), int(top), int(width), int(height)
    place = Footprint(x, y, *bounds, core, window.numbers(nearest[:, None] + _RING))
    return place, candidate.cycles + float(_DETUNINGS[detuning])
