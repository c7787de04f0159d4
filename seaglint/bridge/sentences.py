"""NMEA 0183 sentences: cutting a stream into them, checking them, and writing TTM and TLL."""

import re
from datetime import UTC, datetime
from functools import reduce
from operator import xor

LONGEST_IN = 256  # bytes; the standard allows 82, which some receivers pass
TALKER = "RA"  # radar, the talker that plotters expect of targets
NAME_LENGTH = 20  # what OpenCPN keeps of a name. It also holds every sentence within 82 characters
METRES_A_MILE = 1852

_BOUNDARY = re.compile(rb"[\r\n]+|(?=[$!])")
_SENTENCE = re.compile(rb"\$([ -)+-~]+)\*([0-9A-Fa-f]{2})\s*")
_NOT_FOR_US = (b"!", b"\\", b"UdPbC")  # AIS, and the tags and datagram headers of networked equipment


def checksum(body: bytes) -> int:
    return reduce(xor, body, 0)


class Splitter:
    """Cuts bytes into lines, however they are packed into reads and whether or not they have line ends."""

    def __init__(self) -> None:
        self._rest = b""

    def feed(self, data: bytes) -> list[bytes]:
        *lines, rest = _BOUNDARY.split(self._rest + data)
        if _SENTENCE.fullmatch(rest):
            lines.append(rest)
            rest = b""
        self._rest = rest[: LONGEST_IN + 1]  # enough to be refused once it ends
        return [line for line in lines if line.strip() and not line.startswith(_NOT_FOR_US)]


def fields(line: bytes) -> list[str] | None:
    """A sentence's fields, its address first. None if it is too long, or its checksum is missing or wrong."""
    match = _SENTENCE.fullmatch(line) if len(line) <= LONGEST_IN else None
    if match is None or checksum(match[1]) != int(match[2], 16):
        return None
    return match[1].decode("ascii").split(",")


def target_name(sensor: str, track_id: int) -> str:
    """Such as `bow 17`. A character that NMEA reserves or lacks becomes `_`."""
    suffix = f" {track_id}"[-NAME_LENGTH:]
    return re.sub(r"[^A-Za-z0-9 .-]", "_", sensor)[: NAME_LENGTH - len(suffix)] + suffix


def ttm(number: int, name: str, status: str, utc: float, range_m: float, bearing_deg: float, true: bool) -> bytes:
    """A target by range and bearing. Its speed, course and closest approach are unknown, and left empty."""
    miles = f"{max(range_m / METRES_A_MILE, 0.0001):.4f}"  # OpenCPN takes zero for a lost target
    bearing = f"{round(bearing_deg, 1) % 360:.1f},{'T' if true else 'R'}"
    return _sentence(f"TTM,{number:02d},{miles},{bearing},,,T,,,N,{name},{status},,{_time(utc)},A")


def tll(number: int, name: str, status: str, utc: float, latitude: float, longitude: float) -> bytes:
    """A target by latitude and longitude."""
    position = f"{_angle(latitude, 2, 'NS')},{_angle(longitude, 3, 'EW')}"
    return _sentence(f"TLL,{number:02d},{position},{name},{_time(utc)},{status},")


def _sentence(text: str) -> bytes:
    body = (TALKER + text).encode("ascii")
    return b"$%s*%02X\r\n" % (body, checksum(body))


def _time(utc: float) -> str:
    return datetime.fromtimestamp(utc, UTC).strftime("%H%M%S.%f")[:9]


def _angle(degrees: float, digits: int, hemispheres: str) -> str:
    whole, minutes_e4 = divmod(round(abs(degrees) * 600_000), 600_000)  # rounded first, so never 60 minutes
    return f"{whole:0{digits}d}{minutes_e4 / 10_000:07.4f},{hemispheres[degrees < 0]}"
