"""Lossless video and TIFF stacks."""

import re
from fractions import Fraction
from types import SimpleNamespace
from typing import Any, BinaryIO

import av

from seaglint.data import Frame, Sensor
from seaglint.drivers.frames.stills import DEFAULT_FPS
from seaglint.drivers.writers.base import Writer

_TICK = bytes.fromhex("2ad7b183")  # Matroska's TimestampScale: three bytes of nanoseconds follow


class MatroskaWriter(Writer):
    """FFV1 with times in microseconds.

    Matroska allows any tick, but FFmpeg writes only milliseconds. So it is given microseconds as if they were
    milliseconds, and the tick that the header declares is corrected.
    """

    longest_silence_us = 2**62

    def __init__(self, file: BinaryIO, sensor: Sensor) -> None:
        super().__init__(file, sensor)
        options = {"write_crc32": "0", "flush_packets": "1", "cluster_size_limit": "0"}
        output: Any = SimpleNamespace(write=file.write, seek=file.seek, tell=file.tell)
        self.container = av.open(output, "w", format="matroska", container_options=options)
        fps = Fraction(sensor.fps or DEFAULT_FPS).limit_denominator(1001)
        self.format = "gray" if sensor.bits == 8 else "gray16le"
        picture: Any = {"width": sensor.width, "height": sensor.height, "pix_fmt": self.format}
        self.stream: Any = self.container.add_stream("ffv1", fps, {"level": "3", "g": "1"}, **picture)
        self.stream.time_base = self.stream.codec_context.time_base = Fraction(1, 1000)
        self.container.start_encoding()
        self._correct_header()

    def _write(self, batch: Frame) -> None:
        frame = av.VideoFrame.from_ndarray(batch.pixels, format=self.format)
        frame.pts, frame.time_base = batch.t_us, Fraction(1, 1000)
        self.container.mux(self.stream.encode(frame))

    def _finish(self) -> None:
        self.container.mux(self.stream.encode())
        self.container.close()
        self._correct_header()

    def _correct_header(self) -> None:
        end = self.file.tell()
        self.file.seek(0)
        header = self.file.read(2048).replace(_TICK + (1_000_000).to_bytes(3), _TICK + (1000).to_bytes(3), 1)
        header = re.sub(rb"(?s)(?<=DURATION\x44\x87.)[-0-9:.]+", lambda text: bytes(len(text[0])), header, count=1)
        self.file.seek(0)
        self.file.write(header)
        self.file.seek(end)


class TiffWriter(Writer):
    survives_kill = False

    def __init__(self, file: BinaryIO, sensor: Sensor) -> None:
        import tifffile

        super().__init__(file, sensor)
        self.stack = tifffile.TiffWriter(file, bigtiff=True)
        self.notes.append(f"{self.name} has no place for frame times")

    def _write(self, batch: Frame) -> None:
        self.stack.write(batch.pixels, contiguous=True, photometric="minisblack")

    def _finish(self) -> None:
        self.stack.close()
