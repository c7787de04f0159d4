"""Draws detections and tracks on a recording, as an MP4."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

import av
import cv2
import numpy as np

from seaglint.attachments import Tap
from seaglint.console import events, pictures
from seaglint.data import Array, Batch, Events, Frame, Gap, Sensor, span_us
from seaglint.errors import SeaglintError
from seaglint.messages import Detection, Track

if TYPE_CHECKING:
    from seaglint.pipelines.pipeline import Report

EVENT_FPS = 25
EVENT_EXPOSURE_US = 200_000
HOLD_US = 2_000_000  # an event video lingers on its last picture, since a window's lights are known only at its end
ENCODING = {"preset": "superfast", "crf": "23"}
TICKS_PER_S = 90_000
SMALLEST_PX, LARGEST_PX, CAPTION_PX = 480, 1920, 26
FONT = cv2.FONT_HERSHEY_SIMPLEX
WHITE, CYAN, AMBER, RED, GREY = (235, 235, 235), (90, 220, 255), (255, 200, 60), (255, 80, 70), (170, 170, 170)


class VideoWriter(Tap):
    """One picture for each frame, or 25 for each second of events, at the recording's own times."""

    def __init__(self, path: Path, sensor: Sensor) -> None:
        super().__init__()
        self._path = path
        self._sensor = sensor
        self._view = pictures.View(sensor, EVENT_EXPOSURE_US)
        self._exposure = pictures.Exposure()
        self._waiting: deque[Report] = deque()
        self._detections: list[Detection] = []
        self._tracks: list[Track] = []
        self._blind = False
        fps = min(max(sensor.fps or EVENT_FPS, 0.01), 1000)
        self._step_us = round(1e6 / fps)
        self._offset_us: int | None = None  # from sensor time to the video's, found anew after each gap
        self._video_us = -self._step_us
        self._tick = -1
        self._unshown_us: int | None = None  # the last event's time, until a picture has shown it
        self._last: tuple[Array, int] | None = None

        longest = max(sensor.width, sensor.height)
        self._scale = min(-(-SMALLEST_PX // longest), LARGEST_PX / longest)
        self._size = max(round(sensor.width * self._scale), 1), max(round(sensor.height * self._scale), 1)
        with self._explained():
            self._file = open(path, "wb")  # noqa: SIM115 (by name, FFmpeg would take a colon for a protocol)
            self._container = av.open(self._file, "w", format="mp4")
            rate = Fraction(fps).limit_denominator(1001)
            self._stream = self._container.add_stream("h264", rate, dict(ENCODING))
            self._codec = codec = self._stream.codec_context
            codec.width = -(-max(self._size[0], SMALLEST_PX) // 2) * 2  # H.264 needs even sides
            codec.height = -(-(self._size[1] + CAPTION_PX) // 2) * 2
            codec.pix_fmt = "yuv420p"
            self._stream.time_base = codec.time_base = Fraction(1, TICKS_PER_S)

    def see(self, batch: Batch, reports: "list[Report]") -> None:
        self._waiting.extend(reports)
        if isinstance(batch, Gap):
            self._catch_up()
            self._flush_events()
            self._offset_us = None
        elif isinstance(batch, Frame):
            self._view.add(batch)
            self._catch_up()
            self._show(batch.t_us)
        else:
            self._see_events(batch)

    def close(self) -> None:
        if self._file.closed:
            return
        with self._explained(), self._file, self._container:
            self._catch_up()
            self._flush_events()
            if self._last is None:
                self._show(0)  # a file without a picture would not play
            elif self._sensor.kind == "events" and (self._tracks or self._detections):
                for _ in range(HOLD_US // self._step_us):
                    self._video_us += self._step_us
                    self._write(self._draw(*self._last))
            self._container.mux(self._stream.encode(None))

    def _see_events(self, batch: Events) -> None:
        """A picture is made at the end of each step that has events, so a long silence costs nothing."""
        while len(batch):
            first_us = span_us(batch)[0]
            if self._unshown_us is not None and self._step_end(self._unshown_us) <= first_us:
                self._catch_up(self._step_end(self._unshown_us))
                self._flush_events()
            step, batch = events.split(batch, self._step_end(first_us))
            self._view.add(step)
            self._unshown_us = span_us(step)[1]

    def _step_end(self, t_us: int) -> int:
        return (t_us // self._step_us + 1) * self._step_us

    def _flush_events(self) -> None:
        if self._unshown_us is not None:
            self._show(self._step_end(self._unshown_us))
            self._unshown_us = None

    def _catch_up(self, until_us: float = float("inf")) -> None:
        while self._waiting and self._waiting[0].t_us <= until_us:
            report = self._waiting.popleft()
            self._detections, self._blind = report.detections, bool(report.blind)
            if report.tracks is not None:
                self._tracks = [track for track in report.tracks if track.state != "tentative"]

    def _show(self, t_us: int) -> None:
        if self._offset_us is None:
            self._offset_us = self._video_us + self._step_us - t_us
        self._video_us = t_us + self._offset_us
        grey = self._exposure.apply(self._view.snapshot()())
        method = cv2.INTER_NEAREST if self._scale >= 1 else cv2.INTER_AREA
        self._last = cv2.resize(grey, self._size, interpolation=method), t_us
        self._write(self._draw(*self._last))

    def _draw(self, grey: Array, t_us: int) -> Array:
        canvas = np.zeros((self._codec.height, self._codec.width, 3), np.uint8)
        scene = canvas[: grey.shape[0], : grey.shape[1]]
        scene[:] = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
        for detection in self._detections:
            self._box(scene, detection, 3, CYAN, 1)
        for track in self._tracks:
            colour = GREY if track.state == "lost" else RED if track.alarm else AMBER
            left, top = self._box(scene, track, 8, colour, 2)
            _write_text(scene, _label(track), left, top - 4, colour)
        caption = canvas[-CAPTION_PX:]
        confirmed = sum(track.state == "confirmed" for track in self._tracks)
        _write_text(caption, f"{t_us / 1e6:.2f} s", 6, 18, WHITE)
        if self._blind:
            _write_text(caption, "BLIND", 170, 18, RED)
        else:
            _write_text(caption, f"detections: {len(self._detections)}", 170, 18, CYAN)
            _write_text(caption, f"tracks: {confirmed}", 320, 18, WHITE)
        return canvas

    def _box(self, scene: Array, item: Detection, margin: int, colour: tuple[int, ...], line: int) -> tuple[int, int]:
        x, y = (item.x + 0.5) * self._scale - 0.5, (item.y + 0.5) * self._scale - 0.5
        across, down = item.width * self._scale / 2 + margin, item.height * self._scale / 2 + margin
        corner = round(x - across), round(y - down)
        cv2.rectangle(scene, corner, (round(x + across), round(y + down)), colour, line)
        return corner

    def _write(self, canvas: Array) -> None:
        frame = av.VideoFrame.from_ndarray(canvas, format="rgb24")
        frame.pts = self._tick = max(self._tick + 1, round(self._video_us * TICKS_PER_S / 1e6))
        frame.time_base = Fraction(1, TICKS_PER_S)
        with self._explained():
            self._container.mux(self._stream.encode(frame))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, av.FFmpegError) as error:
            raise SeaglintError(f"Cannot write the video {self._path}: {error.strerror or error}") from error


def _label(track: Track) -> str:
    hz = f" {track.hz:.1f} Hz" if track.hz is not None else ""
    distance = f" {track.range_m:.0f} m" if track.range_m is not None else ""
    return f"#{track.id}{hz}{distance}"


def _write_text(picture: Array, text: str, left: int, baseline: int, colour: tuple[int, ...]) -> None:
    """On black, and moved inside the picture where it would stick out."""
    (width, height), _ = cv2.getTextSize(text, FONT, 0.45, 1)
    left, baseline = max(min(left, picture.shape[1] - width - 2), 0), max(baseline, height + 2)
    cv2.rectangle(picture, (left - 1, baseline - height - 1), (left + width + 1, baseline + 2), (0, 0, 0), cv2.FILLED)
    cv2.putText(picture, text, (left, baseline), FONT, 0.45, colour, 1, cv2.LINE_AA)
