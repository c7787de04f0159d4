"""What the report keeps of each confirmed track, in memory that does not grow with the recording."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from seaglint.console import pictures
from seaglint.console.events import Spectrum, amplitudes
from seaglint.data import Frame
from seaglint.messages import Track

MAX_PATH_POINTS = 200
MAX_FRAMES = 256
MIN_FRAMES = 16


@dataclass
class Sighting:
    track: Track  # as it was last seen
    last_us: int
    best_score: float
    alarm: bool = False
    thumbnail: bytes = b""
    pictured_score: float = 0.0
    spectrum: Spectrum | None = None
    path: list[tuple[float, float]] = field(default_factory=list)
    _stride: int = 1
    _updates: int = 0
    _brightness: deque[tuple[int, float]] = field(default_factory=lambda: deque(maxlen=MAX_FRAMES))

    def update(self, track: Track, t_us: int) -> None:
        self.track, self.last_us = track, t_us
        self.best_score = max(self.best_score, track.score)
        self.alarm |= track.alarm
        if self._updates % self._stride == 0:
            self.path.append((track.x, track.y))
            if len(self.path) > MAX_PATH_POINTS:  # thin it evenly, from end to end
                self.path, self._stride = self.path[::2], 2 * self._stride
        self._updates += 1

    def measure(self, frame: Frame) -> None:
        """Note the brightness at the track's centre, which rises and falls as an object bobs."""
        if self._brightness and frame.t_us <= self._brightness[-1][0]:
            self._brightness.clear()
        self._brightness.append((frame.t_us, float(pictures.crop(frame.pixels, self.track, 1).mean())))

    def brightness_spectrum(self) -> Spectrum | None:
        if len(self._brightness) < MIN_FRAMES:
            return None
        times, levels = np.array(self._brightness).T
        even, step_us = np.linspace(times[0], times[-1], len(times), retstep=True)  # frames may be missing
        return Spectrum(1e6 / float(step_us * len(times)), amplitudes(np.interp(even, times, levels)))
