"""The real daemon and a client, with the default detectors, on simulated scenes."""

import signal
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks import replays
from benchmarks.harness import Row
from seaglint import Client
from seaglint.messages import Detections
from tests.service.rig import Daemon, camera, state, until


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sea, glare = replays.sea(folder, 640, 512, 60), replays.glare(folder, 651, 420, 30, power=10)
        for what, path, detector in (("640 × 512 sea", sea, "persistence"), ("651 × 420 glare", glare, "surround")):
            times = [
                (replays.python_seconds(path, detector, 2), replays.daemon_seconds(path, detector, 2)) for _ in "123"
            ]
            bare, daemon = map(min, zip(*times, strict=True))
            detail = f"{daemon:.2f} s against {bare:.2f} s, both reading the file"
            yield Row(f"throughput, {what}", 100 * bare / daemon, "% of the bare pipeline's", 90, detail=detail)
        yield _latency(folder, sea)
        yield _start(folder, sea, glare)
        yield from _blindness(folder)


@contextmanager
def _running(folder: Path, tables: str) -> Iterator[tuple[Daemon, Client]]:
    daemon = Daemon(folder, f"[console]\n{tables}")
    try:
        with Client(daemon.endpoint, silence_s=10) as client:
            yield daemon, client
    finally:
        daemon.process.terminate()
        daemon.wait()


def _latency(folder: Path, sea: Path) -> Row:
    np.save(folder / "loop.npy", np.load(sea, mmap_mode="r")[:400])
    delays = []
    with _running(folder, f'[sensors.bow]\nsource = "loop:{folder / "loop.npy"}"') as (_, client):
        while len(delays) < 750:
            message = until(client, lambda message: isinstance(message, Detections))
            delays.append(time.monotonic() * 1000 - message.t_us / 1000)
    median, p99, worst = np.percentile(delays, [50, 99, 100])
    detail = f"median {median:.1f} ms, worst {worst:.1f} ms, over {len(delays)} frames at 25 Hz"
    return Row("a 640 × 512 frame's arrival to a client's receipt, p99", p99, "ms", at_most=20, detail=detail)


def _start(folder: Path, sea: Path, glare: Path) -> Row:
    tables = f'[sensors.bow]\nsource = "{sea}"\ninput.fps = 25\n[sensors.mast]\nsource = "{glare}"'
    times = []
    for _ in range(3):
        start = time.monotonic()
        with _running(folder, tables) as (_, client):
            first = until(client, lambda m: state("bow", "watching")(m) or state("mast", "watching")(m))
            until(client, state("bow" if first.sensor == "mast" else "mast", "watching"))
            times.append(time.monotonic() - start)
    return Row(
        "start to both those sensors `watching`", max(times), "s", at_most=3, detail="kernels cached; worst of 3"
    )


def _blindness(folder: Path) -> Iterator[Row]:
    faults = {
        "segfault": "a crashed driver",
        "hung": "a hung driver",
        "stuck": "a hung detector",
        "stopped": "a stopped process",
    }
    for fault, what in faults.items():
        (folder / "bow").write_text("")
        with _running(folder, camera(folder, "bow")) as (daemon, client):
            until(client, state("bow", "watching"))
            start = time.monotonic()
            if fault == "stopped":
                daemon.workers()["bow"].send_signal(signal.SIGSTOP)
            (folder / "bow").write_text(fault)
            until(client, state("bow", "blind"))
            yield Row(f"{what} to `blind` at a client", time.monotonic() - start, "s", at_most=3)
