"""Runs real daemons for the tests."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil

from seaglint.data import Frame, Sensor
from seaglint.drivers.writers import open_writer
from seaglint.messages import Health, Tracks

PATIENCE_S = 60
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(Path(__file__).parent / "plugin")}
COMMAND = [sys.executable, "-m", "seaglint"]


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def free_endpoint():
    return f"tcp://127.0.0.1:{free_port()}"


class Daemon:
    def __init__(self, folder, tables, publish="", endpoint=None, environment=None):
        self.endpoint = endpoint or free_endpoint()
        name = self.endpoint.rpartition(":")[2].replace("/", "")
        self.config, self._log = folder / f"{name}.toml", folder / f"{name}.log"
        self.write(tables, publish)
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*COMMAND, "run", self.config], stderr=log, env=ENVIRONMENT | (environment or {})
            )

    def write(self, tables, publish=""):
        console = "" if "[console]" in tables else "[console]\nenabled = false\n"
        self.config.write_text(f'[publish]\nendpoint = "{self.endpoint}"\n{publish}\n{console}{tables}')

    @property
    def log(self):
        return self._log.read_text()

    def workers(self):
        return {child.cmdline()[-1]: child for child in psutil.Process(self.process.pid).children() if child.cmdline()}

    def wait(self):
        return self.process.wait(PATIENCE_S)


def camera(folder, name, extra=""):
    """The table of a stand-in camera, which obeys the file `folder / name`."""
    return f'[sensors.{name}]\nsource = "standin:{folder / name}"\ndetector = "spots"\n{extra}\n'


def write_video(path, pictures, fps=25):
    height, width = pictures[0].shape
    with open_writer(path, Sensor("frames", width, height, 8, fps)) as writer:
        for index, pixels in enumerate(pictures):
            writer.write(Frame(index * 1_000_000 // fps, pixels))
    return path


def until(client, wanted, seen=None):
    """The first message that is wanted. All that came are added to `seen`."""
    deadline = time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline:
        message = client.receive(1)
        if message and seen is not None:
            seen.append(message)
        if message and wanted(message):
            return message
    raise AssertionError("the awaited message never came")


def eventually(condition, seconds=PATIENCE_S):
    """Waits for a function to give something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


def state(sensor, wanted):
    return lambda message: isinstance(message, Health) and (message.sensor, message.state) == (sensor, wanted)


def track(sensor, wanted="confirmed"):
    return lambda message: (
        isinstance(message, Tracks) and message.sensor == sensor and any(t.state == wanted for t in message.tracks)
    )


def balanced(health):
    lost = sum(health.losses.get(f"{health.kind}_{cause}", 0) for cause in ("overflow", "restart"))
    return health.queued >= 0 and health.received == health.processed + health.queued + lost


def gone(processes):
    def alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(alive, processes))
