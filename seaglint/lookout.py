"""One source's pipeline and taps. The daemon and `detect` both feed it, and so say the same."""

from seaglint import drivers
from seaglint.attachments import Tap
from seaglint.config.sensor import PipelineSettings
from seaglint.data import Batch, Frame, Gap, Sensor, span_us
from seaglint.errors import SeaglintError
from seaglint.messages import Body, Map, Track, to_map
from seaglint.pipelines.pipeline import Pipeline, Report


class Lookout:
    def __init__(self, sensor: Sensor, settings: PipelineSettings, first_id: int = 1) -> None:
        self.pipeline = Pipeline(sensor, settings, first_id)
        self.sensor = sensor
        self.about: Map = {"kind": sensor.kind, "width": sensor.width, "height": sensor.height}
        self.about["detector"] = self.pipeline.detector_name
        self.taps: list[Tap] = []
        self.t_us = 0
        self.blind: str | None = None
        if clip := settings.subtractor.training_clip:
            train = getattr(self.pipeline.detector, "train", None)
            if train is None:
                raise SeaglintError(f"subtractor.training_clip is of no use to '{self.pipeline.detector_name}'")
            with drivers.open(clip, settings.input) as source:
                if source.kind != "frames":
                    raise SeaglintError(f"{clip}: a training clip holds frames, and this holds events")
                train(frame for frame in source if isinstance(frame, Frame))

    def feed(self, batch: Batch) -> list[Body]:
        """Take a batch, and return the messages that it gives rise to."""
        if not isinstance(batch, Gap):
            self.t_us = span_us(batch)[1]
        return self._tell(batch, self.pipeline.feed(batch))

    def finish(self) -> list[Body]:
        """The data has ended. The last message holds the final tracks."""
        bodies = self._tell(Gap("the data has ended"), self.pipeline.finish())
        if unlisted := self.pipeline.unlisted_tracks():
            bodies.append(_tracks_body(*unlisted))
        return bodies

    def close(self) -> None:
        while self.taps:
            self.taps.pop().close()

    def _tell(self, batch: Batch, reports: list[Report]) -> list[Body]:
        for tap in self.taps:
            tap.see(batch, reports)
        bodies: list[Body] = []
        for report in reports:
            self.blind = report.blind
            bodies.append(("detections", {"t_us": report.t_us, "detections": list(map(to_map, report.detections))}))
            if report.tracks is not None:
                bodies.append(_tracks_body(report.t_us, report.tracks))
        return bodies


def _tracks_body(t_us: int, tracks: list[Track]) -> Body:
    return "tracks", {"t_us": t_us, "tracks": list(map(to_map, tracks))}
