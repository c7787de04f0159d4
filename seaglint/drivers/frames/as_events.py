"""Replays frames as the events that an event camera would have seen."""

from collections.abc import Iterator

from seaglint.data import Batch, Frame, Sensor
from seaglint.drivers.source import Source
from seaglint.simulation.pixel import PixelModel


class FramesAsEvents(Source):
    def __init__(self, frames: Source) -> None:
        super().__init__(Sensor("events", frames.width, frames.height))
        self.frames, self.live = frames, frames.live
        self.losses, self.notes = frames.losses, frames.notes

    def read(self) -> Iterator[Batch]:
        pixels = PixelModel(self.width, self.height)
        for frame in self.frames.read():
            if isinstance(frame, Frame):
                yield pixels.see(frame)
            else:
                pixels = PixelModel(self.width, self.height)
                yield frame

    def progress(self) -> float | None:
        return self.frames.progress()

    def close(self) -> None:
        self.frames.close()
