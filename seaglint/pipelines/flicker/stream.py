"""Slides a window over a stream of events."""

from collections import Counter
from math import ceil

import numpy as np

from seaglint.config.flicker import LEAST_CYCLES, FlickerSettings
from seaglint.config.sensor import PipelineSettings
from seaglint.data import EVENT, Events, Sensor
from seaglint.pipelines.detector import Detector, Observation, TrackPolicy
from seaglint.pipelines.flicker import store
from seaglint.pipelines.flicker.lights import SURE_SCORE
from seaglint.pipelines.flicker.search import Search
from seaglint.pipelines.flicker.window import Window


def first_edge(t_us: int, settings: FlickerSettings) -> int:
    """Where a window starts whose first event is at `t_us`: on the grid of bins."""
    return t_us - t_us % max(round(settings.bin_us), 1)


def held_us(last_us: int, settings: FlickerSettings) -> int:
    """How long a window is whose data ends `last_us` after its start; 0 if no wanted light could show in it."""
    if last_us >= 0.99 * settings.window_us:
        return settings.window_us
    duration_us = min(ceil(ceil((last_us + 1) / settings.bin_us) * settings.bin_us), settings.window_us)
    return duration_us if duration_us * settings.band[1] >= LEAST_CYCLES * 1e6 else 0


class FlickerDetector(Detector):
    """Reports each window when an event beyond it arrives. Data that ends early is scored over what it has."""

    def __init__(self, name: str, sensor: Sensor, settings: PipelineSettings) -> None:
        self._settings = settings.flicker
        self._search = Search(name, sensor.width, sensor.height, settings.flicker, settings.threads, self.losses)
        self._store = store.Store(sensor.width, sensor.height)
        self._start_us: int | None = None
        self._last_us = 0
        self._scored_us: int | None = None  # the end of the last window, if there was one since the last gap
        window_s, hop_s = self._settings.window_us / 1e6, self._settings.hop_us / 1e6
        # Windows overlap, so one chance line can show in several. A faint light must outlast a whole window.
        self.policy = TrackPolicy(
            confirm_s=0.99 * window_s,
            sure_score=SURE_SCORE,
            tentative_s=2.5 * hop_s,
            lost_s=3.5 * hop_s,
            forget_s=max(15, 3 * window_s),
        )
        _compile(name)

    def feed(self, batch: Events) -> list[Observation]:
        observations = []
        window_us, hop_us = self._settings.window_us, self._settings.hop_us
        while len(batch):
            if self._start_us is None:
                self._start_us = first_edge(int(batch["t"][0]), self._settings)
            end_us = min(self._start_us + window_us, np.iinfo(np.int64).max)
            if taken := self._store.add(batch, self._start_us, end_us):
                self._last_us = max(self._last_us, int(batch["t"][taken - 1]) - self._start_us)
                batch = batch[taken:]
            elif len(self._store) == store.MAX_EVENTS:
                self.losses["windows_cut_short"] += 1
                observations += self.gap()
            elif (t_us := int(batch["t"][0])) < self._start_us + window_us:  # too early, or outside the sensor
                self.losses["events_unscored"] += 1
                batch = batch[1:]
            else:
                observations.append(self._observe(self._start_us, window_us))
                if len(self._store) == 0:  # a long silence needs only one empty window
                    self._start_us += max((t_us - end_us) // hop_us, 0) * hop_us
                self._store.slide(hop_us)
                self._start_us += hop_us
                self._last_us = max(self._last_us - hop_us, 0)
        return observations

    def gap(self) -> list[Observation]:
        """Score what precedes the gap, and start anew: a spectrum across missing events has false lines."""
        observations = []
        if self._start_us is not None:
            settings, duration_us = self._settings, held_us(self._last_us, self._settings)
            if duration_us == 0:
                self.losses["events_unscored"] += len(self._store)
                reason = f"the data is in pieces too short to show a light of {settings.band[1]:g} Hz"
                observations.append(Observation(self._start_us + self._last_us + 1, [], blind=reason))
            elif self._scored_us is None or self._start_us + duration_us - self._scored_us >= min(
                settings.hop_us / 2, settings.window_us / 10
            ):  # a shorter tail would only repeat the last window
                observations.append(self._observe(self._start_us, duration_us))
        self._store.clear()
        self._start_us, self._last_us, self._scored_us = None, 0, None
        return observations

    def finish(self) -> list[Observation]:
        return self.gap()

    def _observe(self, start_us: int, duration_us: int) -> Observation:
        self._scored_us = start_us + duration_us
        if len(self._store) == 0:
            return Observation(self._scored_us, [])
        window = Window(self._store, duration_us, self._settings.bin_us)
        lights = sorted(self._search.lights(window), key=lambda light: -light.score)
        return Observation(self._scored_us, [light.detection(window.seconds) for light in lights if light.wanted])


def _compile(name: str) -> None:
    """Run every kernel once, on one blinking pixel."""
    events = np.zeros(100, EVENT)
    events["t"], events["x"], events["y"], events["p"] = np.arange(100) * 10_000, 8, 8, np.arange(100) // 5 % 2
    tiny = store.Store(16, 16)
    tiny.add(events, 0, 1_000_000)
    Search(name, 16, 16, FlickerSettings(), 1, Counter()).lights(Window(tiny, 1_000_000, 5000.0))
    tiny.slide(1)
