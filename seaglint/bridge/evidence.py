"""Saves what a sensor saw from before a track's confirmation to after it."""

import logging
import threading
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from seaglint.attachments import Tap
from seaglint.bridge.clips import ClipFolder, size_of
from seaglint.config.bridge import EvidenceSettings
from seaglint.data import Batch, Events, Frame, Gap, Sensor, count, span_us
from seaglint.errors import SeaglintError
from seaglint.messages import Map, Track, to_map

if TYPE_CHECKING:
    from seaglint.pipelines.pipeline import Report

log = logging.getLogger(__name__)

JOIN_US = 120_000_000  # for this long, a further confirmation lengthens the open clip instead of starting one
MOST_TRACKS = 100  # described beside one clip
MOST_CLIPS = 16  # waiting for a slow disk
OVERHEAD_BYTES = 300  # what Python needs for each batch


@dataclass(slots=True)
class Clip:
    """A run of batches, by their serial numbers."""

    next: int
    stop: int | None  # None while it is open
    opened_us: int
    until_us: int
    description: Map


class Evidence(Tap):
    """One buffer holds both the recent past and what the writer has yet to save, so one limit bounds memory."""

    def __init__(self, name: str, sensor: Sensor, settings: EvidenceSettings) -> None:
        super().__init__()
        # Every key exists from the start, so that the writer never resizes the counter under a reader.
        self.losses.update(evidence_clips_failed=0, evidence_clips_expired=0)
        self.losses.update(evidence_clips_shortened=0, evidence_data_dropped=0)
        self._name, self._memory_bytes = name, settings.memory_mb * 1e6
        self._before_us, self._after_us = round(settings.before_s * 1e6), round(settings.after_s * 1e6)
        self._folder = ClipFolder(settings.folder, name, sensor, int(settings.max_mb * 1e6), self.losses)
        try:
            self._folder.prepare()
        except (OSError, SeaglintError) as error:  # a bad disk must not blind the sensor
            log.error("%s will have no evidence while %s cannot be written: %s", name, self._folder.path, error)
        self._buffer: deque[tuple[int, Events | Frame]] = deque()  # each batch with its last time
        self._first = self._bytes = 0  # the buffer's first serial number, and its size
        self._since = 0  # the serial number at which the clock last went back
        self._forgotten_us: int | None = None  # the last time that was dropped for want of memory
        self._confirmed: set[int] = set()
        self._clips: deque[Clip] = deque()
        self._open: Clip | None = None
        self._closed = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._write, name="evidence", daemon=True)
        self._thread.start()

    def see(self, batch: Batch, reports: "list[Report]") -> None:
        with self._changed:
            if not isinstance(batch, Gap):
                self._keep(batch)
            for report in reports:
                if report.tracks is not None:
                    real = [track for track in report.tracks if track.state != "tentative"]
                    for track in real:
                        if track.id not in self._confirmed:
                            self._cover(track, report.t_us)
                    self._confirmed = {track.id for track in real}
            if self._open and self._buffer[-1][0] >= self._open.until_us:
                self._end_clip()
            self._trim()
            if self._clips:
                self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._end_clip()
            self._closed = True
            self._changed.notify()
        self._thread.join()

    @property
    def _end(self) -> int:
        return self._first + len(self._buffer)

    def _keep(self, batch: Events | Frame) -> None:
        first_us, last_us = span_us(batch)
        if self._buffer and first_us < self._buffer[-1][0]:  # no file can hold both sides of this
            self._end_clip()
            self._since, self._forgotten_us = self._end, None
        self._buffer.append((last_us, batch))
        self._bytes += size_of(batch) + OVERHEAD_BYTES

    def _cover(self, track: Track, t_us: int) -> None:
        """See that a clip covers this confirmation."""
        if self._open and t_us - self._open.opened_us > JOIN_US:
            self._end_clip()
        if self._open is None:
            if len(self._clips) >= MOST_CLIPS or not self._buffer:
                self.losses["evidence_clips_failed"] += 1
                return
            from_us = t_us - self._before_us
            if self._forgotten_us is not None and self._forgotten_us >= from_us:
                self.losses["evidence_clips_shortened"] += 1
            serials = enumerate(self._buffer, self._first)
            start = next((n for n, (last_us, _) in serials if n >= self._since and last_us >= from_us), self._end - 1)
            description = {"sensor": self._name, "utc": time.time(), "dropped": 0, "tracks": []}
            self._open = Clip(start, None, t_us, t_us, description)
            self._clips.append(self._open)
        self._open.until_us = t_us + self._after_us
        if len(tracks := self._open.description["tracks"]) < MOST_TRACKS:
            tracks.append(to_map(track) | {"confirmed_us": t_us})

    def _end_clip(self) -> None:
        if self._open:
            self._open.stop, self._open = self._end, None

    def _trim(self) -> None:
        while len(self._buffer) > 1:
            last_us, batch = self._buffer[0]
            waiting = [clip for clip in self._clips if clip.next == self._first != clip.stop]
            recent = self._first >= self._since and last_us >= self._buffer[-1][0] - self._before_us
            if (waiting or recent) and self._bytes <= self._memory_bytes:
                return
            if recent:
                self._forgotten_us = last_us
            for clip in waiting:
                clip.next += 1
                clip.description["dropped"] += count(batch)
                self.losses["evidence_data_dropped"] += count(batch)
            self._buffer.popleft()
            self._first += 1
            self._bytes -= size_of(batch) + OVERHEAD_BYTES

    def _write(self) -> None:
        while clip := self._next_clip():
            try:
                self._folder.save(self._batches(clip), clip.description)
            except Exception as error:  # whatever went wrong, the next clip is tried
                log.warning("a clip in %s is lost or cut short: %s", self._folder.path, error)
                with self._changed:
                    self.losses["evidence_clips_failed"] += 1
            with self._changed:
                if self._clips.popleft() is self._open:
                    self._open = None

    def _next_clip(self) -> Clip | None:
        with self._changed:
            self._changed.wait_for(lambda: self._clips or self._closed)
            return self._clips[0] if self._clips else None

    def _batches(self, clip: Clip) -> Iterator[Events | Frame]:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: clip.next < self._end or clip.stop is not None)
                if clip.next == clip.stop:
                    return
                batch = self._buffer[clip.next - self._first][1]
                clip.next += 1
            yield batch
