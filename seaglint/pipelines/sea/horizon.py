"""Finds the horizon, or a shoreline: a long straight step in brightness that lasts, with no waves above it."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from seaglint.data import Array
from seaglint.kernels import kernel

BLOCKS = 16  # columns are averaged into this many
STEEPEST = 0.36  # 20°
LEAST_VOTE, CLEAR_VOTE = 0.36, 0.7
MOST_LINES = 10
LINE = 60  # bands of rows that are kept apart above a line
LEAST_COVER = 0.5  # share of the width over which the line must be in view
REACH = 3  # rows searched each way while following
_NEARNESS = 1 / (1 + (np.arange(-REACH, REACH + 1)[:, None] / REACH) ** 2)
_STEP = np.array([-1, -1, -1, 1, 1, 1], np.float32)[:, None] / 3


@dataclass(frozen=True, slots=True)
class Line:
    """A line on the canvas. `y` is its row at the middle column."""

    y: float
    slope: float
    sign: float  # 1 if the water is the brighter side
    error_px: float = 1.0
    shore_px: float = 0.0  # the height of the land on it, behind which the true horizon lies somewhere
    ragged_px: float = 0.0  # how far the edge strays from the line


@dataclass(frozen=True, slots=True)
class Profile:
    """The canvas with its columns averaged in blocks."""

    levels: Array
    steps: Array  # row y holds the step in brightness between rows y − 1 and y
    seen: Array
    across: Array  # each block's distance from the middle column

    @classmethod
    def of(cls, canvas: Array, in_view: Array) -> "Profile":
        width = canvas.shape[1]
        levels = canvas.reshape(-1, width // BLOCKS) @ np.full(width // BLOCKS, BLOCKS / width, np.float32)
        levels = levels.reshape(-1, BLOCKS)
        steps = cv2.filter2D(levels, -1, _STEP, borderType=cv2.BORDER_REPLICATE)
        gradient = cv2.blur(steps, (1, 31))  # the sky's, which is no edge
        steps -= np.clip(gradient, np.minimum(steps, 0), np.maximum(steps, 0))
        blocks = np.repeat(cv2.resize(in_view, (BLOCKS, len(in_view)), interpolation=cv2.INTER_AREA), 2, axis=0)
        seen = cv2.erode(blocks, np.ones((9, 1), np.uint8), borderValue=0) > 0
        return cls(levels, steps, seen, (np.arange(BLOCKS) - (BLOCKS - 1) / 2) * (width / BLOCKS))


def search(now: Profile, before: Profile) -> list[Line]:
    """The lines that may be the horizon, likeliest first, in two profiles a fraction of a second apart."""
    seen = now.seen & before.seen
    if not seen.any():
        return []
    change = _change(now, before)
    above = np.roll(cv2.blur(change, (5, 9)), 7, axis=0)
    above[:7] = above[7]
    lasting = np.minimum(np.abs(now.steps), np.abs(before.steps)) * (now.steps * before.steps > 0)
    # The step must beat the stir above it, which is noise in a sky and waves in the sea.
    votes = np.sign(now.steps) * lasting / (lasting + 2 * above + 0.02 * np.abs(now.steps).mean() + 1e-6)
    width = now.across[-1] - now.across[0]
    slopes = np.arange(-int(STEEPEST * width / 2), int(STEEPEST * width / 2) + 1) * (2 / width)
    offsets = np.rint(slopes[:, None] * now.across).astype(np.int64)
    sums = sum_along_lines(np.ascontiguousarray((votes * seen).T), offsets)
    counts = sum_along_lines(np.ascontiguousarray(seen.T, np.float32), offsets)
    means = sums / np.maximum(counts, 0.75 * BLOCKS) * (counts >= LEAST_COVER * BLOCKS)
    tilts = np.abs(means).argmax(axis=0)
    best = means[tilts, np.arange(len(tilts))]
    strength = np.abs(best)
    strongest_near = cv2.dilate(strength[:, None], np.ones((9, 1))).ravel()
    peaks = np.flatnonzero((strength >= LEAST_VOTE) & (strength == strongest_near))
    rows = np.arange(len(change))[:, None]
    usual_step = float(np.median(np.abs(now.steps[::3][seen[::3]]))) if seen[::3].any() else 0.0
    ranked = []
    for y in peaks[np.argsort(-strength[peaks])[:MOST_LINES]].tolist():
        depth = rows - (y + offsets[tilts[y]])
        step = abs(float(np.median(now.steps[depth == 0])))
        stir = _by_band(change, seen, depth)
        if kind := _judge(stir, step, usual_step):
            # Above a shore lie skylines and clouds, and below the first waves lie only more waves.
            rank = (0, y) if kind == "waves begin" else (2, -step)
            rank = (1, -y) if kind == "shore" and strength[y] > 0.8 * strength.max() else rank
            shore_px = _shore_height(_by_band(np.abs(now.steps), seen, depth), stir)
            ranked.append((rank, Line(y - 0.5, float(slopes[tilts[y]]), float(np.sign(best[y])), shore_px=shore_px)))
    # Under a slanted headland the waves seem to begin too, but they do so again at its foot.
    feet = [line for (kind, y), line in ranked if kind == 0 and strength[int(y)] > CLEAR_VOTE]
    lines = [line for _, line in sorted(ranked, key=lambda pair: pair[0])]
    return [line for line in lines if not any(f.y > line.y + 4 and abs(f.slope - line.slope) > 0.03 for f in feet)]


def refuted(now: Profile, before: Profile, line: Line) -> bool:
    """Whether there are waves above the line."""
    seen = now.seen & before.seen
    if not seen.any():
        return False
    depth = np.arange(len(seen))[:, None] - np.rint(line.y + 0.5 + line.slope * now.across).astype(int)
    stir = _by_band(_change(now, before), seen, depth)
    step = abs(float(np.median(now.steps[depth == 0]))) if (depth == 0).any() else 0.0
    return bool(stir[LINE - 3 : LINE - 1].mean() > max(0.45 * stir[LINE + 2 : LINE + 8].mean(), 0.25 * step))


def _change(now: Profile, before: Profile) -> Array:
    change = now.levels - before.levels
    return np.abs(cv2.blur(change, (1, 3)) - np.median(change[now.seen & before.seen]))


def _by_band(values: Array, seen: Array, depth: Array) -> Array:
    """The mean in each band of four rows along a line; NaN where little is seen. Band `LINE` is the first below it."""
    bands = np.clip(depth[seen] // 4 + LINE, 0, LINE + 10)
    counts = np.bincount(bands, minlength=LINE + 11)
    return np.bincount(bands, values[seen], minlength=LINE + 11) / np.where(counts >= BLOCKS, counts, np.nan)


def _shore_height(detail: Array, stir: Array) -> float:
    """How far up from the line there is unbroken still detail."""
    return 4.0 * int(np.cumprod((detail > 4 * stir)[LINE - 3 :: -1]).sum())


def _judge(stir: Array, step: float, usual_step: float) -> str | None:
    """Whether a line can be the water's far edge, from how much the picture has changed above and below it."""
    above, below = (part[~np.isnan(part)] for part in (stir[: LINE - 1], stir[LINE + 2 :]))
    if not len(above) or not len(below):
        return None
    quietest, low_sky, sky, sea = above.min(), above[-2:].mean(), np.sort(above)[-1 - len(above) // 5], below.mean()
    quiet = max(sky, low_sky) / max(sea, 1e-9)
    if quiet < 0.22 and low_sky < 2 * quietest and stir[LINE + 1 : LINE + 3].mean() > 1.8 * low_sky:
        return "waves begin"
    if quiet < (0.5 if low_sky < 4 * quietest else 0.15) and low_sky < (0.2 if low_sky < 2 * quietest else 0.12) * step:
        return "shore"
    calm = low_sky < 0.25 * step and step > 3 * usual_step and sky < max(2.5 * quietest, 1.2 * sea)
    return "calm" if calm or (quiet < 0.22 and low_sky < 1.5 * quietest) else None


def follow(profile: Profile, line: Line) -> Line | None:
    """The line measured anew close to where it was, or None if it is not there."""
    height = len(profile.steps)
    rows = np.rint(line.y + 0.5 + line.slope * profile.across).astype(int) + np.arange(-REACH - 1, REACH + 2)[:, None]
    blocks = np.arange(BLOCKS)
    strip = profile.steps[rows.clip(0, height - 1), blocks] * line.sign
    crests = strip[1:-1] > np.maximum(strip[:-2], strip[2:])
    top = (strip[1:-1] * crests * _NEARNESS).argmax(axis=0) + 1
    before, peak, after = strip[top - 1, blocks], strip[top, blocks], strip[top + 1, blocks]
    good = profile.seen[rows[REACH + 1].clip(0, height - 1), blocks] & (peak > np.maximum(np.maximum(before, after), 0))
    if good.sum() < 0.4 * BLOCKS:
        return None
    before, peak, after, across = before[good], peak[good], after[good], profile.across[good]
    found = rows[top, blocks][good] - 0.5 + (after - before) / (2 * (2 * peak - before - after))
    weights = np.ones(len(found))
    for _ in range(3):
        weights /= weights.sum()
        middle = weights @ across
        slope = (weights @ ((across - middle) * found)) / (weights @ (across - middle) ** 2)
        y = weights @ found - slope * middle
        misses = found - y - slope * across
        scatter = float(np.sqrt(weights @ misses**2))
        weights = 1 / (1 + (misses / 0.7) ** 2)
    if scatter > 1.0:
        return None
    # A soft edge, as in haze, leaves it open where on the slope the horizon lies.
    softness = float(np.sqrt(peak.sum() / (2 * peak - before - after).sum()))
    error_px = math.hypot(2 * scatter / math.sqrt(len(found)), softness / 2)
    return Line(float(y), float(slope), line.sign, error_px, line.shore_px, float(np.sqrt(np.mean(misses**2))))


@kernel(fastmath=True)
def sum_along_lines(blocks: Array, offsets: Array) -> Array:
    """For each line of `offsets` and each row y, the sum over b of blocks[b, y + offsets[line, b]]."""
    height = blocks.shape[1]
    sums = np.zeros((len(offsets), height), np.float32)
    for line in range(len(offsets)):
        for block in range(len(blocks)):
            offset = offsets[line, block]
            source, total = blocks[block, max(offset, 0) :], sums[line, max(-offset, 0) :]
            for y in range(height - abs(offset)):
                total[y] += source[y]
    return sums
