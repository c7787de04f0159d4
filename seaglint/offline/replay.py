"""Replays one recording, and yields the messages that the daemon would publish."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from seaglint import drivers
from seaglint.config.sensor import PipelineSettings
from seaglint.lookout import Lookout
from seaglint.messages import Body
from seaglint.service.feeder import Feeder
from seaglint.service.linux import reuse_free_memory
from seaglint.service.ring import Ring


@dataclass(frozen=True)
class Replay:
    source: str
    name: str
    settings: PipelineSettings
    tracks_every_frame: bool = False
    video: Path | None = None
    report: Path | None = None

    def bodies(self, progress: Callable[[float | None], None] = lambda share: None) -> Iterator[Body]:
        """The last is the health message, which says what was lost. Its reason holds any notes on the file."""
        reuse_free_memory()
        with drivers.open(self.source, self.settings.input) as source:
            lookout = Lookout(source.sensor, self.settings)
            if self.tracks_every_frame or self.video:
                lookout.pipeline.tracks_every_us = 0
            ring = Ring(source.live)
            feeder = Feeder(source, ring)
            blindness: Counter[str] = Counter()
            feeder.start()
            try:
                self._attach_writers(lookout)
                while (batch := ring.get()) is not None:
                    bodies = lookout.feed(batch)
                    if bodies and lookout.blind:
                        blindness[lookout.blind] += 1
                    yield from bodies
                    progress(source.progress())
                yield from lookout.finish()
            finally:
                ring.close()
                feeder.join(5)
                lookout.close()
        if feeder.error:
            raise feeder.error
        received, dropped, _ = ring.counts()
        losses = source.losses + lookout.pipeline.losses + Counter({f"{source.kind}_overflow": dropped})
        notes = [*source.notes, *(f"blind for {frames} frames: {why}" for why, frames in blindness.items())]
        health = {"t_us": lookout.t_us, "state": "ended", "reason": "; ".join(notes), **lookout.about}
        yield "health", health | {"received": received, "processed": received - dropped, "losses": dict(losses)}

    def _attach_writers(self, lookout: Lookout) -> None:
        if self.video:
            from seaglint.console.video import VideoWriter

            lookout.taps.append(VideoWriter(self.video, lookout.sensor))
        if self.report:
            from seaglint.console.report import ReportWriter

            lookout.taps.append(ReportWriter(self.report, lookout.sensor, self.name))
