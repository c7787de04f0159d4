"""Frames from FFmpeg, as they arrive from a stream or a camera."""

import itertools
import time
from collections.abc import Callable, Iterator
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from seaglint.data import Array, Frame
from seaglint.drivers.frames.decoding import LIMITS, grey, nominal_fps, time_us
from seaglint.drivers.frames.stills import DEFAULT_FPS, frame_sensor
from seaglint.drivers.live.base import Capture, LiveSource
from seaglint.errors import SeaglintError

_WITHOUT_TIMES = ("jpeg", "_pipe", "h264", "hevc")  # FFmpeg makes up 25 frames a second for these
_RATE_MEASURED_OVER_US = 1_000_000


def capture_frames(source: LiveSource, container: Any, trim: Callable[[Array], Array] = np.asarray) -> Capture:
    stream = container.streams.best("video")
    if stream is None or stream.codec_context is None:
        raise SeaglintError("it has no video that can be decoded")
    decoder = stream.codec_context
    decoder.options, decoder.thread_type = dict(LIMITS), "SLICE"  # threads by frame would add delay
    by_arrival = source.live and container.format.name.endswith(_WITHOUT_TIMES)
    fps = None if by_arrival else nominal_fps(stream)
    frames = _frames(source, container, stream, by_arrival, trim)
    start: list[Frame] = []
    for frame in frames:
        start += [frame] if frame else []
        if start and (fps or len(start) >= 100 or abs(start[-1].t_us - start[0].t_us) >= _RATE_MEASURED_OVER_US):
            break
        yield None
    if start:
        span_us = start[-1].t_us - start[0].t_us
        yield frame_sensor(start[0].pixels, fps or ((len(start) - 1) * 1e6 / span_us if span_us > 0 else DEFAULT_FPS))
        yield from itertools.chain(start, frames)
    elif not source.live:
        raise SeaglintError("it has no frames")


def _frames(
    source: LiveSource, container: Any, stream: Any, by_arrival: bool, trim: Callable[[Array], Array]
) -> Iterator[Frame | None]:
    reformatter, started = VideoReformatter(), False
    for packet in container.demux(stream):
        try:
            decoded = packet.decode()
        except av.FFmpegError:
            decoded = []
            source.losses["frames_damaged"] += started  # joining between key frames is no loss
        yield None
        for frame in decoded:
            t_us = time.monotonic_ns() // 1000 if by_arrival else time_us(frame, stream)
            if t_us is not None:
                started = True
                yield Frame(t_us, trim(grey(frame, reformatter)))
            elif started:
                source.losses["frames_mistimed"] += 1
