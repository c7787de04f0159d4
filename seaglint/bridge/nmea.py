"""Shows confirmed tracks on a chart plotter, as a radar shows its targets."""

import logging
import math
import time
from collections import deque
from dataclasses import dataclass

from seaglint.attachments import Output
from seaglint.bridge import sentences
from seaglint.bridge.plotters import open_plotters
from seaglint.config.bridge import NmeaSettings
from seaglint.messages import Map

log = logging.getLogger(__name__)

INTERVAL_S = 1.0  # between the sentences of one target
SILENT_S = 5.0  # a target ends when its sensor has not spoken of it for this long
ENDINGS = 3  # an ending is repeated, since one lost datagram would leave a ghost on the chart
WARN_EVERY_S = 600.0
ADVICE = {
    "nmea_no_range": "a track has no range: its sensor needs a mount, and a horizon in view or mount.tilt_deg",
    "nmea_no_heading": "a track has no true bearing: it needs a fresh heading from [navigation], or nmea.relative",
    "nmea_no_number": "every target number is in use",
}


@dataclass(slots=True)
class Target:
    number: int
    track: Map  # as last seen
    utc: float
    seen: float
    sent: float = -math.inf
    endings_left: int | None = None  # None while it is tracked


Key = tuple[str, int]  # sensor and track id


class NmeaOutput(Output):
    """Health messages come every second, so `send` also serves as the clock."""

    def __init__(self, settings: NmeaSettings) -> None:
        super().__init__()
        self._settings = settings
        self._plotters = open_plotters(settings.endpoint, self.losses)
        self._free = deque(range(settings.first_number, settings.last_number + 1))  # the longest unused first
        self._targets: dict[Key, Target] = {}
        self._outbox: list[bytes] = []
        self._warned: dict[str, float] = {}

    def send(self, message: Map) -> None:
        now = time.monotonic()
        if "tracks" in message:
            self._follow(message, now)
        elif message.get("state") in ("starting", "blind", "ended"):
            self._end_all_but(message["sensor"], set())
        elif "state" not in message:
            return
        for key, target in list(self._targets.items()):
            if now - target.seen > SILENT_S:
                self._end(target)
            if now - target.sent >= INTERVAL_S:
                self._say(key, now)
        self._flush()

    def close(self) -> None:
        for key in list(self._targets):
            self._release(key)
        self._flush()
        self._plotters.close()

    def _follow(self, message: Map, now: float) -> None:
        sensor = message["sensor"]
        tracks = [track for track in message["tracks"] if track["state"] == "confirmed" and self._can_plot(track, now)]
        self._end_all_but(sensor, {track["id"] for track in tracks})
        for track in sorted(tracks, key=lambda track: not track.get("alarm")):
            key = sensor, track["id"]
            if target := self._targets.get(key):
                if target.endings_left is not None:
                    target.endings_left, target.sent = None, -math.inf
                target.track, target.utc, target.seen = track, message["utc"], now
            elif self._free or self._make_room(track):
                self._targets[key] = Target(self._free.popleft(), track, message["utc"], now)
            else:
                self._refuse("nmea_no_number", now)

    def _can_plot(self, track: Map, now: float) -> bool:
        if "range_m" not in track:
            self._refuse("nmea_no_range", now)
        elif "true_bearing_deg" not in track and not self._settings.relative:
            self._refuse("nmea_no_heading", now)
        else:
            return True
        return False

    def _refuse(self, cause: str, now: float) -> None:
        self.losses[cause] += 1
        if now - self._warned.get(cause, -math.inf) > WARN_EVERY_S:
            self._warned[cause] = now
            log.warning("not shown on the plotter: %s", ADVICE[cause])

    def _make_room(self, track: Map) -> bool:
        """Free the number of a target that has ended or, for an alarm, of one that raises none."""
        spare = [key for key, target in self._targets.items() if target.endings_left is not None]
        if not spare and track.get("alarm"):
            spare = [key for key, target in self._targets.items() if not target.track.get("alarm")]
        if spare:
            self._release(spare[0])
        return bool(spare)

    def _end_all_but(self, sensor: str, ids: set[int]) -> None:
        for (owner, track_id), target in self._targets.items():
            if owner == sensor and track_id not in ids:
                self._end(target)

    def _end(self, target: Target) -> None:
        if target.endings_left is None:
            target.endings_left, target.sent = ENDINGS, -math.inf

    def _release(self, key: Key) -> None:
        """End a target with one last sentence."""
        self._targets[key].endings_left = 1
        self._say(key, math.inf)

    def _say(self, key: Key, now: float) -> None:
        target = self._targets[key]
        track, target.sent = target.track, now
        head = target.number, sentences.target_name(*key), "T" if target.endings_left is None else "L", target.utc
        true = "true_bearing_deg" in track
        bearing = track["true_bearing_deg" if true else "bearing_deg"]
        self._outbox.append(sentences.ttm(*head, track["range_m"], bearing, true))
        if self._settings.tll and "latitude" in track:
            self._outbox.append(sentences.tll(*head, track["latitude"], track["longitude"]))
        if target.endings_left is not None:
            target.endings_left -= 1
            if target.endings_left == 0:
                self._free.append(self._targets.pop(key).number)

    def _flush(self) -> None:
        self._plotters.send(self._outbox)
        self._outbox = []
