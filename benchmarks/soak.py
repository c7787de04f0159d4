"""A simulated day at full speed, then 20 minutes of four live simulated sensors and 50 clients that come, stall and go.
Three of the sensors are killed or stopped at random; the fourth shows that they disturb no other.
The day has tiny sensors: one frame a second, and a window every 5 s.
"""

import random
import signal
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.harness import Row
from seaglint import Client
from seaglint.messages import Health
from tests.service.rig import Daemon, balanced, eventually

DAY_S = 86_400
REAL_TIME_S, WARM_UP_S = 1200, 180
CLIENTS = 50
TINY = {
    "sea": "sim:sea?width=64&height=48&fps=1",
    "glare": "sim:glare?width=48&height=32&step_us=20000&target_hz=3,6&power=1&targets=1",
}
LIVE = {
    "spared": "sim:sea?width=160&height=128&fps=10&seed=1",
    "sea": "sim:sea?width=160&height=128&fps=10&seed=2",
    "glare": "sim:glare?width=128&height=96&seed=3",
    "bright": "sim:glare?width=128&height=96&seed=4&power=30",
}
OUTPUTS = '[console]\n[journal]\npath = "journal.jsonl"\n'

Usage = tuple[float, int, int]  # MB, descriptors, threads


class Auditor(threading.Thread):
    """A client that stays throughout, and checks the books in every health message."""

    def __init__(self, endpoint: str) -> None:
        super().__init__(daemon=True)
        self.client = Client(endpoint, silence_s=10)
        self.latest: dict[str, Health] = {}
        self.checked = self.unbalanced = 0
        self.start()

    def run(self) -> None:
        for message in self.client:
            if isinstance(message, Health):
                self.latest[message.sensor] = message
                self.checked += 1
                self.unbalanced += not balanced(message)

    def rows(self, what: str) -> Iterator[Row]:
        totals = {
            name: f"{health.received:,} in, {health.processed:,} processed, {health.restarts} restarts"
            for name, health in self.latest.items()
        }
        detail = f"of {self.checked:,}; " + "; ".join(f"{name}: {text}" for name, text in sorted(totals.items()))
        yield Row(
            f"{what}: in ≠ processed + queued + lost", self.unbalanced, "health messages", at_most=0, detail=detail
        )
        yield Row(f"{what}: missed by a client that stays", self.client.missed, "messages", at_most=0)


def run() -> Iterator[Row]:
    for soak in (_day, _real_time):
        with tempfile.TemporaryDirectory() as folder:
            yield from soak(Path(folder))


def _day(folder: Path) -> Iterator[Row]:
    table = '[sensors.{}]\nsource = "{}&seconds={}"\nspeed = "max"\nthreads = 1\nflicker.hop_s = 5\n'
    tables = "".join(table.format(name, source, DAY_S) for name, source in TINY.items())
    daemon = Daemon(folder, OUTPUTS + tables, "wait_for_subscribers = 1")
    auditor, warm, late = Auditor(daemon.endpoint), {}, {}
    while daemon.process.poll() is None:
        time.sleep(0.5)
        shares = {name: health.t_us / 1e6 / DAY_S for name, health in auditor.latest.copy().items()}
        shares["supervisor"] = min(shares.values(), default=0)
        with suppress(psutil.Error):
            for name, process in ({"supervisor": psutil.Process(daemon.process.pid)} | daemon.workers()).items():
                if 0.2 < shares.get(name, 0) < 0.98:
                    late[name] = _usage(process)
                    warm.setdefault(name, late[name])
    auditor.join()
    yield from _growth("a day", warm, late)
    yield from auditor.rows("a day")


def _real_time(folder: Path) -> Iterator[Row]:
    tables = "".join(f'[sensors.{name}]\nsource = "{source}&live=true"\nthreads = 1\n' for name, source in LIVE.items())
    daemon = Daemon(folder, OUTPUTS + tables)
    auditor = Auditor(daemon.endpoint)

    def settled() -> dict[str, Usage]:
        time.sleep(5)
        eventually(lambda: [health.state for health in auditor.latest.copy().values()] == ["watching"] * len(LIVE))
        return {"supervisor": _usage(psutil.Process(daemon.process.pid)), "spared": _usage(daemon.workers()["spared"])}

    try:
        settled()
        _storm(daemon, WARM_UP_S, seed=0)
        warm = settled()
        faults = _storm(daemon, REAL_TIME_S, seed=1)
        yield from _growth("20 minutes", warm, settled())
        yield from auditor.rows("20 minutes")
        detail = f"{faults} kills and stalls of the others"
        yield Row("20 minutes: the spared sensor", auditor.latest["spared"].restarts, "restarts", None, 0, detail)
    finally:
        daemon.process.terminate()
        daemon.wait()


def _storm(daemon: Daemon, seconds: float, seed: int) -> int:
    """Clients come and go, and sensors are killed and stalled. Returns the number of faults."""
    generator, over, faults = random.Random(seed), threading.Event(), 0
    visitors = [threading.Thread(target=_visit, args=(daemon, over, generator.random())) for _ in range(CLIENTS)]
    for visitor in visitors:
        visitor.start()
    threading.Timer(seconds, over.set).start()
    while not over.wait(generator.uniform(2, 15)):
        with suppress(psutil.Error, KeyError):
            victim = daemon.workers()[generator.choice(list(LIVE)[1:])]
            victim.send_signal(generator.choice([signal.SIGKILL, signal.SIGSTOP]))
            faults += 1
            over.wait(generator.uniform(0.5, 10))
            victim.resume()
    for visitor in visitors:
        visitor.join()
    return faults


def _visit(daemon: Daemon, over: threading.Event, seed: float) -> None:
    generator = random.Random(seed)
    while not over.wait(generator.uniform(0, 5)):
        with Client(daemon.endpoint, silence_s=60) as client:
            leave = time.monotonic() + generator.uniform(1, 60)
            if generator.random() < 0.2:
                over.wait(leave - time.monotonic())  # never reads
            while time.monotonic() < leave and not over.is_set():
                client.receive(1)


def _usage(process: psutil.Process) -> Usage:
    return process.memory_info().rss / 2**20, process.num_fds(), process.num_threads()


def _growth(what: str, warm: dict[str, Usage], late: dict[str, Usage]) -> Iterator[Row]:
    growth = max(100 * (late[name][0] / warm[name][0] - 1) for name in warm)
    detail = "; ".join(f"{name} {warm[name][0]:.1f} to {late[name][0]:.1f} MB" for name in warm)
    yield Row(f"{what}: memory's growth after warm-up, worst process", growth, "%", at_most=2, detail=detail)
    for index, unit in ((1, "descriptors"), (2, "threads")):
        yield Row(f"{what}: growth in {unit}", max(late[n][index] - warm[n][index] for n in warm), unit, at_most=0)
