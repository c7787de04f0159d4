"""Settings of one sensor."""

import os
import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, PositiveFloat, ValidationInfo, field_validator

from seaglint.config.base import Settings
from seaglint.config.bridge import Mount, Zone
from seaglint.config.detectors import known_detector
from seaglint.config.flicker import FlickerSettings
from seaglint.config.input import InputSettings
from seaglint.config.sea import SeaSettings
from seaglint.config.subtractors import SubtractorSettings


def is_address(source: str) -> bool:
    """Whether a source starts with a scheme, as `rtsp://…` and `sim:sea` do, and so is not a path."""
    return re.match(r"[A-Za-z][A-Za-z0-9+-]+:", source) is not None


def is_device(source: str) -> bool:
    """Whether a source is a camera or a stream, as far as its name tells."""
    if is_address(source):
        return not source.lower().startswith("sim:")
    return source.lower().endswith(".sdp") or (source.startswith("/dev/") and not source.startswith("/dev/shm/"))


class PipelineSettings(Settings):
    """All that decides what is found in a source. `--set` on the command line takes the same keys."""

    detector: Annotated[str, AfterValidator(known_detector)] | None = None
    """Default: the best one for the kind of sensor."""
    threads: int = Field(2, ge=1, le=256)
    """The most threads that the detector may use. Results do not depend on it."""
    max_detections: int = Field(200, ge=1, le=2000)
    """Per window or frame. The strongest are kept, and the rest are counted."""
    input: InputSettings = Field(default_factory=InputSettings)
    flicker: FlickerSettings = Field(default_factory=FlickerSettings)
    sea: SeaSettings = Field(default_factory=SeaSettings)
    subtractor: SubtractorSettings = Field(default_factory=SubtractorSettings)
    mount: Mount | None = None
    zones: tuple[Zone, ...] = ()


class SensorSettings(PipelineSettings):
    source: str = Field(min_length=1)
    """A path (relative to the configuration file), a device or a URL."""
    speed: PositiveFloat | Literal["max"] = 1.0
    """Files only: 1.0 is real time."""

    @field_validator("source")
    @classmethod
    def _beside_the_file(cls, source: str, info: ValidationInfo) -> str:
        folder = (info.context or {}).get("folder")
        return source if folder is None or is_address(source) else str(folder / os.path.expanduser(source))
