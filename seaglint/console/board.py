"""The newest of everything that a browser shows. Nothing queues: a slow reader only skips more."""

import threading
import time
from collections import Counter, defaultdict
from dataclasses import dataclass

from seaglint.console.alarms import Alarms
from seaglint.messages import Map

MAX_THUMBNAILS = 400  # for each sensor


@dataclass(frozen=True, slots=True)
class Entry:
    version: int
    posted: float  # on the monotonic clock
    kind: str
    sensor: str | None
    body: object
    image: bytes


class Board:
    """The supervisor posts, and the web server's thread reads."""

    def __init__(self, losses: Counter[str]) -> None:
        self._lock = threading.Lock()
        self._version = 0
        self._entries: dict[tuple[str, str | None], Entry] = {}
        self._thumbnails: defaultdict[str, dict[int, Entry]] = defaultdict(dict)
        self._alarms = Alarms(losses)
        self._post("alarms", None, [])

    def post_message(self, message: Map) -> None:
        kind = message["topic"].partition("/")[0]
        if kind not in ("tracks", "health"):
            return
        with self._lock:
            self._post(kind, message["sensor"], message)
            before = self._alarms.pending
            self._alarms.see(message)
            if self._alarms.pending is not before:
                self._post("alarms", None, self._alarms.pending)

    def post_preview(self, sensor: str, reply: Map) -> None:
        with self._lock:
            if reply["preview"] != "thumbnails":
                self._post(reply["preview"], sensor, reply.get("spectra"), reply.get("image", b""))
                return
            thumbnails = self._thumbnails[sensor]
            for track_id, image in reply["images"]:
                thumbnails.pop(track_id, None)
                thumbnails[track_id] = self._entry("thumbnail", sensor, track_id, image)
                if len(thumbnails) > MAX_THUMBNAILS:
                    del thumbnails[next(iter(thumbnails))]

    def acknowledge(self, number: int) -> None:
        with self._lock:
            self._alarms.acknowledge(number)
            self._post("alarms", None, self._alarms.pending)

    def since(self, version: int) -> list[Entry]:
        """What is newer than a version, oldest first."""
        with self._lock:
            if version == self._version:
                return []
            groups = [self._entries.values(), *(group.values() for group in self._thumbnails.values())]
            newer = [entry for group in groups for entry in group if entry.version > version]
        return sorted(newer, key=lambda entry: entry.version)

    def _post(self, kind: str, sensor: str | None, body: object, image: bytes = b"") -> None:
        self._entries[kind, sensor] = self._entry(kind, sensor, body, image)

    def _entry(self, kind: str, sensor: str | None, body: object, image: bytes) -> Entry:
        self._version += 1
        return Entry(self._version, time.monotonic(), kind, sensor, body, image)
