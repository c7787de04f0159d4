"""What the supervisor and a worker tell each other."""

from dataclasses import dataclass, field
from typing import Literal

from seaglint.config.base import Settings
from seaglint.config.bridge import EvidenceSettings
from seaglint.config.sensor import SensorSettings


class Order(Settings):
    """All that a worker does. On a reload, a sensor restarts only if this has changed."""

    name: str
    sensor: SensorSettings
    evidence: EvidenceSettings | None
    preview: bool


@dataclass(slots=True)
class Status:
    """A worker's account of itself, sent with every message. Counts run from its own start."""

    phase: Literal["opening", "preparing", "ready", "running", "closing", "ended", "failed"] = "opening"
    error: str = ""
    live: bool | None = None
    about: dict[str, int | str] = field(default_factory=dict)  # kind, width, height and detector
    t_us: int = 0
    next_id: int = 0
    received: int = 0
    processed: int = 0
    dropped: int = 0
    lag_s: float = 0.0
    starved_s: float = 0.0  # how long the source's next data is overdue
    busy_s: float = 0.0  # how long the pipeline has been at one batch
    blind: str | None = None
    losses: dict[str, int] = field(default_factory=dict)  # of the source and the pipeline
    tap_losses: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
