"""What every benchmark shares. A benchmark is a module whose `run()` yields `Row`s."""

import re
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

SHARED = Path(__file__).resolve().parents[2] / "shared"


@dataclass(frozen=True)
class Row:
    what: str  # the feature, its input and its interface
    value: float
    unit: str  # such as "× MOG2", "× real time", "ms" or "MB"
    at_least: float | None = None
    at_most: float | None = None
    detail: str = ""  # the times behind a ratio, and the machine's limit

    @property
    def met(self) -> bool:
        return (self.at_least is None or self.value >= self.at_least) and (
            self.at_most is None or self.value <= self.at_most
        )


def best_seconds(*jobs: Callable[[], object], repeats: int = 5) -> list[float]:
    """The best time of each job. Jobs take turns, so that all meet the same machine."""
    best = [float("inf")] * len(jobs)
    for _ in range(repeats):
        for index, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def yardstick(name: str) -> ModuleType | None:
    """A module of the reference scenes and baselines, where they lie beside the project."""
    folder = SHARED / "yardstick"
    if not folder.is_dir():
        return None
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    return import_module(name)


def run_command(*arguments: object) -> tuple[float, float]:
    """Run Python with these arguments, and return the seconds and the peak MB that it took."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL) as process:
        peak_kb = 0
        while process.poll() is None:  # `getrusage` would count the memory that the child was forked from
            found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak_kb = int(found[1]) if found else peak_kb
            time.sleep(0.005)
    if process.returncode:
        raise RuntimeError(f"{arguments} failed")
    return time.perf_counter() - start, peak_kb / 1024
