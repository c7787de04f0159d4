"""Pictures in, events out: the usual model of an event camera's pixel.

A pixel low-passes the logarithm of its light, and makes an event each time that has moved by its own threshold.
Its memory leaks, which makes slow ON events, and shot noise adds random ones.
"""

import numpy as np

from seaglint.data import EVENT, Array, Frame
from seaglint.kernels import kernel

REFERENCE_US = 5000  # the low-pass and the leak are given for a step of this length
LOW_PASS_LEFT = 0.1  # shorter steps leave no more: they are for fast lights, which need a fast pixel
LEAK_HZ = 0.1
THRESHOLD_SPREAD = 0.03
MOST_PER_STEP = 256  # events from one pixel; any more come in the next step
LONGEST_STEP_US = 10_000_000
DARK = 0.02  # share of white that is added before the logarithm, since black would give endless events

# Until they are sorted, events are single integers: time, y, x and polarity, from the high bits down.
T_SHIFT, Y_SHIFT, X_SHIFT = 33, 17, 1


class PixelModel:
    """A sensor's pixels. Each call returns an array of `EVENT` in time order, which may be empty."""

    def __init__(
        self,
        width: int,
        height: int,
        seed: int | np.random.Generator = 0,
        threshold: float = 0.2,
        noise_hz: float = 0.3,
        hot_pixels: int = 0,
    ) -> None:
        self._rng = rng = np.random.default_rng(seed)
        self._noise_hz = noise_hz
        shape = (height, width)
        self._steps = rng.normal(threshold, THRESHOLD_SPREAD, (2, *shape)).clip(0.05).astype(np.float32)  # ON, OFF
        leak = LEAK_HZ * self._steps[0] * REFERENCE_US * 1e-6 * rng.lognormal(0, 0.23, shape)
        self._leak = leak.astype(np.float32)
        hot = rng.integers(0, width * height, hot_pixels)
        self._leak.flat[hot] *= rng.uniform(200, 3000, hot.size).astype(np.float32)
        self._state: tuple[Array, Array] | None = None  # low-passed light, and its value at the last event
        self._keys = np.empty(2 * MOST_PER_STEP * width, np.int64)
        self._last_us: int | None = None

    def see(self, frame: Frame) -> Array:
        """The events between the last grey picture and this one, each no later than `frame.t_us`.

        The first picture makes none. Nor does one that follows a jump in time, backward or of over 10 s.
        """
        white = np.iinfo(frame.pixels.dtype).max
        log_light = np.log(frame.pixels * np.float32(1 / white) + np.float32(DARK))
        last_us, self._last_us = self._last_us, frame.t_us
        if last_us is None or not 0 < frame.t_us - last_us <= LONGEST_STEP_US:
            self._state = self._settled(log_light)
            return np.empty(0, EVENT)
        return self.advance(log_light[None], last_us, frame.t_us - last_us)

    def advance(self, log_light: Array, start_us: int, step_us: int) -> Array:
        """The events of consecutive steps, given the float32 log light (steps, height, width) that each ends with."""
        steps, height, width = log_light.shape
        if self._state is None:
            self._state = self._settled(log_light[0])
        share = step_us / REFERENCE_US
        rates = np.float32(1 - LOW_PASS_LEFT ** max(share, 1)), np.float32(share)
        line = count = 0
        while True:
            line, count = _emit(
                log_light, *self._state, self._steps, self._leak, *rates, step_us, line, count, self._keys
            )
            if line == steps * height:
                break
            self._keys = np.concatenate([self._keys, np.empty_like(self._keys)])

        shots = self._rng.poisson(self._noise_hz * log_light.size * step_us * 1e-6)
        t, x, y, p = (self._rng.integers(0, top, shots) for top in (steps * step_us, width, height, 2))
        keys = np.concatenate([self._keys[:count], t << T_SHIFT | y << Y_SHIFT | x << X_SHIFT | p])
        keys.sort()
        events = np.empty(len(keys), EVENT)
        _unpack(keys, start_us, events)
        return events

    def _settled(self, log_light: Array) -> tuple[Array, Array]:
        """Pixels that have long seen this light, each somewhere between its thresholds."""
        offsets = self._rng.uniform(-0.9, 0.9, log_light.shape).astype(np.float32)
        return log_light.copy(), log_light + offsets * self._steps.min(0)


@kernel()
def _emit(
    log_light: Array,
    filtered: Array,
    memory: Array,
    thresholds: Array,
    leak: Array,
    low_pass: np.float32,
    leak_share: np.float32,
    step_us: int,
    first_line: int,
    count: int,
    keys: Array,
) -> tuple[int, int]:
    """Advance from `first_line` until the end, or until `keys` may not hold another row. Return the line and count."""
    steps, height, width = log_light.shape
    before = np.empty(width, np.float32)
    crossed = np.zeros((width + 7) // 8 * 8, np.uint8)
    crossed_by_eights = crossed.view(np.uint64)
    for line in range(first_line, steps * height):
        if count + MOST_PER_STEP * width > len(keys):
            return line, count
        step, y = line // height, line % height
        light, now, levels, leaks = log_light[step, y], filtered[y], memory[y], leak[y]
        on, off = thresholds[0, y], thresholds[1, y]
        for x in range(width):
            before[x] = now[x]
            now[x] += low_pass * (light[x] - now[x])
        for x in range(width):
            levels[x] -= leaks[x] * leak_share
        for x in range(width):
            crossed[x] = (now[x] - levels[x] >= on[x]) | (levels[x] - now[x] >= off[x])
        for eight in range(len(crossed_by_eights)):
            if crossed_by_eights[eight] == 0:
                continue
            for x in range(8 * eight, 8 * eight + 8):
                if not crossed[x]:
                    continue
                after, level = now[x], levels[x]
                rising = after > level
                change = on[x] if rising else -off[x]
                for _ in range(MOST_PER_STEP):
                    level += change
                    share = (level - before[x]) / (after - before[x]) if after != before[x] else 0.5
                    t = step * step_us + int(min(max(share, 0.0), 0.999) * step_us)
                    keys[count] = t << T_SHIFT | y << Y_SHIFT | x << X_SHIFT | rising
                    count += 1
                    if abs(after - level) < abs(change):
                        break
                levels[x] = level
    return steps * height, count


@kernel()
def _unpack(keys: Array, start_us: int, events: Array) -> None:
    for index in range(len(keys)):
        key, event = keys[index], events[index]
        event.t = start_us + (key >> T_SHIFT)
        event.y = (key >> Y_SHIFT) & 0xFFFF
        event.x = (key >> X_SHIFT) & 0xFFFF
        event.p = key & 1
