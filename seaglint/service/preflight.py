"""What can be done before the daemon starts: checking its configuration, and compiling kernels."""

from collections.abc import Iterator

from seaglint import drivers
from seaglint.config.daemon import Config
from seaglint.config.detectors import FLICKER, SEA
from seaglint.config.loader import from_options
from seaglint.config.sensor import PipelineSettings, is_device
from seaglint.data import Sensor
from seaglint.errors import SeaglintError, redact
from seaglint.keys import key_pair
from seaglint.pipelines.pipeline import Pipeline
from seaglint.pipelines.registry import choose_detector


def check_config(config: Config) -> Iterator[str]:
    """Yield a line on each sensor, or raise the first fault."""
    if config.publish.keys:
        key_pair(config.publish.keys / "server.key_secret")
    for name, sensor in config.sensors.items():
        if is_device(sensor.source):
            yield f"{name}: {redact(sensor.source)}, not opened"
            continue
        try:
            with drivers.open(sensor.source, sensor.input) as source:
                detector = choose_detector(sensor.detector, source.kind)
        except SeaglintError as error:
            raise SeaglintError(f"sensors.{name}: {error}") from None
        yield f"{name}: {source.kind}, {source.width} × {source.height}, by {detector}"


def compile_detectors(names: list[str] | None) -> Iterator[str]:
    """Building a detector compiles its kernels."""
    from seaglint.console.events import load_kernels
    from seaglint.drivers.compiling import compile_kernels

    compile_kernels()
    load_kernels()
    yield "the readers and the console"
    for name in names or (FLICKER[0], SEA[0]):
        settings = from_options(PipelineSettings, {"detector": name})
        frames = [Sensor("frames", 160, 120, bits, 25.0) for bits in (8, 16)]
        for sensor in [Sensor("events", 160, 120)] if name in FLICKER else frames:
            Pipeline(sensor, settings)
        yield name
