"""Gathers each confirmed track's picture, path and spectrum, for one self-contained page."""

from pathlib import Path
from typing import TYPE_CHECKING

from seaglint.attachments import Tap
from seaglint.console import events, pictures, report_page
from seaglint.console.sightings import Sighting
from seaglint.data import Array, Batch, Events, Frame, Gap, Sensor, count, span_us
from seaglint.errors import SeaglintError
from seaglint.messages import Detection

if TYPE_CHECKING:
    from seaglint.pipelines.pipeline import Report

MAX_TRACKS = 500
BETTER = 1.5  # a track is pictured again once its score has risen by this factor
OVERVIEW_PX = 1280


class ReportWriter(Tap):
    def __init__(self, path: Path, sensor: Sensor, title: str) -> None:
        super().__init__()
        self._path = path
        self._sensor = sensor
        self._summary = report_page.Summary(title, sensor)
        self._view = pictures.View(sensor)
        self._history = self._new_history()
        self._sightings: dict[int, Sighting] = {}
        self._in_sight: list[Sighting] = []
        self._overview: Array | None = None  # the moment with the most tracks in sight
        self._gap = False
        self._last_us: int | None = None
        self._save("")  # fail now, and not after the whole recording

    def see(self, batch: Batch, reports: "list[Report]") -> None:
        if isinstance(batch, Frame):
            self._add(batch)
            for report in reports:
                self._take(report)
            for sighting in self._in_sight:
                sighting.measure(batch)
        elif isinstance(batch, Gap):
            for report in reports:
                self._take(report)
            self._history, self._gap = self._new_history(), True  # missing events would make false lines
        else:
            for report in reports:  # a batch may run on long after a report
                before, batch = events.split(batch, report.t_us)
                self._add(before)
                self._take(report)
            self._add(batch)

    def close(self) -> None:
        levels = self._view.snapshot()() if self._overview is None else self._overview
        picture = pictures.encode(pictures.shrink(pictures.Exposure().apply(levels), OVERVIEW_PX), ".jpg")
        self._summary.left_out = self.losses["report_tracks_left_out"]
        self._save(report_page.render(self._summary, picture, list(self._sightings.values())))

    def _new_history(self) -> events.History:
        return events.History((0, 0, self._sensor.width - 1, self._sensor.height - 1))

    def _add(self, batch: Events | Frame) -> None:
        if not count(batch):
            return
        self._view.add(batch)
        if not isinstance(batch, Frame):
            self._history.add(batch)
        first_us, last_us = span_us(batch)
        self._summary.gaps += self._gap
        self._summary.duration_us += last_us - (first_us if self._gap or self._last_us is None else self._last_us)
        self._last_us, self._gap = last_us, False

    def _take(self, report: "Report") -> None:
        self._summary.reports += 1
        self._summary.detections += len(report.detections)
        if _best_score(report.detections) > _best_score(self._summary.strongest):
            self._summary.strongest = report.detections
        if report.blind:
            self._summary.blind += 1
            self._summary.blind_reason = report.blind
        if report.tracks is None:
            return
        self._in_sight = []
        for track in report.tracks:
            if track.state == "confirmed":
                sighting = self._sightings.setdefault(track.id, Sighting(track, report.t_us, track.score))
                sighting.update(track, report.t_us)
                self._in_sight.append(sighting)
        self._picture([s for s in self._in_sight if not s.thumbnail or s.track.score > BETTER * s.pictured_score > 0])
        if len(self._sightings) > MAX_TRACKS:
            self._drop_weakest({track.id for track in report.tracks})

    def _picture(self, sightings: list[Sighting]) -> None:
        if not sightings:
            return
        levels = self._view.snapshot()()
        if len(self._in_sight) >= len(self._summary.pictured):
            self._overview = levels
            self._summary.pictured = {sighting.track.id: sighting.track for sighting in self._in_sight}
        for sighting in sightings:
            track = sighting.track
            sighting.thumbnail, sighting.pictured_score = pictures.thumbnail(levels, track), track.score
            x, y = pictures.nearest_pixel(track.x, track.y, self._sensor.width, self._sensor.height)
            top_hz = max(events.TOP_HZ, 1.25 * (track.hz or 0))
            sighting.spectrum = self._history.spectrum(x, y, top_hz) or sighting.spectrum

    def _drop_weakest(self, current: set[int]) -> None:
        """Only tracks that have ended, so that each is counted once. The tracker bounds the rest."""
        ended = sorted((s.best_score, track_id) for track_id, s in self._sightings.items() if track_id not in current)
        for _, track_id in ended[: len(self._sightings) - MAX_TRACKS]:
            del self._sightings[track_id]
            self.losses["report_tracks_left_out"] += 1

    def _save(self, page: str) -> None:
        try:
            Path(self._path).write_text(page, encoding="utf-8", errors="replace")
        except OSError as error:
            raise SeaglintError(f"Cannot write the report {self._path}: {error.strerror}") from error


def _best_score(detections: list[Detection]) -> float:
    return max((detection.score for detection in detections), default=float("-inf"))
