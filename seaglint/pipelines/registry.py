"""Builds a detector from its name."""

from importlib import import_module

from seaglint.config.detectors import ENTRY_POINTS, FLICKER, FOR_KIND, SEA, SUBTRACTORS
from seaglint.config.sensor import PipelineSettings
from seaglint.data import Kind, Sensor
from seaglint.errors import SeaglintError
from seaglint.pipelines.detector import Detector


def choose_detector(name: str | None, kind: Kind) -> str:
    """The named detector if it fits this kind of sensor, or else the default."""
    fitting = FOR_KIND[kind]
    if name in FLICKER + SEA and name not in fitting:
        raise SeaglintError(
            f"the detector '{name}' does not take {kind}, which this source gives; choose from {', '.join(fitting)}"
        )
    return name or fitting[0]


def build_detector(name: str, sensor: Sensor, settings: PipelineSettings) -> Detector:
    if name in FLICKER + SEA:
        package = "flicker" if name in FLICKER else "subtractors" if name in SUBTRACTORS else "sea"
        return import_module(f"seaglint.pipelines.{package}").detector(name, sensor, settings)
    from importlib.metadata import entry_points

    return entry_points(group=ENTRY_POINTS)[name].load()(sensor, settings)
