"""How the console, NMEA, evidence and the journal attach to the daemon without slowing detection."""

from collections import Counter
from typing import TYPE_CHECKING

from seaglint.messages import Map

if TYPE_CHECKING:
    from seaglint.data import Batch
    from seaglint.pipelines.pipeline import Report


class Output:
    """Lives in the supervisor, which calls it from its one loop. No method may block."""

    def __init__(self) -> None:
        self.losses: Counter[str] = Counter()
        """Running counts of what this output dropped. They join every sensor's health."""

    def amend(self, message: Map) -> None:
        """Add to a message before it is published."""

    def send(self, message: Map) -> None:
        """Take a published message, which includes its `topic`. It must not be changed."""

    def receive(self, sensor: str, reply: Map) -> None:
        """Take what a tap sent from the sensor's process."""

    def close(self) -> None:
        """Release every thread, socket and file."""


class Tap:
    """Lives in a sensor's process, and is called between batches. Slow work belongs in a thread of its own."""

    def __init__(self) -> None:
        self.losses: Counter[str] = Counter()
        """Running counts of what this tap dropped. They join the sensor's health."""

    def see(self, batch: "Batch", reports: "list[Report]") -> None:
        """Take a batch and what the pipeline made of it. Neither may be changed."""

    def ask(self, request: Map) -> None:
        """Take a request from an output."""

    def close(self) -> None:
        """Finish what is under way."""
