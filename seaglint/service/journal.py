"""A rotating JSON Lines record of confirmed tracks and of sensors' states."""

import errno
import json
import logging
import os
import queue
import threading
import time
from contextlib import suppress
from pathlib import Path

from seaglint.attachments import Output
from seaglint.config.records import JournalSettings
from seaglint.errors import SeaglintError
from seaglint.messages import Map

log = logging.getLogger(__name__)

FILES = 10  # share the cap, so a rotation drops a tenth of the record
MOST_WAITING = 10_000
CLOSE_S = 3.0  # the longest that a hung disk may delay the daemon's exit
STAMP = ("utc", "t_us", "daemon", "boot", "sensor")


class RotatingFile:
    """Holds only whole lines, in files that together stay under a cap."""

    def __init__(self, path: Path, cap_bytes: int) -> None:
        self._paths = [path, *(path.with_name(f"{path.name}.{n}") for n in range(1, FILES))]
        self._cap, self._share = cap_bytes, cap_bytes // FILES

    def touch(self) -> None:
        """Make the file, and end a line that a power cut left unfinished."""
        self._paths[0].parent.mkdir(parents=True, exist_ok=True)
        with self._paths[0].open("ab+") as file:
            if file.tell() and os.pread(file.fileno(), 1, file.tell() - 1) != b"\n":
                file.write(b"\n")

    def append(self, line: bytes, sync: bool) -> None:
        """Write the whole line or, raising OSError, none of it. Opening each time survives a deleted file."""
        if len(line) > self._share:
            raise OSError(errno.EFBIG, "a record is too large for journal.max_mb")
        if _size(self._paths[0]) + len(line) > self._share:
            self._rotate()
        with self._paths[0].open("ab", buffering=0) as file:
            start = file.tell()
            if file.write(line) != len(line):
                file.truncate(start)
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            if sync:
                os.fsync(file.fileno())

    def _rotate(self) -> None:
        for newer, older in reversed(list(zip(self._paths, self._paths[1:], strict=False))):
            with suppress(FileNotFoundError):
                newer.replace(older)
        room = self._cap - self._share
        for path in self._paths[1:]:  # matters after the cap was lowered
            room -= _size(path)
            if room < 0:
                path.unlink(missing_ok=True)


class Journal(Output):
    """Chooses records in the supervisor's loop, and writes them in a thread."""

    def __init__(self, settings: JournalSettings) -> None:
        super().__init__()
        self.losses["journal_records"] = 0  # so that the writer never resizes the counter under the supervisor
        self._settings = settings
        self._file = RotatingFile(settings.path, int(settings.max_mb * 1e6))
        try:
            self._file.touch()
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):  # a full disk must not keep the daemon from starting
                raise SeaglintError(f"cannot write the journal {settings.path}: {error.strerror}") from error
        self._states: dict[str, tuple[str, str | None, float]] = {}  # by sensor: state, reason, and when recorded
        self._tracks: dict[str, dict[int, tuple[Map, float]]] = {}  # by sensor and id: as last seen, and when recorded
        self._waiting: queue.SimpleQueue[Map | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._write, name="journal", daemon=True)
        self._thread.start()

    def send(self, message: Map) -> None:
        if "tracks" in message:
            self._note_tracks(message)
        elif "state" in message:
            self._note_health(message)

    def close(self) -> None:
        self._waiting.put(None)
        self._thread.join(CLOSE_S)

    def _note_tracks(self, message: Map) -> None:
        now, before, after = time.monotonic(), self._tracks.get(message["sensor"], {}), {}
        for track in message["tracks"]:
            if track["state"] == "tentative":
                continue
            last, recorded = before.pop(track["id"], ({}, now))
            changed = any(track.get(key) != last.get(key) for key in ("state", "alarm", "zone"))
            if changed or now - recorded >= self._settings.interval_s:
                self._record("track", message, track)
                recorded = now
            after[track["id"]] = track, recorded
        for last, _ in before.values():
            self._record("track", message, last | {"state": "gone", "alarm": False})
        self._tracks[message["sensor"]] = after

    def _note_health(self, message: Map) -> None:
        now, state, reason = time.monotonic(), message["state"], message.get("reason")
        last_state, last_reason, recorded = self._states.get(message["sensor"], (None, None, now))
        if state != last_state or (reason != last_reason and now - recorded >= self._settings.interval_s):
            self._states[message["sensor"]] = state, reason, now
            kept = {key: message[key] for key in ("state", "reason", "restarts") if key in message}
            self._record("sensor", message, kept | {"losses": dict(message.get("losses", {}))})

    def _record(self, event: str, message: Map, content: Map) -> None:
        if self._waiting.qsize() >= MOST_WAITING:
            self.losses["journal_records"] += 1
        else:
            self._waiting.put({"event": event} | {key: message.get(key) for key in STAMP} | content)

    def _write(self) -> None:
        failing = False
        while (record := self._waiting.get()) is not None:
            try:
                if failing:
                    self._file.touch()
                self._file.append(json.dumps(record).encode() + b"\n", sync=self._waiting.qsize() == 0)
                failing = False
            except OSError as error:
                self.losses["journal_records"] += 1
                if not failing:
                    log.warning("the journal %s is losing records: %s", self._settings.path, error.strerror)
                failing = True


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
