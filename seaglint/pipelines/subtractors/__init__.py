"""The published background subtractors, for a fixed camera."""

import math
from importlib import import_module
from numbers import Real
from typing import Any

from seaglint.config.detectors import SEA
from seaglint.config.loader import from_options
from seaglint.config.sensor import PipelineSettings
from seaglint.config.subtractors import SubtractorSettings
from seaglint.data import Sensor
from seaglint.errors import SeaglintError
from seaglint.pipelines.detector import Detector
from seaglint.pipelines.subtractors.base import Subtractor
from seaglint.pipelines.subtractors.detecting import SubtractorDetector

_HOMES = {
    "difference": "running",
    "mean": "running",
    "gaussian": "running",
    "gmm": "mixtures",
    "egmm": "mixtures",
    "kde": "kde",
    "vibe": "vibe",
    "behaviour": "behaviour",
}
ASSUMED_FPS = 25.0


def subtractor(name: str = "persistence", fps: float = ASSUMED_FPS, **settings: Any) -> Any:
    """A model whose `apply(frame)` turns each grey frame, uint8 or uint16, into a uint8 mask of 0 and 255."""
    if name not in SEA:
        raise SeaglintError(f"there is no subtractor {name!r}; choose from {', '.join(SEA)}")
    if not isinstance(fps, Real) or not 0 < float(fps) < math.inf:
        raise SeaglintError(f"fps must be a number above 0, not {fps!r}")
    checked = from_options(SubtractorSettings, settings)
    if checked.training_clip:
        raise SeaglintError("subtractor() opens no files: in place of training_clip, call train(seaglint.open(clip))")
    takes = {"threshold_scale"} | (_method(name).takes if name in _HOMES else set())
    if foreign := sorted(settings.keys() - takes):
        raise SeaglintError(f"{name} has no setting {', '.join(foreign)}; it takes {', '.join(sorted(takes))}")
    return build(name, float(fps), checked)


def build(name: str, fps: float, settings: SubtractorSettings) -> Any:
    """Like `subtractor`, from settings that may also hold those of other methods."""
    if name in _HOMES:
        return _method(name)(fps, settings)
    from seaglint.pipelines.sea import PersistenceMask

    return PersistenceMask(fps, threshold_scale=settings.threshold_scale)


def detector(name: str, sensor: Sensor, settings: PipelineSettings) -> Detector:
    return SubtractorDetector(lambda: build(name, sensor.fps or ASSUMED_FPS, settings.subtractor), sensor, settings)


def _method(name: str) -> type[Subtractor]:
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name.capitalize())
