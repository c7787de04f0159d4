"""RTSP, RTP, UDP and HTTP video."""

from typing import BinaryIO

import av

from seaglint.config.input import InputSettings
from seaglint.drivers.frames.decoding import LIMITS
from seaglint.drivers.live.base import Capture, LiveSource
from seaglint.drivers.live.pictures import capture_frames

_NETWORK = "rtp,srtp,udp,tcp,tls,http,https,httpproxy,crypto"


class NetworkStream(LiveSource):
    protocols = _NETWORK

    def capture(self) -> Capture:
        options = LIMITS | {
            "protocol_whitelist": self.protocols,
            "rtsp_transport": self.settings.transport,
            "allowed_media_types": "video",
            "analyzeduration": "1000000",
            "fpsprobesize": "0",  # frames held back for a guess at the rate would all seem to arrive at once
            "buffer_size": str(1 << 22),  # for UDP, so that a key frame's burst fits
        }
        scheme, colon, rest = self.address.partition(":")
        with av.open(scheme.lower() + colon + rest, options=options, timeout=self.settings.timeout_s + 1) as container:
            if scheme.lower().startswith("http") and (container.size or 0) > 0 and container.duration:
                self.live = False  # a file on a web server waits, and ends
            yield from capture_frames(self, container)


class _DescribedStream(NetworkStream):
    protocols = f"file,{_NETWORK}"


def open_sdp(file: BinaryIO, settings: InputSettings) -> NetworkStream:
    """Plain RTP does not say what it carries, so a sender describes it in an SDP file."""
    file.close()
    return _DescribedStream(f"file:{file.name}", settings)
