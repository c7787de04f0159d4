"""What files, streams and cameras share of FFmpeg."""

from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from seaglint.config.input import MAX_SIDE
from seaglint.data import Array

LIMITS = {"max_pixels": str((MAX_SIDE + 64) ** 2)}
"""Keeps a damaged header from making a decoder allocate a huge picture."""


def grey(frame: av.VideoFrame, reformatter: VideoReformatter) -> Array:
    """A frame's brightness, at its own bit depth."""
    bits = max(component.bits for component in frame.format.components)
    target = "gray" if bits <= 8 else f"gray{bits if bits in (9, 10, 12, 14) else 16}le"
    if frame.format.name != target:
        frame = reformatter.reformat(frame, format=target)
    plane: Any = frame.planes[0]
    dtype = np.dtype("u1" if bits <= 8 else "<u2")
    view: Array = np.ndarray((frame.height, frame.width), dtype, plane, strides=(abs(plane.line_size), dtype.itemsize))
    return (view if plane.line_size > 0 else view[::-1]).copy()  # a decoder goes on predicting from its own frames


def time_us(frame: av.VideoFrame | av.Packet, stream: Any) -> int | None:
    return None if frame.pts is None else round(frame.pts * stream.time_base * 1_000_000)


def nominal_fps(stream: Any) -> float | None:
    rates = (stream.average_rate, stream.guessed_rate)
    return next((float(rate) for rate in rates if rate and 0.01 <= rate <= 50_000), None)


def decode_image(codec: str, data: bytes) -> Array:
    decoder: Any = av.CodecContext.create(codec, "r")
    decoder.options, decoder.thread_count = dict(LIMITS), 1
    return grey(decoder.decode(av.Packet(data))[0], VideoReformatter())
