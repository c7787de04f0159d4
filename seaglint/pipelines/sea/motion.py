"""The camera's turn between two frames, told apart from the travel of the waves.

Waves pull the flow along, each band of rows at a steady pace of its own, and a turn moves all bands alike.
So each band's usual pace is learned and taken off. Those just below the horizon, where waves are slow, count most.
A new course or speed changes the paces. That looks like a pan, but one that the horizon does not share.
"""

import math

import cv2
import numpy as np

from seaglint.data import Array
from seaglint.pipelines.sea.grids import masked_quantiles

WORKING_WIDTH = 400  # wider pictures are reduced by a whole factor
COLUMNS = 8
BANDS = np.array([-70, -40, -16, 9, 17, 28, 42, 60, 85, 120, 170])  # reduced pixels below the horizon
WINDOW = (32, 12)
BIAS_S, POWER_S, SMOOTH_S = 60.0, 4.0, 0.4
SETTLED_S = 12.0  # after this, a fast steady pan is the ship's turn and not the waves
SWING_S = 10.0  # about one roll of a ship
RELEARN_S = 2.5  # how long a pan must last before it is held against the horizon's
STILL_ABOVE = 14  # the waves' pull falls off with distance, and would vanish this many rows above the horizon
LEAST_PX_S = 1.5  # slower turns than this are left to the detector


class Motion:
    def __init__(self, width: int, height: int) -> None:
        self._factor = math.ceil(width / WORKING_WIDTH)
        self._size = np.array([width // self._factor, max(1, height // self._factor)])
        self._last: Array | None = None
        self._guess = np.zeros(2, np.float32)
        self._age_s = 0.0
        # Each holds rightward, downward and turning motion; the last as pixels at the picture's side.
        self._bias, self._smooth, self._power, self._noise = np.zeros((4, 3))
        self._paces = np.zeros((2, len(BANDS)))  # each band's rightward and downward flow over the common one, px/s
        self._band_ages_s = np.zeros((2, len(BANDS)))
        self._pans = np.zeros((2, 2))  # the reported pan and the horizon's, px/s, smoothed once and twice
        self._anchored = False
        self.moving = np.zeros(3, bool)
        self.inverted = False  # this frame is the negative of the last

    def forget(self) -> None:
        """The next frame cannot be compared with the last."""
        self._last, self._guess = None, np.zeros(2, np.float32)

    def step(self, image: Array, step_s: float, horizon: tuple[float, float] | None, usable: Array) -> Array:
        """How the scene moved since the last frame: right and down at the centre, in pixels, and clockwise radians."""
        last, self._last = self._last, self._reduce(image)
        self.inverted = False
        if last is None or self._size.min() < 32:
            return np.zeros(3)
        if cv2.norm(~last, self._last, cv2.NORM_L1) < 0.5 * cv2.norm(last, self._last, cv2.NORM_L1):
            self.inverted, last = True, ~last
        if self._anchored != (horizon is not None):  # the bands now lie elsewhere
            self._anchored = horizon is not None
            self._band_ages_s[:], self._paces[:], self._age_s = 0, 0, 0.0
            self._bias[1:] = 0
        measured = self._flow(last, self._last, horizon, usable)
        rate = np.zeros(3)
        if measured is not None:
            rates, variances, far_pan = self._fit(*measured, step_s)
            rate = self._beyond_the_waves(rates, variances, step_s)
            self._relearn(rate[0], far_pan, step_s)
        self._guess = (rate[:2] * step_s).astype(np.float32)
        return rate * step_s * self._factor / (1, 1, self._factor * self._size[0] / 2)

    def _reduce(self, image: Array) -> Array:
        width, height = self._size.tolist()
        whole = image[: height * self._factor, : width * self._factor]
        small = cv2.GaussianBlur(cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA), (3, 3), 0)
        sample = np.sort(small[::7, ::7], axis=None)
        kept = sample[len(sample) // 20 : len(sample) - len(sample) // 20]
        gain = 30 / max(float(kept.std()), 0.5)
        return cv2.addWeighted(small, gain, small, 0, 128 - gain * float(kept.mean()), dtype=cv2.CV_8U)

    def _flow(
        self, last: Array, now: Array, horizon: tuple[float, float] | None, usable: Array
    ) -> tuple[Array, Array, Array] | None:
        """A grid of points, counted from the picture's centre; the flow at each; and which are good."""
        width, height = self._size.tolist()
        across = np.linspace(-1, 1, COLUMNS) * max(width / 2 - 24, width / 4)
        if horizon is None:
            rows = np.linspace(10, height - 10, len(BANDS))[:, None] + 0 * across
        else:
            rows = horizon[0] / self._factor + BANDS[:, None] + horizon[1] * across
        points = np.stack([across + width / 2 + 0 * rows, rows], axis=-1).astype(np.float32)
        good = (rows >= 6) & (rows < height - 6)
        columns, lines = (points[good] * self._factor / 2).astype(int).T
        good[good] = usable[lines, columns] > 0
        if good.sum() < COLUMNS:
            return None
        moved, found, texture = cv2.calcOpticalFlowPyrLK(
            last,
            now,
            points[good],
            points[good] + self._guess,
            winSize=WINDOW,
            maxLevel=2,
            criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03),
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW | cv2.OPTFLOW_LK_GET_MIN_EIGENVALS,
        )
        flow = np.zeros_like(points)
        flow[good] = moved - points[good]
        # An empty sky shows only the sensor's fixed pattern, which seems to stand still.
        good[good] = (found.ravel() > 0) & (texture.ravel() > 0.1 * np.sort(texture.ravel())[-len(texture) // 4])
        good &= (good.sum(axis=1) > COLUMNS // 2)[:, None]
        return (points - self._size / 2, flow, good) if good.any(axis=1).sum() >= 2 else None

    def _fit(self, points: Array, flow: Array, good: Array, step_s: float) -> tuple[Array, Array, float]:
        """The three rates of motion in reduced pixels a second, their variances, and the pan at the horizon, if any."""
        used = good.any(axis=1)
        points, flow, good = points[used], flow[used] / step_s, good[used]
        depth = np.maximum(BANDS[used], 0) * self._anchored
        half, side = COLUMNS // 2, self._size[0] / 2
        leaning = (flow[:, half:, 1] - flow[:, :half, 1]) * side / (points[0, half, 0] - points[0, 0, 0])
        turn, turn_variance = _pooled(*_bands(leaning, good[:, half:] & good[:, :half], depth))
        flow += turn / side * points[..., ::-1] * (1, -1)
        results = []
        bands = [_bands(flow[..., axis], good, depth) for axis in range(2)]
        for axis, (middles, variances) in enumerate(bands):
            paces, ages_s = self._paces[axis, used], self._band_ages_s[axis, used]
            known = ages_s > 0 if ages_s.any() else slice(None)
            common, variance = _pooled((middles - paces)[known], variances[known])
            ages_s = np.minimum(ages_s + step_s, BIAS_S)
            self._paces[axis, used] = paces + step_s / ages_s * (middles - common - paces)
            self._band_ages_s[axis, used] = ages_s
            results.append((common, variance))
        rates, variances = np.array([*results, (turn, turn_variance)]).T
        return rates, variances, _at_the_horizon(*bands[0], depth) if np.count_nonzero(depth) > 2 else 0.0

    def _beyond_the_waves(self, rate: Array, variance: Array, step_s: float) -> Array:
        """Remove the waves' common pull, and give zero for a motion that is no more than noise."""
        self._age_s = min(self._age_s + step_s, BIAS_S)
        limit = np.inf if self._age_s < SETTLED_S else 2 * LEAST_PX_S
        change = step_s / self._age_s * np.clip(rate - self._bias, -limit, limit)
        if self._anchored:  # the horizon takes out a slow drift, so there is time to average out pitch and roll
            change[1:] = step_s / min(self._age_s + SWING_S, BIAS_S / 2) * (rate - self._bias)[1:]
        self._bias += change
        rate = rate - self._bias
        self._smooth += min(step_s / SMOOTH_S, 1) * (rate - self._smooth)
        share = min(step_s / min(self._age_s, POWER_S), 1)
        self._power += share * (self._smooth**2 - self._power)
        self._noise += share * (np.minimum(variance, 100) - self._noise)
        self.moving = self._power > np.maximum(6 * self._noise, LEAST_PX_S**2)
        return rate * self.moving

    def _relearn(self, pan: float, far_pan: float, step_s: float) -> None:
        """Put down to the waves whatever part of a lasting pan the horizon does not show."""
        share = min(step_s / RELEARN_S, 1)
        self._pans[0] += share * ((pan, far_pan) - self._pans[0])
        self._pans[1] += share * (self._pans[0] - self._pans[1])
        lasting, far = self._pans[1].tolist()
        if abs(lasting) > max(LEAST_PX_S, 0.4 * math.sqrt(self._power[0])):  # and so not a swing
            excess = share * float(np.clip(lasting - far, min(lasting, 0), max(lasting, 0)))
            self._bias[0] += excess
            self._pans[:, 0] -= excess


def _bands(values: Array, good: Array, depth: Array) -> tuple[Array, Array]:
    """Each band's median, and the variance of that."""
    low, lower, upper, high = masked_quantiles(values, good, 0.25, 0.5, 0.58, 0.86)
    scatter = ((high - low) / 2) ** 2
    return (lower + upper) / 2, (scatter + scatter.min() + 0.1**2 + (0.025 * depth) ** 2) * 3 / good.sum(axis=1)


def _at_the_horizon(middles: Array, variances: Array, depth: Array) -> float:
    """Where a straight line through the bands' flows meets the distance at which waves stand still."""
    nearness, weights = np.where(depth > 0, depth + STILL_ABOVE, 0), 1 / variances
    weights /= weights.sum()
    offsets = nearness - weights @ nearness
    return float(weights @ middles - (weights @ nearness) * (weights @ (offsets * middles)) / (weights @ offsets**2))


def _pooled(middles: Array, variances: Array) -> tuple[float, float]:
    """The bands' common value and its variance. A band that disagrees, as one filled by a boat does, counts little."""
    value, weights = float(np.sort(middles)[len(middles) // 2]), 1 / variances
    for _ in range(3):
        weights = 1 / (variances + (middles - value) ** 2 / 2)
        value = float(weights @ middles / weights.sum())
    return value, float(1 / weights.sum())
