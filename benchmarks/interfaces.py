"""Every detector, from a file to tracks, through Python, the command and the daemon, on one thread.
The peer for frames is OpenCV's MOG2, which gives only masks. The baseline for events is the yardstick's NumPy version
of the same detector (of `md`, its fastest, for `surround`), timed on one window and multiplied by the number of
windows. The command's time and its peer's both include starting Python. The scenes are simulated.
"""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import replays
from benchmarks.harness import Row, best_seconds, run_command, yardstick
from seaglint.config.detectors import FLICKER, SEA


def run() -> Iterator[Row]:
    cv2.setNumThreads(1)
    baseline = yardstick("flicker_baseline")
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        [start_s] = best_seconds(lambda: run_command("-c", "import cv2"))
        for width, height, seconds in ((160, 128, 20), (640, 512, 40)):
            path = replays.sea(Path(folder), width, height, seconds)
            peer_s = _mog2_seconds(path)
            for detector in SEA:
                yield _row(f"{width} × {height}, {seconds} s", path, detector, peer_s, start_s, "MOG2")
        for width, height, seconds in ((160, 120, 10), (651, 420, 10)) if baseline else ():
            path = replays.glare(Path(folder), width, height, seconds)
            events = np.load(path)["events"]
            for detector in FLICKER:
                score = baseline.DETECTORS.get(detector, baseline.md)
                start = time.perf_counter()
                score(baseline.spectra(events, width, height))
                peer_s = (time.perf_counter() - start) * (seconds - 4)
                yield _row(f"{width} × {height}, {seconds} s", path, detector, peer_s, start_s, "the baseline")


def _mog2_seconds(path: Path) -> float:
    stack = np.load(path)
    low, high = np.percentile(stack[0], [0.1, 99.9])
    frames = [cv2.convertScaleAbs(frame, alpha=255 / (high - low), beta=-255 * low / (high - low)) for frame in stack]
    model = cv2.createBackgroundSubtractorMOG2(detectShadows=False)
    start = time.perf_counter()
    for frame in frames:
        model.apply(frame)
    return time.perf_counter() - start


def _row(scene: str, path: Path, detector: str, peer_s: float, start_s: float, peer: str) -> Row:
    python_s = replays.python_seconds(path, detector, threads=1)
    settings = [f"--set={option}" for option in ["threads=1", *replays.options(path)]]
    command_s, peak_mb = run_command("-m", "seaglint", "detect", path, "--detector", detector, "--json", *settings)
    daemon_s = replays.daemon_seconds(path, detector, threads=1)
    detail = (
        f"{python_s:.2f} s; command {(peer_s + start_s) / command_s:.1f} × ({command_s:.2f} s, {peak_mb:.0f} MB); "
        f"daemon {peer_s / daemon_s:.1f} × ({daemon_s:.2f} s)"
    )
    return Row(f"`{detector}`, {scene}, Python", peer_s / python_s, f"× {peer}", detail=detail)
