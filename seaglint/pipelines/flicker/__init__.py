"""Flickering lights behind glare, from an event camera.

Events are kept by pixel (`store`) as a window slides over them (`stream`). A detector scores the window (`surround`,
`published`), its best cells become `candidates`, and `lights` gives each a `footprint` and tests its `rhythm`.
"""

import operator
from collections import Counter
from typing import Any

import numpy as np

from seaglint.config.detectors import FLICKER
from seaglint.config.flicker import FlickerSettings
from seaglint.config.loader import from_options
from seaglint.config.sensor import PipelineSettings
from seaglint.data import Array, Events, Sensor
from seaglint.errors import SeaglintError
from seaglint.pipelines.detector import Detector
from seaglint.pipelines.flicker import inputs
from seaglint.pipelines.flicker.search import Search
from seaglint.pipelines.flicker.store import MAX_EVENTS, Store
from seaglint.pipelines.flicker.stream import FlickerDetector, first_edge, held_us
from seaglint.pipelines.flicker.window import Window


def detector(name: str, sensor: Sensor, settings: PipelineSettings) -> Detector:
    return FlickerDetector(name, sensor, settings)


def flicker_scores(
    events: Any, width: int, height: int, detector: str = "surround", *, threads: int = 2, **settings: Any
) -> Array:
    """Score each pixel over the first window (5 s) of some events. Higher is more like a flickering light.

    `events` is a structured array or a mapping with t (µs), x, y and p, or a series of those in order of time, such
    as an open recording. `settings` are those of the `[flicker]` table. Returns float32, (height, width).
    """
    if detector not in FLICKER:
        raise SeaglintError(f"{detector!r} is not a flicker detector; choose from {', '.join(FLICKER)}")
    try:
        width, height = operator.index(width), operator.index(height)
    except TypeError:
        raise SeaglintError(f"width and height must be whole numbers, not {width!r} and {height!r}") from None
    flicker = from_options(FlickerSettings, settings)
    threads = from_options(PipelineSettings, {"threads": threads}).threads
    search = Search(detector, width, height, flicker, threads, Counter())
    store, start_us, last_us = Store(width, height), None, 0
    for batch in inputs.batches(events):
        earliest, latest = int(batch["t"].min()), int(batch["t"].max())
        start_us = first_edge(earliest, flicker) if start_us is None else start_us
        if earliest < start_us:
            raise SeaglintError(f"the batches are out of order: one starts at {earliest} µs, before the first")
        last_us = max(last_us, latest - start_us)
        if earliest - start_us >= flicker.window_us:
            break
        _add(store, batch, start_us, start_us + flicker.window_us, latest)
    if (duration_us := held_us(last_us, flicker)) == 0:
        return np.zeros((height, width), np.float32)
    return search.scores(Window(store, duration_us, flicker.bin_us))


def _add(store: Store, batch: Events, start_us: int, end_us: int, latest_us: int) -> None:
    batch = batch if latest_us < end_us else batch[batch["t"] < end_us]
    if (taken := store.add(batch, start_us, end_us)) == len(batch):
        return
    if len(store) == MAX_EVENTS:
        raise SeaglintError(f"one window holds over {MAX_EVENTS:,} events: set a shorter window_s")
    raise SeaglintError(
        f"an event at x = {batch['x'][taken]}, y = {batch['y'][taken]} lies outside a sensor of "
        f"width {store.width} and height {store.height}"
    )
