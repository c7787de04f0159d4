"""One sensor's folder of evidence clips, kept under a cap."""

import json
import os
import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from seaglint.data import Events, Frame, Sensor
from seaglint.drivers.writers import open_writer
from seaglint.errors import SeaglintError
from seaglint.messages import Map

SUFFIXES = {"events": ".aedat4", "frames": ".mkv"}  # lossless, and readable even if the writer is killed
OWN_FILE = re.compile(r"(\d{6,})_\d{8}T\d{6}Z_track\d+\.(aedat4|mkv|json)")
RESERVE_BYTES = 100_000  # for a clip's description, header and index


def size_of(batch: Events | Frame) -> int:
    return (batch.pixels if isinstance(batch, Frame) else batch).nbytes


class ClipFolder:
    """Clips are numbered, so that the oldest is known whatever the wall clock did. No other file is ever touched."""

    def __init__(self, parent: Path, name: str, sensor: Sensor, cap_bytes: int, losses: Counter[str]) -> None:
        self.path = parent / re.sub(r"[^\w -]", lambda odd: f"%{ord(odd[0]):02X}", name)
        self._sensor, self._cap, self._losses = sensor, cap_bytes, losses

    def prepare(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        if not os.access(self.path, os.W_OK):
            raise SeaglintError("the folder is not writable")

    def save(self, batches: Iterable[Events | Frame], description: Map) -> None:
        """Write a clip as its batches come. `description` may grow meanwhile, and is written beside it."""
        self.prepare()
        older = self._older()
        number = older[-1][0] + 1 if older else 1
        when = datetime.fromtimestamp(description["utc"], UTC)
        stem = self.path / f"{number:06d}_{when:%Y%m%dT%H%M%SZ}_track{description['tracks'][0]['id']}"
        clip, notes = stem.with_suffix(SUFFIXES[self._sensor.kind]), stem.with_suffix(".json")
        room = self._cap - RESERVE_BYTES - sum(size for _, size, _ in older)
        begun = False
        try:
            with open_writer(clip, self._sensor) as writer:
                _describe(notes, description, complete=False)
                for batch in batches:
                    needed = writer.file.tell() + 2 * size_of(batch)  # noise can grow when it is compressed
                    while needed > room and older:
                        room += self._delete(older)
                    if needed > room:
                        raise SeaglintError("the clip alone is larger than evidence.max_mb")
                    writer.write(batch)
                    begun = True
                os.fsync(writer.file.fileno())
            _describe(notes, description, complete=True)
        finally:
            if not begun:
                clip.unlink(missing_ok=True)
                notes.unlink(missing_ok=True)

    def _older(self) -> deque[tuple[int, int, dict[Path, int]]]:
        """Each clip's number, bytes and files, oldest first."""
        clips: dict[int, dict[Path, int]] = defaultdict(dict)
        for path in self.path.iterdir():
            if (match := OWN_FILE.fullmatch(path.name)) and path.is_file():
                with suppress(FileNotFoundError):
                    clips[int(match[1])][path] = path.stat().st_size
        return deque((number, sum(files.values()), files) for number, files in sorted(clips.items()))

    def _delete(self, older: deque[tuple[int, int, dict[Path, int]]]) -> int:
        _, size, files = older.popleft()
        for path in files:
            path.unlink(missing_ok=True)
        self._losses["evidence_clips_expired"] += 1
        return size


def _describe(path: Path, description: Map, complete: bool) -> None:
    path.write_text(json.dumps(description | {"complete": complete}) + "\n")
