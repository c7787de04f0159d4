"""What the subtractors share: checked frames, the count of them, and thresholds that follow the noise."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike

from seaglint.config.subtractors import SubtractorSettings
from seaglint.data import Array, Frame
from seaglint.errors import SeaglintError
from seaglint.pipelines.subtractors.noise import Noise

CACHE_LINE = 64


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Zeros that start on a cache line, so that no vector load or store straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % CACHE_LINE :][:size].view(dtype).reshape(shape)


class Subtractor(ABC):
    takes: ClassVar[set[str]]
    """The settings that the method reads, besides `threshold_scale`."""
    defaults: ClassVar[dict[str, Any]]
    """Its values for those that were left out."""
    settings: Any

    def __init__(self, fps: float, settings: SubtractorSettings, **more_defaults: Any) -> None:
        if settings.threshold is not None and settings.sigmas is not None:
            raise SeaglintError("set either threshold (in counts) or sigmas (a multiple of the noise), not both")
        self.fps, defaults = fps, self.defaults | more_defaults
        self.settings = settings.model_copy(
            update={key: value for key, value in defaults.items() if getattr(settings, key) is None}
        )
        if "matches" in self.takes and self.settings.matches > self.settings.samples:
            raise SeaglintError(f"matches ({self.settings.matches}) cannot exceed samples ({self.settings.samples})")
        self._form: tuple[tuple[int, ...], np.dtype] | None = None
        self._seen = 0

    @property
    def ready(self) -> bool:
        """False while the method is still training, and so finds nothing."""
        return True

    def apply(self, frame: Array | Frame) -> Array:
        """Learn from a grey frame, uint8 or uint16, and return a new uint8 mask: 255 on the foreground, else 0."""
        pixels = self._checked(frame)
        if self._seen == 0:
            self._noise = Noise(pixels, self.fps, self.settings.noise)
            self._start(pixels)
        self._seen += 1
        mask = np.empty(pixels.shape, np.uint8)
        self._step(pixels, mask)
        return mask

    def train(self, frames: Iterable[Array | Frame]) -> None:
        """Learn from a clip without targets, from the same camera."""
        if not sum(1 for _ in map(self.apply, frames)):
            raise SeaglintError("the training clip has no frames")

    def restart(self) -> None:
        """Forget the background, and learn it anew from the next frame."""
        self._seen = 0

    @abstractmethod
    def _start(self, frame: Array) -> None:
        """Build the model. `_step` then gets the same frame."""

    @abstractmethod
    def _step(self, frame: Array, mask: Array) -> None:
        """Fill in every pixel of the mask, and learn."""

    def _frames(self, seconds: float) -> int:
        return max(1, round(seconds * self.fps))

    def _rate(self) -> np.float32:
        """The learning rate α. It starts at 1 and falls, so that the first frame has no more weight than the rest."""
        return np.float32(1 / min(self._seen, max(1, self.settings.memory_s * self.fps)))

    def _thresholds(self, frame: Array, scale: float) -> Array:
        """Each row's threshold in counts."""
        if self.settings.threshold is not None:
            return np.full(len(frame), scale * self.settings.threshold, np.float32)
        return self._noise.follow(frame) * np.float32(scale * self.settings.sigmas)

    def _checked(self, frame: Array | Frame) -> Array:
        pixels = frame.pixels if isinstance(frame, Frame) else frame
        if not isinstance(pixels, np.ndarray):
            raise SeaglintError(f"a frame must be a NumPy array, not {type(pixels).__name__}")
        if pixels.ndim == 3 and pixels.shape[2] == 1:
            pixels = pixels[..., 0]
        if not pixels.dtype.isnative:
            pixels = pixels.astype(pixels.dtype.newbyteorder())
        form = pixels.shape, pixels.dtype
        if form != self._form:
            if pixels.ndim != 2 or not pixels.size:
                raise SeaglintError(f"a frame must be grey, of shape (height, width), not {pixels.shape}")
            if pixels.dtype not in (np.uint8, np.uint16):
                raise SeaglintError(f"a frame must be uint8 or uint16, not {pixels.dtype}")
            if self._form:
                raise SeaglintError(
                    f"this frame is {pixels.dtype} of shape {pixels.shape}, but the frames before it were "
                    f"{self._form[1]} of shape {self._form[0]}"
                )
            self._form = form
        pixels = np.require(pixels, requirements=("C", "A", "E")).view()
        pixels.flags.writeable = False  # numba compiles anew for read-only arrays, so let it meet no other kind
        return pixels
