"""The daemon's configuration file."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from seaglint.config.addresses import is_loopback
from seaglint.config.base import LocalPath, Settings
from seaglint.config.bridge import EvidenceSettings, NavigationSettings, NmeaSettings
from seaglint.config.console import ConsoleSettings
from seaglint.config.loader import load
from seaglint.config.records import JournalSettings, MetricsSettings
from seaglint.config.sensor import SensorSettings
from seaglint.messages import DEFAULT_ENDPOINT

MAX_SENSORS = 64


def _endpoint(endpoint: str) -> str:
    tcp = re.fullmatch(r"tcp://\S+:(\d{1,5})", endpoint)
    if not (tcp and 0 < int(tcp[1]) < 65536) and not re.fullmatch(r"ipc://.+", endpoint):
        raise ValueError(f"should be like {DEFAULT_ENDPOINT} or ipc:///run/seaglint/socket")
    return without_localhost(endpoint)  # ZeroMQ cannot bind to a host's name


def without_localhost(endpoint: str) -> str:
    return endpoint.replace("tcp://localhost:", "tcp://127.0.0.1:")


def _is_local(endpoint: str) -> bool:
    host = endpoint.removeprefix("tcp://").rpartition(":")[0].strip("[]")
    return endpoint.startswith("ipc://") or is_loopback(host)


def _sensor_name(name: str) -> str:
    if not 0 < len(name) <= 64 or not name.isprintable():
        raise ValueError("a sensor's name has 1 to 64 printable characters")
    return name


class EndpointSettings(Settings):
    """Where a daemon or a relay publishes, and to whom."""

    endpoint: Annotated[str, AfterValidator(_endpoint)] = DEFAULT_ENDPOINT
    keys: LocalPath | None = None
    """A folder made by `seaglint keys`. Traffic is then encrypted, and only the clients in it are admitted."""
    insecure: bool = False
    """Publish beyond this machine without keys."""

    @model_validator(mode="after")
    def _guarded(self) -> Self:
        if not (_is_local(self.endpoint) or self.keys or self.insecure):
            raise ValueError(
                f"{self.endpoint} is open to other machines, so it needs CURVE keys: "
                "set keys to a folder made by `seaglint keys`, or else set insecure = true"
            )
        return self


class PublishSettings(EndpointSettings):
    wait_for_subscribers: int = Field(0, ge=0, le=1000)
    """Recordings start once this many clients are listening."""
    name: str | None = Field(None, min_length=1, max_length=64)
    """Tells this daemon from others behind a relay. Default: the host's name and the port."""


class LogSettings(Settings):
    format: Literal["text", "json"] = "text"


class Config(Settings):
    sensors: dict[Annotated[str, AfterValidator(_sensor_name)], SensorSettings] = Field(
        min_length=1, max_length=MAX_SENSORS
    )
    publish: PublishSettings = Field(default_factory=PublishSettings)
    log: LogSettings = Field(default_factory=LogSettings)
    console: ConsoleSettings = Field(default_factory=ConsoleSettings)
    navigation: NavigationSettings | None = None
    nmea: NmeaSettings | None = None
    evidence: EvidenceSettings | None = None
    journal: JournalSettings | None = None
    metrics: MetricsSettings | None = None

    @field_validator("nmea")
    @classmethod
    def _has_a_heading(cls, nmea: NmeaSettings | None, info: ValidationInfo) -> NmeaSettings | None:
        if nmea and not nmea.relative and info.data.get("navigation", True) is None:
            raise ValueError("true bearings need a [navigation] table; add one, or set relative = true")
        return nmea


def load_config(path: Path) -> Config:
    return load(Config, path)
