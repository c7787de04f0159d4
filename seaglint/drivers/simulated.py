"""Simulated sensors: `sim:glare` and `sim:sea`, with options as in `sim:sea?seed=1&wind=6&seconds=30`.

Unlike the studies' scenes, these are endless, and have easy targets from the start.
"""

import time
from collections.abc import Iterator
from itertools import chain
from typing import Any
from urllib.parse import parse_qsl

from pydantic import NonNegativeInt

from seaglint.config.base import Settings
from seaglint.config.loader import from_options
from seaglint.data import Events, Frame, Sensor, span_us
from seaglint.drivers.source import Source
from seaglint.errors import SeaglintError, suggest
from seaglint.simulation.scenes import GlareScene, SeaScene

GLARE = {
    "width": 320,
    "height": 240,
    "seconds": None,
    "power": 10,
    "targets": 4,
    "scatter": True,
    "target_px": 2,
    "target_hz": (3, 6, 8, 12, 17),
}
SEA = {"seconds": None, "fps": 20, "wind": 6, "appear_s": 0, "stay_s": 90, "warmth": 0.3, "range_m": (250, 600)}
TINY_ROWS = 128  # a picture with fewer has cheap waves, and larger targets


class _Playback(Settings):
    seed: NonNegativeInt = 0
    live: bool = False
    """Arrive in real time, as a camera's data does."""


class _GlareAddress(GlareScene, _Playback):
    pass


class _SeaAddress(SeaScene, _Playback):
    pass


class Simulated(Source):
    def __init__(self, sensor: Sensor, batches: Iterator[Events | Frame], seconds: float | None, live: bool) -> None:
        super().__init__(sensor)
        self.live = live
        self._seconds, self._now_us = seconds, 0
        first = next(batches, None)  # kernels compile now, and not once the clock runs
        self._batches = batches if first is None else chain([first], batches)

    def read(self) -> Iterator[Events | Frame]:
        start = time.monotonic()
        for batch in self._batches:
            self._now_us = span_us(batch)[1]
            if self.live:
                time.sleep(max(start + self._now_us * 1e-6 - time.monotonic(), 0))
            yield batch

    def progress(self) -> float | None:
        return None if self._seconds is None else min(self._now_us * 1e-6 / self._seconds, 1.0)


def open_simulated(address: str) -> Source:
    name, _, query = address.partition(":")[2].partition("?")
    openers = {"glare": _open_glare, "sea": _open_sea}
    try:
        if name not in openers:
            raise SeaglintError(f"no such simulation; {suggest(name, list(openers))}")
        pairs = parse_qsl(query, keep_blank_values=True)
        if len(dict(pairs)) < len(pairs):
            raise SeaglintError("an option is given twice")
        return openers[name](dict(pairs))
    except SeaglintError as error:
        raise SeaglintError(f"{address}: {error}") from None


def _open_glare(options: dict[str, Any]) -> Source:
    from seaglint.simulation.glare import Glare

    scene = from_options(_GlareAddress, GLARE | options)
    glare = Glare(scene.seed, scene)
    return Simulated(glare.sensor, (events for events in glare.events() if len(events)), scene.seconds, scene.live)


def _open_sea(options: dict[str, Any]) -> Source:
    from seaglint.simulation import sea

    scene = from_options(_SeaAddress, SEA | options)
    if scene.height < TINY_ROWS:
        radii = tuple(radius * TINY_ROWS / scene.height for radius in scene.radius_m)
        scene = from_options(_SeaAddress, SEA | {"tile": 64, "radius_m": radii} | options)
    frames = (frame for frame, _ in sea.render(scene.seed, scene.fitted()))
    return Simulated(sea.sensor(scene), frames, scene.seconds, scene.live)
