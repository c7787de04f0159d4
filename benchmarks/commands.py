"""Whole commands, from the start of the process to its end, on simulated scenes."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import replays
from benchmarks.harness import Row, best_seconds, run_command
from tests.service.rig import COMMAND, free_endpoint


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from _start_up(folder)
        yield from _growth(folder)
        yield _first_demo(folder)


def _seaglint(*arguments: object) -> tuple[float, float]:
    return run_command("-m", "seaglint", *arguments)


def _start_up(folder: Path) -> Iterator[Row]:
    events, video, config = replays.glare(folder, 160, 120, 2), folder / "small.mkv", folder / "small.toml"
    _seaglint("convert", "sim:sea?width=160&height=128&seconds=2", video)
    config.write_text(f'[sensors.bow]\nsource = "{video}"')
    commands = {
        "`import seaglint`": (["-c", "import seaglint"], 0.15),
        "`--help`": (["-m", "seaglint", "--help"], 0.3),
        "`info`, small event file": (["-m", "seaglint", "info", events], 1),
        "`info`, small video": (["-m", "seaglint", "info", video], 1),
        "`check`": (["-m", "seaglint", "check", config], None),
        "`keys`": (["-m", "seaglint", "keys", folder / "keys"], None),
    }
    for what, (arguments, limit) in commands.items():
        ours, bare = best_seconds(lambda a=arguments: run_command(*a), lambda: run_command("-c", "import numpy"))
        yield Row(what, ours, "s", at_most=limit, detail=f"{ours / bare:.1f} × the time of `python -c 'import numpy'`")


def _growth(folder: Path) -> Iterator[Row]:
    scenes = {
        "640 × 512 sea": (lambda seconds: replays.sea(folder, 640, 512, seconds), 20),
        "651 × 420 glare": (lambda seconds: replays.glare(folder, 651, 420, seconds), 12),
    }
    for what, (make, seconds) in scenes.items():
        runs = []
        for path in (make(seconds), make(10 * seconds)):
            settings = [f"--set={option}" for option in replays.options(path)]
            runs.append(min(_seaglint("detect", path, "--json", *settings) for _ in range(2)))
            path.unlink()
        (short_s, short_mb), (long_s, long_mb) = runs
        label = f"`detect`, {what}, {10 * seconds} s against {seconds} s"
        yield Row(label, long_s / short_s, "× the time", at_most=11, detail=f"{long_s:.1f} s against {short_s:.1f} s")
        detail = f"{long_mb:.0f} MB against {short_mb:.0f} MB"
        yield Row(label, long_mb / short_mb, "× the peak memory", at_most=1.1, detail=detail)


def _first_demo(folder: Path) -> Row:
    command = [*COMMAND, "demo", "--seconds", "120", "--endpoint", free_endpoint()]
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(folder / "empty")}
    start, first = time.monotonic(), {}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, env=environment
    ) as demo:
        for line in demo.stdout:
            if " confirmed " in line:
                first.setdefault(line.split()[0], time.monotonic() - start)
            if len(first) == 2:
                break
        demo.terminate()
        demo.communicate()
    detail = ", ".join(f"{sensor} after {seconds:.0f} s" for sensor, seconds in first.items())
    return Row("`demo` to its first confirmed track, nothing compiled", min(first.values()), "s", None, 60, detail)
