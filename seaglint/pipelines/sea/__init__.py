"""`persistence`, the default sea detector: waves pass, and an object stays."""

from seaglint.config.sensor import PipelineSettings
from seaglint.data import Sensor
from seaglint.pipelines.detector import Detector
from seaglint.pipelines.sea.persistence import Persistence, PersistenceMask

__all__ = ["PersistenceMask", "detector"]


def detector(name: str, sensor: Sensor, settings: PipelineSettings) -> Detector:
    return Persistence(sensor, settings.sea)
