"""Settings of the mount, zones, evidence, navigation in and NMEA out."""

import re
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from seaglint.config.addresses import is_loopback, split_address
from seaglint.config.base import LocalPath, Settings


class Mount(Settings):
    """Where a camera sits and looks. It gives tracks their bearing and range. Every error is a 95 % bound."""

    height_m: float = Field(gt=0, le=1000)
    """The lens above the water."""
    fov_deg: float = Field(gt=0, lt=170)
    """The horizontal field of view, across the whole picture."""
    direction_deg: float = Field(0.0, ge=-180, le=360)
    """Where the picture's centre points, clockwise from the bow."""
    tilt_deg: float | None = Field(None, ge=-45, le=80)
    """How far the picture's centre points below level. Without it, range needs a horizon in the picture."""
    height_error_m: float = Field(1.5, ge=0, le=100)
    """Covers draught, heave, tide, and the waves that lift or hide the object. The default suits sea state 4."""
    direction_error_deg: float = Field(1.0, ge=0, le=90)
    """Covers the alignment of the mount."""
    tilt_error_deg: float = Field(1.0, ge=0, le=45)
    """Covers the ship's pitch and roll while no horizon is seen. A surveyed mount ashore may have 0.05."""


class Zone(Settings):
    """A part of the picture. An object is in it when its centre is."""

    name: str = Field(min_length=1, max_length=64)
    kind: Literal["ignore", "alarm"]
    """Nothing is reported in an `ignore` zone. Once there is an `alarm` zone, only tracks in one raise the alarm."""
    polygon: tuple[tuple[float, float], ...] = Field(min_length=3, max_length=1000)
    """The corners in order, as [x, y] in the sensor's own pixels."""


class EvidenceSettings(Settings):
    """Clips of confirmed tracks. Each sensor has a folder and limits of its own."""

    folder: LocalPath
    before_s: float = Field(25.0, ge=0, le=600)
    """Kept from before the confirmation. A replay needs this time to confirm the track again."""
    after_s: float = Field(10.0, ge=0, le=600)
    """Kept from after the confirmation."""
    max_mb: float = Field(5000.0, ge=1)
    """Disk space for each sensor. The oldest clips make room."""
    memory_mb: float = Field(600.0, ge=1)
    """Memory for each sensor's waiting data. If `before_s` does not fit, clips start later, which is counted."""


class NavigationSettings(Settings):
    """The ship's heading and position, from NMEA 0183."""

    source: str
    """`udp://ADDRESS:PORT` listens there, and `tcp://HOST:PORT` connects there."""
    heading_stale_s: float = Field(2.0, gt=0, le=60)
    """An older heading is dropped."""
    position_stale_s: float = Field(3.0, gt=0, le=60)
    """An older position is dropped."""

    @field_validator("source")
    @classmethod
    def _is_an_address(cls, source: str) -> str:
        if re.fullmatch(r"2(2[4-9]|3\d)(\.\d+){3}|ff\w\w:.*", split_address(source, "udp", "tcp").host):
            raise ValueError("multicast is not supported: have the gateway use broadcast, unicast or TCP")
        return source


class NmeaSettings(Settings):
    """Confirmed tracks as radar targets, for a chart plotter."""

    endpoint: str = "udp://127.0.0.1:10110"
    """`udp://ADDRESS:PORT` sends there, and `tcp://ADDRESS:PORT` waits there for plotters."""
    insecure: bool = False
    """Allows an address other than loopback. NMEA 0183 has no passwords or encryption."""
    tll: bool = False
    """Also send each target's latitude and longitude, which needs `[navigation]`."""
    relative: bool = False
    """With no heading, send bearings from the bow. Only for a plotter that has a heading of its own."""
    first_number: int = Field(50, ge=0, le=99)
    """The lowest target number. Keep the range clear of the radar's numbers."""
    last_number: int = Field(99, ge=0, le=99)
    """The highest target number."""

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if not is_loopback(split_address(self.endpoint, "udp", "tcp").host) and not self.insecure:
            raise ValueError(
                f"{self.endpoint} shows targets to the network in the clear: set insecure = true to allow it"
            )
        if self.first_number > self.last_number:
            raise ValueError("first_number is above last_number")
        return self
