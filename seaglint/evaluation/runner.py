"""Runs a study's jobs, and keeps each result so that an interrupted study can resume."""

import hashlib
import json
import os
from collections.abc import Callable, Sequence
from concurrent.futures import as_completed
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from seaglint.errors import SeaglintError
from seaglint.executors import executor
from seaglint.messages import Map

PACKAGE = Path(__file__).parents[1]
DECIDES_RESULTS = ("config", "drivers", "evaluation", "pipelines", "simulation")


@dataclass(frozen=True)
class Job:
    """A call whose options and result are JSON."""

    function: Callable[..., Map]
    options: Map
    files: Sequence[Path] = ()  # what it reads

    def key(self) -> str:
        """Changes with the options, the files and Seaglint's own code, so that no stale result is ever used."""
        paths = [inner for path in self.files for inner in (sorted(path.rglob("*")) if path.is_dir() else [path])]
        stamps = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in paths if path.is_file()]
        identity = [self.function.__module__, self.function.__name__, self.options, stamps, _code_digest()]
        return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:24]


@dataclass(frozen=True)
class Runner:
    folder: Path
    workers: int | None = None
    scheduler: str | None = None
    progress: Callable[[float], None] = lambda share: None
    tell: Callable[[str], None] = lambda sentence: None

    def run(self, jobs: Sequence[Job], job_bytes: float = 1e9) -> list[Map]:
        """Each job's result, in order. Only jobs with no saved result are run."""
        saved = self.folder / "jobs"
        if self.folder.exists() and not saved.is_dir() and any(self.folder.iterdir()):
            raise SeaglintError(f"{self.folder} holds other files than a study's: give --out a new or empty folder")
        saved.mkdir(parents=True, exist_ok=True)
        paths = [saved / f"{job.key()}.json" for job in jobs]
        results = {path: result for path in paths if (result := _load(path)) is not None}
        waiting = {path: job for path, job in zip(paths, jobs, strict=True) if path not in results}
        if results:
            self.tell(f"{len(results)} of {len(results) + len(waiting)} jobs are already done in {self.folder}")
        if waiting:
            with executor(self.workers, self.scheduler, job_bytes) as pool:
                futures = {pool.submit(_call, job.function, job.options): path for path, job in waiting.items()}
                self.progress(len(results) / len(paths))
                for future in as_completed(futures):
                    path, text = futures[future], future.result()
                    partial = path.with_suffix(f".{os.getpid()}.part")
                    partial.write_text(text)
                    partial.replace(path)
                    results[path] = json.loads(text)
                    self.progress(len(results) / len(paths))
        return [results[path] for path in paths]


def _call(function: Callable[..., Map], options: Map) -> str:
    return json.dumps(function(**options), allow_nan=False)


def _load(path: Path) -> Map | None:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):  # not yet run, or cut short by a power failure
        return None


@cache
def _code_digest() -> str:
    sources = sorted(path for part in DECIDES_RESULTS for path in (PACKAGE / part).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
