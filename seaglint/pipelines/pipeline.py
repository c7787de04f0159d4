"""The one path from a batch to tracks, for the daemon, `detect` and evaluation alike."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from seaglint.config.sensor import PipelineSettings
from seaglint.data import Batch, Gap, Sensor
from seaglint.messages import Detection, Track
from seaglint.pipelines.detector import Horizon, Observation
from seaglint.pipelines.ranging import Ranger
from seaglint.pipelines.registry import build_detector, choose_detector
from seaglint.pipelines.tracking import Tracker
from seaglint.pipelines.zones import Zones

TRACKS_EVERY_US = 200_000


@dataclass(slots=True)
class Report:
    """What one window or frame showed."""

    t_us: int
    detections: list[Detection]
    tracks: list[Track] | None  # the whole list, when it is due or a track's state has changed
    blind: str | None = None
    horizon: Horizon | None = None


class Pipeline:
    def __init__(self, sensor: Sensor, settings: PipelineSettings | None = None, first_id: int = 1) -> None:
        settings = settings or PipelineSettings()
        self.detector_name = choose_detector(settings.detector, sensor.kind)
        self.detector = build_detector(self.detector_name, sensor, settings)
        self.tracker = Tracker(self.detector.policy, first_id)
        self._zones = Zones(settings.zones, sensor)
        self._ranger = Ranger(settings.mount, sensor) if settings.mount else None
        self.tracks_every_us = TRACKS_EVERY_US
        self._max_detections = settings.max_detections
        self._capped: Counter[str] = Counter()
        self._listed_us: int | None = None
        self._listed_states: list[tuple[int, str]] = []
        self._unlisted: tuple[int, list[Track], Horizon | None] | None = None

    @property
    def losses(self) -> Counter[str]:
        return self._capped + self.detector.losses + self.tracker.losses

    def feed(self, batch: Batch) -> list[Report]:
        if not isinstance(batch, Gap):
            return [self._report(observation) for observation in self.detector.feed(batch)]
        reports = [self._report(observation) for observation in self.detector.gap()]
        self.tracker.gap()
        return reports

    def finish(self) -> list[Report]:
        return [self._report(observation) for observation in self.detector.finish()]

    def unlisted_tracks(self) -> tuple[int, list[Track]] | None:
        """The time and tracks of the latest report, if it left them out."""
        if self._unlisted is None:
            return None
        t_us, tracks, horizon = self._unlisted
        self._place(tracks, horizon)
        return t_us, tracks

    def run(self, batches: Iterable[Batch]) -> Iterator[Report]:
        for batch in batches:
            yield from self.feed(batch)
        yield from self.finish()

    def _report(self, observation: Observation) -> Report:
        detections = self._zones.keep(observation.detections)
        if len(detections) > self._max_detections:
            self._capped["detections_capped"] += len(detections) - self._max_detections
            detections = heapq.nlargest(self._max_detections, detections, key=lambda detection: detection.score)
        observation.detections = detections
        tracks = self.tracker.update(observation)
        t_us = int(observation.t_us)
        states: list[tuple[int, str]] = [(track.id, track.state) for track in tracks if track.state != "tentative"]
        listed_lately = self._listed_us is not None and 0 <= t_us - self._listed_us < self.tracks_every_us
        if listed_lately and states == self._listed_states:
            self._unlisted = t_us, tracks, observation.horizon
            return Report(t_us, detections, None, observation.blind, observation.horizon)
        self._listed_us, self._listed_states, self._unlisted = t_us, states, None
        self._place(tracks, observation.horizon)
        return Report(t_us, detections, tracks, observation.blind, observation.horizon)

    def _place(self, tracks: list[Track], horizon: Horizon | None) -> None:
        self._zones.mark(tracks)
        if self._ranger:
            self._ranger.locate(tracks, horizon)
