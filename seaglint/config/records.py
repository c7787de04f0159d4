"""Settings of the journal and the metrics."""

from typing import Self

from pydantic import Field, model_validator

from seaglint.config.addresses import is_loopback
from seaglint.config.base import LocalPath, Settings


class JournalSettings(Settings):
    """A lasting record of tracks and sensor states, as JSON Lines."""

    path: LocalPath
    """The newest file. Older ones end in `.1`, `.2` and so on."""
    max_mb: float = Field(500.0, ge=0.01)
    """Disk space for all the files together. The oldest makes room."""
    interval_s: float = Field(10.0, gt=0)
    """How often a confirmed track is recorded between its changes of state."""

    @model_validator(mode="after")
    def _is_a_file(self) -> Self:
        if not self.path.name:
            raise ValueError(f"path {self.path} is a folder; name a file in it")
        return self


class MetricsSettings(Settings):
    """A page for Prometheus, at `/metrics`."""

    host: str = Field("127.0.0.1", min_length=1)
    port: int = Field(9556, ge=1, le=65535)
    insecure: bool = False
    """Allows a host other than loopback. The page has no password."""

    @model_validator(mode="after")
    def _is_private(self) -> Self:
        if not is_loopback(self.host) and not self.insecure:
            raise ValueError(f"host {self.host} shows metrics to the network: set insecure = true to allow it")
        return self
