"""Settings of the default sea detector."""

from pydantic import Field

from seaglint.config.base import Settings


class SeaSettings(Settings):
    threshold_scale: float = Field(1.0, gt=0, le=1000)
    """Multiplies every threshold. Above 1, fewer false tracks; below 1, fainter objects."""
    memory_s: float = Field(8.0, ge=2, le=60)
    """How long evidence is gathered. Longer finds fainter objects, later."""
    confirm_s: float = Field(2.2, ge=0, le=60)
    """How long an object must be seen before its track is confirmed."""
    look_hz: float = Field(10.0, ge=1, le=1000)
    """The most frames examined in a second. Frames much closer together show the same waves."""
    stabilise: bool = True
    """Follow the ship's roll, pitch and yaw."""
    horizon: bool = True
    """Look for the horizon or shoreline, and report nothing above it."""
