"""Turns frames and events into 8-bit pictures. OpenCV loads with the first one."""

from collections.abc import Callable
from functools import partial

import numpy as np

from seaglint.console import events
from seaglint.data import Array, Batch, Events, Frame, Gap, Sensor, span_us
from seaglint.messages import Detection

EXPOSURE_US = 400_000  # longer than a period of the slowest lights
EXPOSURE_EVENTS = 2_000_000
THUMBNAIL_PX = 96


class View:
    """What a sensor saw last. It holds references only, so that adding costs next to nothing."""

    def __init__(self, sensor: Sensor, exposure_us: int = EXPOSURE_US) -> None:
        self._sensor = sensor
        self._frame: Array | None = None
        self._recent = events.Recent(exposure_us, EXPOSURE_EVENTS)

    def add(self, batch: Batch) -> None:
        if isinstance(batch, Frame):
            self._frame = batch.pixels
        elif not isinstance(batch, Gap):
            first_us, last_us = span_us(batch)
            if first_us < self._recent.end_us:  # the clock jumped back
                self._recent = events.Recent(self._recent.age_us, EXPOSURE_EVENTS)
            self._recent.add(batch, first_us, last_us)

    def snapshot(self) -> Callable[[], Array]:
        """A function that gives this moment's levels, later and in any thread."""
        if (frame := self._frame) is not None:
            return lambda: frame
        return partial(_activity, self._sensor, self._recent.chunks(), self._recent.end_us - self._recent.age_us)


def _activity(sensor: Sensor, batches: list[Events], start_us: int) -> Array:
    """The logarithm of each pixel's count, since glare makes a thousand times the events of a light."""
    import cv2

    exposed = [events.split(batch, start_us)[1] for batch in batches[:1]] + batches[1:]
    return cv2.log(np.add(events.count(exposed, sensor.width, sensor.height), 1, dtype=np.float32))


class Exposure:
    """Stretches levels to 8 bits, and follows the scene slowly enough not to flicker."""

    def __init__(self) -> None:
        self._limits: Array | None = None

    def apply(self, levels: Array) -> Array:
        step = max(1, round((levels.size / 8000) ** 0.5))
        sample = np.sort(levels[::step, ::step], axis=None)
        tail = len(sample) // 200
        limits = sample[[tail, -1 - tail]].astype(float)
        if self._limits is not None:
            limits = 0.8 * self._limits + 0.2 * limits
        self._limits = limits
        return _stretch(levels, limits[0], limits[1] + 0.2 * (limits[1] - limits[0]))  # room for hot spots


def _stretch(levels: Array, low: float, high: float) -> Array:
    import cv2

    gain = 255 / max(high - low, 2)
    return cv2.addWeighted(levels, gain, levels, 0, -gain * low, dtype=cv2.CV_8U)


def shrink(picture: Array, longest: int) -> Array:
    import cv2

    height, width = picture.shape
    if (scale := longest / max(height, width)) >= 1:
        return picture
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


def nearest_pixel(x: float, y: float, width: int, height: int) -> tuple[int, int]:
    return min(max(round(x), 0), width - 1), min(max(round(y), 0), height - 1)


def crop(levels: Array, item: Detection, reach: int) -> Array:
    """The part of the picture within `reach` pixels of an object's centre."""
    x, y = nearest_pixel(item.x, item.y, levels.shape[1], levels.shape[0])
    return levels[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1]


def thumbnail(levels: Array, item: Detection) -> bytes:
    """A PNG of an object and its surroundings, at their own full contrast."""
    patch = crop(levels, item, max(12, round(1.2 * max(item.width, item.height))))
    return encode(shrink(_stretch(patch, float(patch.min()), float(patch.max())), THUMBNAIL_PX), ".png")


def encode(picture: Array, suffix: str) -> bytes:
    import cv2

    options = [cv2.IMWRITE_JPEG_QUALITY, 80] if suffix == ".jpg" else []
    return cv2.imencode(suffix, picture, options)[1].tobytes()
