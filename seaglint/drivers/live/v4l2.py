"""V4L2 and UVC cameras, among them FLIR's Boson and Lepton cores, at 16 bits where they offer Y16."""

from typing import Any

import av
import numpy as np

from seaglint.data import Array
from seaglint.drivers.live.base import Capture, LiveSource
from seaglint.drivers.live.pictures import capture_frames
from seaglint.errors import SeaglintError

_IMAGE_ROWS_BY_WIDTH = {80: 60, 160: 120, 320: 256, 640: 512}  # Lepton 2 and 3, Boson 320 and 640
_MAX_TELEMETRY_ROWS = 4


class V4l2Camera(LiveSource):
    telemetry: str | None = None

    def capture(self) -> Capture:
        self.telemetry = self.telemetry or self.settings.telemetry
        with self._open(self.address.partition(":")[2] or "/dev/video0") as container:
            self.facts["pixel_format"] = container.streams.video[0].codec_context.pix_fmt
            yield from capture_frames(self, container, self._without_telemetry)

    def _open(self, device: str) -> Any:
        options = {}
        if self.settings.width:
            options["video_size"] = f"{self.settings.width}x{self.settings.height}"
        if self.settings.fps:
            options["framerate"] = f"{self.settings.fps:g}"
        try:
            return av.open(device, format="v4l2", options=options | {"input_format": "gray16le"})
        except PermissionError:
            raise SeaglintError("permission denied; add this user to the 'video' group and log in again") from None
        except av.FFmpegError:  # FFmpeg has tried every uncompressed format, so this leaves MJPEG and H.264
            return av.open(device, format="v4l2", options=options)

    def _without_telemetry(self, pixels: Array) -> Array:
        height, width = pixels.shape
        extra = height - _IMAGE_ROWS_BY_WIDTH.get(width, height)
        if not 0 < extra <= _MAX_TELEMETRY_ROWS:
            return pixels
        if self.telemetry is None:  # telemetry is counters and zeros, unlike the picture beside it
            top, bottom = (np.abs(rows[:extra] - rows[extra].astype(int)).mean() for rows in (pixels, pixels[::-1]))
            self.facts["telemetry"] = self.telemetry = "top" if top > bottom else "bottom"
        return pixels[extra:] if self.telemetry == "top" else pixels[:-extra]
