"""Recordings for the benchmarks of whole commands, and the time that each interface takes over one."""

import time
from pathlib import Path

import numpy as np

import seaglint
from seaglint.config.sensor import PipelineSettings
from seaglint.drivers.writers import open_writer
from seaglint.messages import Health
from seaglint.pipelines.pipeline import Pipeline
from tests.service.rig import Daemon, until

FPS = 25


def sea(folder: Path, width: int, height: int, seconds: int) -> Path:
    """16-bit frames as `.npy`, so that no codec hides the detector's time."""
    path = folder / f"sea_{width}_{seconds}.npy"
    with seaglint.open(f"sim:sea?seed=77&wind=8&fps={FPS}&width={width}&height={height}&seconds={seconds}") as source:
        stack = np.lib.format.open_memmap(path, "w+", np.uint16, (seconds * FPS, height, width))
        for index, frame in enumerate(source):
            stack[index] = frame.pixels
    stack.flush()
    return path


def glare(folder: Path, width: int, height: int, seconds: int, power: float = 1) -> Path:
    path = folder / f"glare_{width}_{seconds}_{power}.npz"
    address = f"sim:glare?seed=77&power={power}&targets=12&width={width}&height={height}&seconds={seconds}"
    with seaglint.open(address) as source, open_writer(path, source.sensor) as writer:
        for batch in source.read():
            writer.write(batch)
    return path


def options(path: Path) -> list[str]:
    """The settings that a recording needs, as `KEY=VALUE`."""
    return [f"input.fps={FPS}"] if path.suffix == ".npy" else []


def python_seconds(path: Path, detector: str, threads: int) -> float:
    """From the first batch to the last, reading included."""
    with seaglint.open(path, **({"fps": FPS} if options(path) else {})) as source:
        pipeline = Pipeline(source.sensor, PipelineSettings(detector=detector, threads=threads))
        start = time.perf_counter()
        for _ in pipeline.run(source.read()):
            pass
        return time.perf_counter() - start


def daemon_seconds(path: Path, detector: str, threads: int) -> float:
    """From the first batch to the last, as a client sees them, with the console on and nobody looking."""
    lines = [f'source = "{path}"', 'speed = "max"', f'detector = "{detector}"', f"threads = {threads}", *options(path)]
    daemon = Daemon(path.parent, "\n".join(["[console]", "[sensors.one]", *lines]), "wait_for_subscribers = 1")
    with seaglint.Client(daemon.endpoint) as client:
        first = until(client, lambda message: isinstance(message, Health) and message.state != "starting")
        seen = [first]
        until(client, lambda message: isinstance(message, Health) and message.state == "ended", seen)
    daemon.wait()
    return seen[-1].utc - first.utc
