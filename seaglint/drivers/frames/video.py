"""Any video or single image that FFmpeg reads."""

import itertools
import os
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any, BinaryIO

import av
from av.video.reformatter import VideoReformatter

from seaglint.config.input import InputSettings
from seaglint.data import Frame
from seaglint.drivers.files import File
from seaglint.drivers.frames.decoding import LIMITS, grey, nominal_fps, time_us
from seaglint.drivers.frames.stills import DEFAULT_FPS, assumed_rate, frame_sensor
from seaglint.errors import SeaglintError

_A_FRAME_TO_A_PACKET = {"ffv1", "ffvhuff", "huffyuv", "jpegls", "mjpeg", "png", "prores", "rawvideo"}
_MATROSKA_SEGMENT = bytes.fromhex("1853806701")  # with the first byte of an eight-byte length


class VideoFile(File):
    skimming = False

    def __init__(self, file: BinaryIO, settings: InputSettings) -> None:
        super().__init__(file, settings)
        self.start = file.read(128)
        file.seek(0)
        # Without the name, FFmpeg goes by content alone. Without protocols, a playlist opens nothing else.
        nameless: Any = SimpleNamespace(read=file.read, seek=self._seek, tell=file.tell)
        try:
            self.container = av.open(nameless, "r", options=LIMITS | {"protocol_whitelist": "none"})
        except av.FFmpegError as error:
            raise SeaglintError(self._why_unreadable()) from error
        try:
            self._read_first_frame()
        except BaseException:
            self.container.close()
            raise

    def _seek(self, offset: int, whence: int) -> int:
        try:
            return self.file.seek(offset, whence)
        except (OSError, ValueError):  # a damaged index
            return -1

    def _why_unreadable(self) -> str:
        if self.start[4:8] == b"ftyp":
            return f"{self.name} is truncated or damaged: an MP4 or MOV file cannot be read without its index"
        return f"{self.name} is not a recording of events or frames in any known format, or its start is damaged"

    def _read_first_frame(self) -> None:
        self.stream: Any = self.container.streams.best("video")
        if self.stream is None or self.stream.codec_context is None:
            raise SeaglintError(f"{self.name} holds no video that can be decoded")
        decoder = self.stream.codec_context
        decoder.options = dict(LIMITS)
        if not self.container.format.name.endswith("_pipe"):
            decoder.thread_type, decoder.thread_count = "AUTO", min(4, os.cpu_count() or 1)
        self.fps = self.settings.fps or nominal_fps(self.stream) or DEFAULT_FPS
        frames = self._frames()
        first = next(frames, None)
        if first is None:
            raise SeaglintError(f"{self.name} is damaged or cut short before its first frame")
        self.sensor = frame_sensor(first.pixels, self.fps)
        self.frames = itertools.chain([first], frames)

    def skim(self) -> None:
        self.skimming = self.stream.codec_context.name in _A_FRAME_TO_A_PACKET

    def batches(self) -> Iterator[Frame]:
        return self.frames

    def _frames(self) -> Iterator[Frame]:
        reformatter, t_us = VideoReformatter(), None
        untimed = self.container.format.name.endswith(("_pipe", "jpeg"))
        for index, frame in enumerate(self._decoded()):
            stored = None if self.settings.fps else time_us(frame, self.stream)
            if index == 1 and untimed and not self.settings.fps:
                self.notes.append(assumed_rate(self.name))
            if stored is not None:
                t_us = stored
            elif self.settings.fps or t_us is None:
                t_us = round(index * 1e6 / self.fps)
            else:
                t_us += round(1e6 / self.fps)
            if isinstance(frame, av.VideoFrame):
                pixels = grey(frame, reformatter)
            yield Frame(t_us, pixels)

    def _decoded(self) -> Iterator[av.VideoFrame | av.Packet]:
        packets, cut, drained = 0, False, False
        try:
            for packet in self.container.demux(self.stream):
                if not packet.size:
                    continue
                packets, cut = packets + 1, packet.is_corrupt
                if not self.skimming:
                    yield from () if cut and self.file.tell() >= self.size else self._decode(packet)
                    continue
                if not drained:
                    drained = True
                    yield from self._decode(None)
                if not (cut or packet.is_discard):
                    yield packet
        except (av.FFmpegError, IndexError):
            cut = True
        if not drained:
            yield from self._decode(None)
        if cut or self._shorter_than_stated(packets):
            self.cut_short("it ends early, or was never closed")

    def _decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        try:
            return self.stream.codec_context.decode(packet)
        except av.FFmpegError:
            self.skip_damaged("frames")
            return []

    def _shorter_than_stated(self, packets: int) -> bool:
        """FFmpeg ends without an error at most cuts, so the container's own lengths are checked."""
        if self.start.startswith(b"RIFF"):
            return 8 + int.from_bytes(self.start[4:8], "little") > self.size
        if (segment := self.start.find(_MATROSKA_SEGMENT)) > 0:
            return segment + 12 + int.from_bytes(self.start[segment + 5 : segment + 12]) > self.size
        if self.container.format.name == "mpegts":
            return all(self.size % length for length in (188, 192, 204))
        return packets < self.stream.frames and self.file.tell() >= self.size

    def close(self) -> None:
        self.container.close()
        super().close()
