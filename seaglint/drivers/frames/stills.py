"""Pictures that carry no times, and so are given a steady rate."""

from abc import abstractmethod
from collections.abc import Iterator
from itertools import chain

import numpy as np

from seaglint.data import Array, Frame, Sensor
from seaglint.drivers.files import File
from seaglint.errors import SeaglintError

DEFAULT_FPS = 25.0


def frame_sensor(first: Array, fps: float) -> Sensor:
    return Sensor("frames", first.shape[1], first.shape[0], 8 * first.itemsize, fps)


def assumed_rate(name: object) -> str:
    return (
        f"{name} has no frame times; {DEFAULT_FPS:g} frames a second is assumed (to change that: --set input.fps=...)"
    )


def as_grey(picture: Array, name: str) -> Array:
    """Native uint8 or uint16 from a grey or RGB picture. Signed counts are raised by half their range."""
    if picture.dtype.kind not in "iu" or picture.itemsize > 2:
        raise SeaglintError(f"the pixels of {name} are {picture.dtype.name}; save them as 8- or 16-bit integers")
    unsigned = np.dtype(f"u{picture.itemsize}")
    if picture.dtype.kind == "i":
        picture = picture.astype(np.int32) - np.iinfo(picture.dtype).min
    if picture.ndim == 3 and picture.shape[2] <= 4:
        picture = picture[..., 0] if picture.shape[2] < 3 else np.rint(picture[..., :3] @ (0.299, 0.587, 0.114))
    if picture.ndim != 2:
        raise SeaglintError(f"the pictures in {name} have the shape {picture.shape}, which is neither grey nor RGB")
    return picture.astype(unsigned, copy=False)


class Stills(File):
    """A file of numbered pictures."""

    length = 0
    done = 0

    @abstractmethod
    def pictures(self) -> Iterator[Array]:
        """Yield the pictures from the first."""

    def describe_by_first(self, length: int) -> None:
        self.length = length
        pictures = self.pictures()
        first = next(pictures, None)
        if first is None:
            raise SeaglintError(f"{self.name} holds no frames")
        self._pictures = chain([first], pictures)
        self.sensor = frame_sensor(as_grey(first, self.name), self.settings.fps or DEFAULT_FPS)
        if length > 1 and not self.settings.fps:
            self.notes.append(assumed_rate(self.name))

    def batches(self) -> Iterator[Frame]:
        for index, picture in enumerate(self._pictures):
            self.done = index + 1
            yield Frame(round(index * 1e6 / (self.settings.fps or DEFAULT_FPS)), as_grey(picture, self.name))

    def progress(self) -> float | None:
        return self.done / self.length
