"""The console's end in a sensor's process: pictures, thumbnails and spectra, made only as they are needed."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from copy import copy
from typing import TYPE_CHECKING

from seaglint.attachments import Tap
from seaglint.config.sensor import SensorSettings
from seaglint.console import events, pictures
from seaglint.data import Array, Batch, Frame, Gap, Sensor
from seaglint.messages import Map, Track

if TYPE_CHECKING:
    from seaglint.pipelines.pipeline import Report

log = logging.getLogger(__name__)

LEASE_S = 2.0  # pictures stop this long after the last request
PICTURE_S = 0.16
SPECTRUM_S = 1.0
THUMBNAIL_S = 2.0
CPU_SHARE = 0.03  # of one core: pictures come less often where they would take more
PICTURE_PX = 1280


class Preview(Tap):
    """Asked `{"preview": {"pixels": [[x, y], …]}}`, it sends pictures and those pixels' spectra for a while.

    Each reply is `{"preview": kind, …}`. A track's first thumbnail is sent unasked.
    """

    def __init__(self, sensor: Sensor, settings: SensorSettings, reply: Callable[[Map], None]) -> None:
        super().__init__()
        self._sensor = sensor
        self._reply = reply
        self._top_hz = max(events.TOP_HZ, settings.flicker.band[1])
        self._view = pictures.View(sensor)
        self._exposure = pictures.Exposure()
        self._painter = ThreadPoolExecutor(1, "preview")
        self._painting: Future[None] | None = None
        self._watched_until = self._picture_due = self._spectra_due = self._thumbnails_due = 0.0
        self._picked: list[tuple[int, int]] = []
        self._histories: dict[tuple[int, int], events.History] = {}
        self._confirmed: list[Track] = []
        self._pictured: set[int] = set()
        if sensor.kind == "events":
            events.load_kernels()

    def ask(self, request: Map) -> None:
        if "preview" not in request:
            return
        if self._sensor.kind == "events":
            width, height = self._sensor.width, self._sensor.height
            self._picked = [(x, y) for x, y in request["preview"]["pixels"] if 0 <= x < width and 0 <= y < height]
        self._watched_until = time.monotonic() + LEASE_S

    def see(self, batch: Batch, reports: "list[Report]") -> None:
        now = time.monotonic()
        watched = now < self._watched_until
        if isinstance(batch, Gap) or not watched:
            self._histories = {}
        elif not isinstance(batch, Frame):
            self._follow_pixels(batch, now)
        for report in reports:
            if report.tracks is not None:
                self._confirmed = [track for track in report.tracks if track.state == "confirmed"]
                self._pictured &= {track.id for track in report.tracks}
        self._view.add(batch)
        if not isinstance(batch, Gap) and (self._painting is None or self._painting.done()):
            self._start_painting(now, watched)

    def close(self) -> None:
        self._painter.shutdown()

    def _follow_pixels(self, batch: Array, now: float) -> None:
        self._histories = {pixel: self._histories.get(pixel) or self._history(*pixel) for pixel in self._picked}
        for history in self._histories.values():
            history.add(batch)
        if self._histories and now >= self._spectra_due:
            self._spectra_due = now + SPECTRUM_S
            spectra = [
                {"x": x, "y": y, "step_hz": spectrum.step_hz}
                | {"amplitudes": _rounded(spectrum.amplitudes), "surround": _rounded(spectrum.surround)}
                for (x, y), history in self._histories.items()
                if (spectrum := history.spectrum(x, y, self._top_hz))
            ]
            self._reply({"preview": "spectra", "spectra": spectra})

    def _history(self, x: int, y: int) -> events.History:
        reach, width, height = events.REACH, self._sensor.width, self._sensor.height
        return events.History(
            (max(x - reach, 0), max(y - reach, 0), min(x + reach, width - 1), min(y + reach, height - 1))
        )

    def _start_painting(self, now: float, watched: bool) -> None:
        whole = watched and now >= self._picture_due
        if whole and now >= self._thumbnails_due:
            self._thumbnails_due = now + THUMBNAIL_S
            self._pictured.clear()
        tracks = [copy(track) for track in self._confirmed if track.id not in self._pictured]
        if whole or tracks:
            self._pictured.update(track.id for track in tracks)
            self._painting = self._painter.submit(self._paint, self._view.snapshot(), whole, tracks)

    def _paint(self, snapshot: Callable[[], Array], whole: bool, tracks: list[Track]) -> None:
        began, cpu_before = time.monotonic(), time.thread_time()
        try:
            levels = snapshot()
            if tracks:
                images = [[track.id, pictures.thumbnail(levels, track)] for track in tracks]
                self._reply({"preview": "thumbnails", "images": images})
            if whole:
                picture = pictures.shrink(self._exposure.apply(levels), PICTURE_PX)
                self._reply({"preview": "picture", "image": pictures.encode(picture, ".jpg")})
        except Exception:  # detection matters more than its picture
            if not self.losses["previews_failed"]:
                log.exception("A picture for the console failed")
            self.losses["previews_failed"] += 1
        if whole:
            self._picture_due = began + min(max(PICTURE_S, (time.thread_time() - cpu_before) / CPU_SHARE), 1.0)


def _rounded(values: Array | None) -> list[float] | None:
    return None if values is None else values.astype(float).round(2).tolist()
