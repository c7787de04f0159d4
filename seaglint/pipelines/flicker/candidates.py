"""Which cells of the `surround` maps deserve a closer look."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from seaglint.data import Array
from seaglint.pipelines.flicker.band import Band, is_harmonic
from seaglint.pipelines.flicker.surround import Level

RING_TERMS = 60  # how many independent values stand, in effect, behind a cell's noise level
BUSY = 3.0  # a cell this many times noisier than its ring may hold a train of flashes
HUMP = 30.0  # noise alone sums to about 8, and passes this in about 1 pixel in 10,000
CROWD_PLACES, CROWD_PX, _BLOCK = 48, 80, 8
ABOVE_CROWD = 6.0
ROUNDING_SWING = 1.5  # in thresholds: rounding to whole events makes no line that swings further
MAINS_HZ, MAINS_CELLS = (50, 60, 100, 120), 12


@dataclass(frozen=True, slots=True)
class Candidate:
    scale: int
    x: int  # in cells
    y: int
    cycles: float
    margin: float  # −ln of how many cells of a window chance would bring this far
    large_swing: bool = False  # too large to be a by-product of rounding


@dataclass(frozen=True, slots=True)
class Shortlist:
    candidates: list[Candidate]  # best first
    cells: int  # how many had the chance to be on it
    passing: Sequence[Candidate] = ()  # pixels that a drifting light may have crossed, best first
    pixels: int = 1  # how many had the chance to be among those
    crowded: bool = False  # whether a large area flickers at one frequency
    mains: tuple[float, ...] = ()  # the frequencies of mains light that much of the scene shows, if only faintly


def surprise(ratio: Array | float, terms: float) -> Array:
    """−ln of the chance that noise is `ratio` times the mean of `terms` other values of it (Fisher's F)."""
    return terms * np.log1p(ratio / terms)


def peaks(scores: Array, wanted: Array) -> tuple[Array, Array]:
    """Rows and columns of the wanted cells that no wanted neighbour beats."""
    kept = np.where(wanted, scores, 0).astype(np.float32, copy=False)
    return np.divmod(np.flatnonzero(wanted & (kept >= cv2.dilate(kept, np.ones((3, 3))))), scores.shape[1])


def nominate(levels: list[Level], band: Band, seconds: float, least: float) -> Shortlist:
    """The cells whose margin is at least `least`.

    A few flashes spread their power over all frequencies, so they raise a cell's typical ratio as much as its peak.
    Busy cells are therefore passed on with a far weaker line, for the test of rhythm to decide alone.
    """
    frequencies = max(int(band.searched.sum()), 1)
    tests = frequencies * max(sum(np.count_nonzero(level.peak) for level in levels), 1)
    busy_cells = sum(int((level.typical >= BUSY).sum()) for level in levels)
    clear = RING_TERMS * np.expm1((np.log(tests) + least) / RING_TERMS)
    faint = max(np.log(frequencies * max(busy_cells, 1) / 30), 4)  # lets about 30 through by chance
    crowds = _crowds(levels[-1])
    found = []
    for level in levels:
        scores = level.scores
        wanted = (scores >= clear) | ((level.typical >= BUSY) & (scores >= faint))
        for cycles, area in crowds:
            wanted &= ~_lost_in_crowd(level, cycles, area)
        for y, x in zip(*peaks(level.power, wanted), strict=True):
            busy = level.typical[y, x] >= BUSY
            margin = np.inf if busy else surprise(scores[y, x], RING_TERMS) - np.log(tests)
            cycles, line = float(level.cycles[y, x]), float(level.line_cycles[y, x])
            # A wide light reaches into its own ring and masks its strongest line, which would outline it best.
            if (
                level.scale > 1
                and level.line_power[y, x]
                and band.low <= line < cycles - 2
                and is_harmonic(cycles, line)
            ):
                cycles = line
            large = bool(level.power[y, x] > (2 * cycles * level.scale**2 * ROUNDING_SWING) ** 2)
            found.append((scores[y, x], Candidate(level.scale, int(x), int(y), cycles, float(margin), large)))
    found.sort(key=lambda item: (not item[1].large_swing, -item[0]))
    lines = levels[0].line_cycles[levels[0].line_power > 0]
    mains = [hz * seconds for hz in MAINS_HZ if (np.abs(lines - hz * seconds) <= 1.5).sum() >= MAINS_CELLS]
    candidates, pixels = [candidate for _, candidate in found], max(int(np.count_nonzero(levels[-1].peak)), 1)
    return Shortlist(candidates, busy_cells + len(found), _passing(levels[-1]), pixels, bool(crowds), tuple(mains))


def _passing(pixels: Level) -> list[Candidate]:
    """The pixels with a hump in their spectrum, and no single line to account for it."""
    ys, xs = peaks(pixels.spread, pixels.spread >= HUMP)
    order = np.argsort(-pixels.spread[ys, xs], kind="stable")
    return [
        Candidate(1, x, y, float(pixels.spread_cycles[y, x]), np.inf)
        for y, x in zip(ys[order].tolist(), xs[order].tolist(), strict=True)
    ]


def _crowds(pixels: Level) -> list[tuple[float, Array]]:
    """Frequencies that are shared too widely to be lights, such as the mains', each with the area that it fills."""
    height, width = pixels.line_power.shape
    at = np.flatnonzero(pixels.line_power)
    ys, xs, cycles = at // width // _BLOCK, at % width // _BLOCK, pixels.line_cycles.ravel()[at].astype(int)
    votes, crowds = np.convolve(np.bincount(cycles, minlength=3), [1, 1.01, 1], "same"), []
    while votes[common := int(votes.argmax())] >= CROWD_PLACES:
        votes[max(common - 1, 0) : common + 2] = 0
        blocks = np.zeros((-(-height // _BLOCK), -(-width // _BLOCK)), np.uint8)
        sharing = np.abs(cycles - common) <= 1
        blocks[ys[sharing], xs[sharing]] = 1
        places, labels, boxes, _ = cv2.connectedComponentsWithStats(blocks)
        large = (boxes[:, 2:4].max(axis=1) * _BLOCK > CROWD_PX) | (boxes[:, 4] > 0.7 * blocks.size)
        large[0] = False
        if places > CROWD_PLACES:
            crowds.append((float(common), np.ones_like(blocks)))
        elif large.any():
            crowds.append((float(common), cv2.dilate(large[labels].view(np.uint8), np.ones((7, 7)))))
    return crowds


def _lost_in_crowd(level: Level, cycles: float, area: Array) -> Array:
    """The cells at a crowd's frequency, or a multiple, that are not far stronger than its other members."""
    rows, columns = (np.arange(side) * level.scale // _BLOCK for side in level.peak.shape)
    inside = area[rows][:, columns] > 0
    members = level.line_power[inside & (level.line_power > 0) & (np.abs(level.line_cycles - cycles) <= 1)]
    if members.size == 0:
        return np.zeros_like(inside)
    return inside & (level.power < ABOVE_CROWD * np.quantile(members, 0.9)) & is_harmonic(level.cycles, cycles)
