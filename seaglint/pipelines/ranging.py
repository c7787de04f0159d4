"""Range and bearing of things on the water, from where they are in the picture.

The camera is a pinhole with square pixels. Refraction is taken as a larger earth, of radius R. Water at
range d, seen from height h, then lies at tan δ = h / d + d / 2R below level, and the horizon at tan δ = √(2h / R).
"""

import math

from seaglint.config.bridge import Mount
from seaglint.data import Sensor
from seaglint.messages import Track
from seaglint.pipelines.detector import Horizon

EARTH_M = 6_371_000 / (1 - 0.16)  # 0.16 is the usual refraction over the sea
DIP_ERROR = 0.15  # share of the horizon's dip that weather and far wave crests may change
LENS_ERROR = 0.02  # share of an angle in the picture, for distortion and a rounded field of view


def horizon_dip(height_m: float) -> float:
    """How far the horizon lies below level, in radians."""
    return math.atan(math.sqrt(2 * height_m / EARTH_M))


def sea_range(height_m: float, depression: float) -> float:
    """Metres to the water seen `depression` radians below level. A higher line of sight gets the horizon's range."""
    slope = math.tan(min(max(depression, horizon_dip(height_m)), math.pi / 2))
    return 2 * height_m / (slope + math.sqrt(max(slope**2 - 2 * height_m / EARTH_M, 0.0)))


class Ranger:
    def __init__(self, mount: Mount, sensor: Sensor) -> None:
        self._mount = mount
        self._centre = (sensor.width - 1) / 2, (sensor.height - 1) / 2
        self._focal_px = sensor.width / 2 / math.tan(math.radians(mount.fov_deg) / 2)
        self._dip = horizon_dip(mount.height_m)

    def locate(self, tracks: list[Track], horizon: Horizon | None) -> None:
        """Set each track's bearing from the bow and its range, with their 95 % errors."""
        mount = self._mount
        roll, tilt, pose_error = 0.0, math.radians(mount.tilt_deg or 0.0), math.radians(mount.tilt_error_deg)
        known_depression = tilt  # where the lens adds no error
        if horizon is not None:
            seen_roll, seen_tilt, seen_error = self._pose_from(horizon)
            if mount.tilt_deg is None or tilt - seen_tilt <= 2 * pose_error + seen_error:  # any lower, it is a shore
                roll, tilt, pose_error, known_depression = seen_roll, seen_tilt, seen_error, self._dip
        for track in tracks:
            waterline = track.y + track.height / 2
            azimuth, depression = self._angles(track.x, waterline, roll, tilt)
            self._set_bearing(track, mount, azimuth, pose_error * math.tan(depression))
            track.range_m = track.range_error_m = None
            if horizon is None:
                on_water = mount.tilt_deg is not None
            else:
                on_water = waterline > horizon.y + horizon.slope * (track.x - self._centre[0])
            if on_water and depression > self._dip:
                waterline_error = max(track.height / 4, 1.0) / self._focal_px
                lens_error = LENS_ERROR * (depression - known_depression)
                _set_range(track, mount, depression, math.hypot(pose_error, waterline_error, lens_error))

    def _pose_from(self, horizon: Horizon) -> tuple[float, float, float]:
        """The camera's roll and tilt, and the tilt's error, in radians."""
        roll = math.atan(horizon.slope)
        # The horizon droops towards a wide picture's sides, so the line through it lies below its middle.
        line_dip = self._dip * math.hypot(1, self._centre[0] / math.sqrt(3) / self._focal_px)
        tilt = line_dip - math.atan2((horizon.y - self._centre[1]) * math.cos(roll), self._focal_px)
        return roll, tilt, math.hypot(2 * horizon.error_px / self._focal_px, DIP_ERROR * self._dip)

    def _angles(self, x: float, y: float, roll: float, tilt: float) -> tuple[float, float]:
        """A pixel's angles to the right of the camera's direction, and below level."""
        u, v = x - self._centre[0], y - self._centre[1]
        right, v = u * math.cos(roll) + v * math.sin(roll), v * math.cos(roll) - u * math.sin(roll)
        ahead = self._focal_px * math.cos(tilt) - v * math.sin(tilt)
        down = self._focal_px * math.sin(tilt) + v * math.cos(tilt)
        return math.atan2(right, ahead), math.atan2(down, math.hypot(right, ahead))

    def _set_bearing(self, track: Track, mount: Mount, azimuth: float, roll_error: float) -> None:
        centre_error = max(track.width / 2, 1.0) / self._focal_px
        error = math.degrees(math.hypot(centre_error, LENS_ERROR * azimuth, roll_error))
        track.bearing_deg = round((mount.direction_deg + math.degrees(azimuth)) % 360, 2) % 360
        track.bearing_error_deg = round(min(math.hypot(error, mount.direction_error_deg), 180.0), 2)


def _set_range(track: Track, mount: Mount, depression: float, angle_error: float) -> None:
    """The error is that of the far side, which is the larger."""
    range_m = sea_range(mount.height_m, depression)
    by_angle = max(
        sea_range(mount.height_m, depression - angle_error) - range_m,
        range_m - sea_range(mount.height_m, depression + angle_error),
    )
    by_height = range_m * mount.height_error_m / mount.height_m
    track.range_m = round(range_m, 1)
    track.range_error_m = round(math.hypot(by_angle, by_height), 1)
