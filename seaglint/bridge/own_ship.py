"""The ship's heading and position, as its instruments last gave them."""

import math
import re
from typing import Generic, TypeVar

from seaglint.config.bridge import NavigationSettings

EARTH_M = 6_371_000
MEASURED_MODES = ("", "A", "D", "F", "P", "R")  # not estimated, typed in, simulated or void; old receivers give none
MEASURED_QUALITIES = ("1", "2", "3", "4", "5")  # the same, as GGA numbers them
VARIATION_STALE_S = 60.0

Value = TypeVar("Value")


class Reading(Generic[Value]):
    """A value that expires. One thread may set it while another gets it."""

    def __init__(self, stale_s: float) -> None:
        self._stale_s = stale_s
        self._latest: tuple[Value | None, float] = None, -math.inf

    def set(self, value: Value, now: float) -> None:
        self._latest = value, now

    def get(self, now: float) -> Value | None:
        value, then = self._latest
        return value if now - then <= self._stale_s else None


class OwnShip:
    """Times are monotonic seconds. Course over ground is never taken for heading: a drifting ship points anywhere."""

    def __init__(self, settings: NavigationSettings) -> None:
        self._gyro = Reading[float](settings.heading_stale_s)
        self._compass = Reading[float](settings.heading_stale_s)
        self._variation = Reading[float](VARIATION_STALE_S)
        self._position = Reading[tuple[float, float]](settings.position_stale_s)

    def heading(self, now: float) -> float | None:
        """Degrees true. A magnetic compass serves only while there is no better source."""
        heading = self._gyro.get(now)
        return self._compass.get(now) if heading is None else heading

    def position(self, now: float) -> tuple[float, float] | None:
        return self._position.get(now)

    def take(self, fields: list[str], now: float) -> None:
        """Learn from a sentence. Raises ValueError if it is of a kind that we read, and void or malformed."""
        field = fields + [""] * 13
        match "" if field[0].startswith("P") else field[0][2:]:  # P starts a maker's own sentence, such as PGRMC
            case "HDT":
                self._gyro.set(_number(field[1], 360), now)
            case "THS":
                _require(field[2] == "A")
                self._gyro.set(_number(field[1], 360), now)
            case "HDG":
                deviation = _east(*field[2:4]) if field[2] else 0.0
                variation = _east(*field[4:6]) if field[4] else self._variation.get(now)
                if variation is None:
                    raise ValueError("a magnetic heading with no variation")
                self._compass.set((_number(field[1], 360) + deviation + variation) % 360, now)
            case "RMC":
                _require(field[2] == "A" and field[12] in MEASURED_MODES)
                self._position.set(_position(*field[3:7]), now)
                if field[10]:
                    self._variation.set(_east(*field[10:12]), now)
            case "GGA":
                _require(field[6] in MEASURED_QUALITIES)
                self._position.set(_position(*field[2:6]), now)
            case "GLL":
                _require(field[6] == "A" and field[7] in MEASURED_MODES)
                self._position.set(_position(*field[1:5]), now)


def destination(position: tuple[float, float], bearing_deg: float, range_m: float) -> tuple[float, float]:
    """The latitude and longitude at a true bearing and range, along a great circle."""
    latitude, bearing, arc = math.radians(position[0]), math.radians(bearing_deg), range_m / EARTH_M
    north, east = math.sin(arc) * math.cos(bearing), math.sin(arc) * math.sin(bearing)
    polar = math.sin(latitude) * math.cos(arc) + math.cos(latitude) * north
    outward = math.cos(latitude) * math.cos(arc) - math.sin(latitude) * north
    longitude = position[1] + math.degrees(math.atan2(east, outward))
    return math.degrees(math.atan2(polar, math.hypot(east, outward))), (longitude + 180) % 360 - 180


def _require(valid: object) -> None:
    if not valid:
        raise ValueError("void or malformed")


def _number(text: str, most: float) -> float:
    _require(re.fullmatch(r"\d+\.?\d*|\.\d+", text) and float(text) <= most)
    return float(text)


def _east(text: str, side: str) -> float:
    _require(side in ("E", "W") or _number(text, 180) == 0)
    return _number(text, 180) * (-1 if side == "W" else 1)


def _position(latitude: str, north: str, longitude: str, east: str) -> tuple[float, float]:
    return _degrees(latitude, north, "NS", 90), _degrees(longitude, east, "EW", 180)


def _degrees(text: str, side: str, sides: str, most: int) -> float:
    """From degrees and minutes, written `dddmm.mm`."""
    degrees, minutes = divmod(_number(text, most * 100), 100)
    _require(minutes < 60 and side in tuple(sides))
    return (degrees + minutes / 60) * (1 if side == sides[0] else -1)
