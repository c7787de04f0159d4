"""Parts of the picture to ignore, and parts that raise the alarm."""

from collections.abc import Sequence

import numpy as np

from seaglint.config.bridge import Zone
from seaglint.data import Array, Sensor
from seaglint.errors import SeaglintError
from seaglint.messages import Detection, Track

FEWEST_PIXELS = 4  # a smaller zone is a mistake, such as corners given as shares of the picture


class Zones:
    """Each zone is drawn once as a mask, so a look-up costs the same for any polygon."""

    def __init__(self, zones: Sequence[Zone], sensor: Sensor) -> None:
        self._sensor = sensor
        ignored = [_mask(zone, sensor) for zone in zones if zone.kind == "ignore"]
        self._ignored = np.logical_or.reduce(ignored) if ignored else None
        self._alarms = [(zone.name, _mask(zone, sensor)) for zone in zones if zone.kind == "alarm"]
        if self._ignored is not None:
            if self._ignored.all():
                raise SeaglintError("the ignore zones cover the whole picture, so nothing could be found")
            for name, mask in self._alarms:
                if self._ignored[mask].all():
                    raise SeaglintError(f"alarm zone {name!r} lies wholly in ignore zones, so it could never sound")

    def keep(self, detections: list[Detection]) -> list[Detection]:
        """The detections outside every ignore zone."""
        if self._ignored is None:
            return detections
        return [detection for detection in detections if not self._ignored[self._pixel(detection)]]

    def mark(self, tracks: list[Track]) -> None:
        """Set each track's `zone` to the first alarm zone that holds it, and its `alarm`."""
        for track in tracks:
            track.zone = next((name for name, mask in self._alarms if mask[self._pixel(track)]), None)
            track.alarm = track.state != "tentative" and (track.zone is not None or not self._alarms)

    def _pixel(self, item: Detection) -> tuple[int, int]:
        """Row and column. A track that has slipped out of the picture counts as at its edge."""
        return (
            min(max(round(item.y), 0), self._sensor.height - 1),
            min(max(round(item.x), 0), self._sensor.width - 1),
        )


def _mask(zone: Zone, sensor: Sensor) -> Array:
    import cv2

    corners = np.round(zone.polygon)
    if np.abs(corners).max() > 30_000:
        raise SeaglintError(f"zone {zone.name!r} has a corner more than 30000 pixels from the picture")
    mask = cv2.fillPoly(np.zeros((sensor.height, sensor.width), np.uint8), [corners.astype(np.int32)], (1,))
    if mask.sum() <= FEWEST_PIXELS or np.linalg.matrix_rank(corners - corners[0]) < 2:
        raise SeaglintError(
            f"zone {zone.name!r} covers next to nothing of the {sensor.width} × {sensor.height} picture: "
            "its corners are [x, y] in pixels"
        )
    return mask.astype(bool)
