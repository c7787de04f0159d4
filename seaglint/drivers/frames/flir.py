"""FLIR's FFF frames, alone or one after another in .seq and .csq files. The pixels are the sensor's raw counts."""

import itertools
import struct
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from seaglint.config.input import InputSettings
from seaglint.data import Array, Frame
from seaglint.drivers.checked import check_size
from seaglint.drivers.files import File
from seaglint.drivers.frames.stills import DEFAULT_FPS, assumed_rate, frame_sensor

_PICTURE, _CAMERA = 1, 32  # types of record
_TIME_AT, _RATE_AT = 0x384, 0x464  # in the camera's record
_JPEG_END = b"\xff\xd9"  # a .csq file may lack the padding that its last record declares
_MAX_RECORDS = 1000
_MAX_PADDING = 1 << 16


class FlirFile(File):
    def __init__(self, file: BinaryIO, settings: InputSettings) -> None:
        super().__init__(file, settings)
        start = list(itertools.islice(self._readable(), 9))
        if not start:
            start = [next(self._records())]  # raises the reason
        clocks = [_clock(camera) for _, camera in start]
        steps = np.diff([t_us for t_us, _ in clocks])
        self.timed = not settings.fps and bool((steps > 0).all())
        stated = clocks[0][1] if 0 < clocks[0][1] <= 1000 else None
        measured = 1e6 * len(steps) / float(steps.sum()) if self.timed and len(steps) else None
        if not (settings.fps or measured or stated) and len(start) > 1:
            self.notes.append(assumed_rate(self.name))
        if measured and stated and abs(measured / stated - 1) < 0.1:
            measured = stated
        self.fps = float(settings.fps or measured or stated or DEFAULT_FPS)
        self.sensor = frame_sensor(self._pixels(start[0][0]), self.fps)

    def _readable(self) -> Iterator[tuple[bytes, bytes]]:
        try:
            yield from self._records()
        except (EOFError, ValueError, struct.error):
            return

    def batches(self) -> Iterator[Frame]:
        for index, (picture, camera) in enumerate(self._records()):
            try:
                pixels = self._pixels(picture)
            except Exception:  # FFmpeg's errors among them
                self.skip_damaged("frames")
            else:
                yield Frame(_clock(camera)[0] if self.timed else round(index * 1e6 / self.fps), pixels)

    def _records(self) -> Iterator[tuple[bytes, bytes]]:
        """The picture's record and the camera's, of each frame."""
        start = 0
        while start < self.size:
            self.file.seek(start)
            header = self.read_exactly(32)
            order = ">" if 100 <= int.from_bytes(header[20:24]) < 200 else "<"  # the version tells the byte order
            index_at, entries = struct.unpack_from(f"{order}II", header, 24)
            if entries > _MAX_RECORDS:
                raise ValueError("a frame's header makes no sense")
            self.file.seek(start + index_at)
            index = struct.iter_unpack(f"{order}H10xII12x", self.read_exactly(32 * entries))
            records, end = {_CAMERA: b""}, start + max(32, index_at + 32 * entries)
            for kind, at, length in index:
                if kind:
                    end = max(end, start + at + length)
                if kind in (_PICTURE, _CAMERA):
                    self.file.seek(start + at)
                    records[kind] = self.file.read(min(length, 1 << 26))
                    if len(records[kind]) < length and not records[kind].endswith(_JPEG_END):
                        raise EOFError("it ends within a frame")
            if _PICTURE not in records:
                raise ValueError("a frame has no picture")
            yield records[_PICTURE], records[_CAMERA]
            self.file.seek(end)
            padding = self.file.read(4)
            if padding != b"FFF\0":
                padding += self.file.read(_MAX_PADDING)
            if b"FFF\0" not in padding:
                if len(padding) > _MAX_PADDING or padding.startswith(b"F") or end > self.size + 16:
                    raise EOFError("no frame begins where one should")
                return
            start = end + padding.index(b"FFF\0")

    def _pixels(self, record: bytes) -> Array:
        order = _byte_order(record)
        width, height = struct.unpack_from(f"{order}HH", record, 2)
        check_size(f"a frame of {self.name}", width, height)
        data = record[32:]
        if not data.startswith((b"\xff\xd8\xff", b"\x89PNG")) or len(data) == 2 * width * height:
            return np.frombuffer(data, f"{order}u2", width * height).reshape(height, width).astype(np.uint16)
        from seaglint.drivers.frames.decoding import decode_image

        if data[0] == 0xFF:
            return decode_image("jpegls", data)
        return decode_image("png", data).byteswap()  # FLIR's PNG is little-endian, against the standard


def _byte_order(record: bytes) -> str:
    """A record begins with the number 2."""
    return "<" if record[:1] == b"\2" else ">"


def _clock(camera: bytes) -> tuple[int, int]:
    """A frame's time since 1970 and the camera's frame rate, or zeros."""
    if len(camera) < _RATE_AT + 2:
        return 0, 0
    order = _byte_order(camera)
    seconds, milliseconds = struct.unpack_from(f"{order}II", camera, _TIME_AT)
    return seconds * 1_000_000 + (milliseconds & 0xFFFF) * 1000, struct.unpack_from(f"{order}H", camera, _RATE_AT)[0]
