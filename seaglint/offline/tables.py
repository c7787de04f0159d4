"""Writes messages as CSV and as MOTChallenge text. No file is made until there is a message for it."""

import csv
from dataclasses import fields
from pathlib import Path
from typing import Any, TextIO
from urllib.parse import quote

from seaglint.attachments import Output
from seaglint.messages import Detection, Map, Track


class CsvTable(Output):
    """One row for each detection, or for each track each time that it is listed."""

    def __init__(self, path: Path, family: str) -> None:
        super().__init__()
        self._path, self._family = path, family
        self._columns = [field.name for field in fields(Detection if family == "detections" else Track)]
        self._file: TextIO | None = None

    def send(self, message: Map) -> None:
        if self._file is None:
            self._file = self._path.open("w", encoding="utf-8", newline="")
            self._writer = csv.writer(self._file)
            self._writer.writerow(["recording", "t_us", *self._columns])
        for item in message.get(self._family, ()):
            row = [message["sensor"], message["t_us"], *map(item.get, self._columns)]
            self._writer.writerow(map(_cell, row))

    def close(self) -> None:
        if self._file:
            self._file.close()


class MotFiles(Output):
    """Confirmed tracks. Frames, or an event camera's windows, count from 1, and so do pixels."""

    def __init__(self, path: Path, many: bool) -> None:
        super().__init__()
        self._path, self._many = path, many
        self._recording: str | None = None
        self._file: TextIO | None = None
        self._frame = 0

    def path_of(self, recording: str) -> Path:
        return self._path / f"{quote(recording, safe=' ')}.txt" if self._many else self._path

    def send(self, message: Map) -> None:
        if self._file is None or message["sensor"] != self._recording:
            self.close()
            self._recording, self._frame = message["sensor"], 0
            path = self.path_of(message["sensor"])
            path.parent.mkdir(exist_ok=True)
            self._file = path.open("w", encoding="utf-8")
        self._frame += "detections" in message
        for track in message.get("tracks", ()):
            if track["state"] == "confirmed":
                width, height = track["width"], track["height"]
                box = track["x"] - width / 2 + 1.5, track["y"] - height / 2 + 1.5, width, height, track["score"]
                self._file.write(f"{self._frame},{track['id']},{','.join(f'{n:.2f}' for n in box)},-1,-1,-1\n")

    def close(self) -> None:
        if self._file:
            self._file.close()


def _cell(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from taking a name for a formula."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return round(value, 4) if isinstance(value, float) else value
