"""The flicker detectors on simulated glare scenes, with two threads on each side unless a row says otherwise.

The baseline is the five published detectors in plain NumPy and SciPy. A stream's speed is that of its steady state,
in which each second of events is sorted in and a whole 5 s window is searched.
"""

import sys
import time
from collections.abc import Iterator
from itertools import cycle

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import Row, best_seconds, run_command, yardstick
from seaglint import flicker_scores
from seaglint.config.sensor import PipelineSettings
from seaglint.data import Array, Sensor
from seaglint.pipelines.flicker import detector
from seaglint.pipelines.flicker.store import Store
from seaglint.simulation.glare import Glare
from seaglint.simulation.scenes import GlareScene

THREADS, SEED, BATCH = 2, 900, 65536
TARGETS = {"pcbs": 8, "md": 3, "csd": 8, "rx": 3, "ssrx": 3}


def render(**options: float) -> tuple[list[Array], Sensor]:
    """A scene of 5 s, as one array for each second."""
    scene = Glare(SEED, GlareScene.model_validate({"targets": 15} | options))
    steps = list(scene.events())
    size = len(steps) // 5
    return [np.concatenate(steps[first : first + size]) for first in range(0, len(steps), size)], scene.sensor


def seconds_a_hop(seconds: list[Array], sensor: Sensor, hops: int = 3, **flicker: float) -> float:
    """Plays the scene round and round, and returns the median time for one second of it."""
    watcher, times = detector("surround", sensor, PipelineSettings(threads=THREADS, flicker=flicker)), []
    for _, events in zip(range(6 + hops), cycle(seconds)):
        start = time.perf_counter()
        for first in range(0, len(events), BATCH):
            watcher.feed(events[first : first + BATCH])
        times.append(time.perf_counter() - start)
        events["t"] += 5_000_000
    return float(np.median(times[6:]))


def published(seconds: list[Array], sensor: Sensor) -> Iterator[Row]:
    baseline, events, size = yardstick("flicker_baseline"), np.concatenate(seconds), (sensor.width, sensor.height)
    if baseline is None:
        return
    with threadpool_limits(THREADS):
        (spectra_s,) = best_seconds(lambda: baseline.spectra(events, *size), repeats=2)
        cube = baseline.spectra(events, *size)
        for name, target in TARGETS.items():
            (theirs,) = best_seconds(lambda name=name: baseline.DETECTORS[name](cube), repeats=1)
            (ours,) = best_seconds(lambda name=name: flicker_scores(events, *size, name, threads=THREADS), repeats=3)
            detail = f"{ours:.2f} s against {spectra_s + theirs:.1f} s"
            yield Row(
                f"`{name}`, events to score map, power 1",
                (spectra_s + theirs) / ours,
                "× baseline",
                target,
                None,
                detail,
            )


def binning(events: Array, sensor: Sensor) -> Row:
    store, copy = Store(sensor.width, sensor.height), np.empty(events.nbytes, np.uint8)

    def sort() -> None:
        store.clear()
        store.add(events, 0, 5_000_000)
        store.sorted()

    ours, copying = best_seconds(sort, lambda: np.copyto(copy, events.view(np.uint8)))
    detail = f"copying them runs at {len(events) / copying / 1e6:,.0f} million/s"
    return Row(
        "Sorting events by pixel, power 100, one thread", len(events) / ours / 1e6, "million/s", 100, None, detail
    )


def stream(what: str, seconds: list[Array], sensor: Sensor, target: float | None, **flicker: float) -> Row:
    series = np.zeros((128, PipelineSettings(flicker=flicker).flicker.window_us // 5000), np.float32)
    (fft_s,) = best_seconds(lambda: cv2.dft(series, series, flags=cv2.DFT_ROWS), repeats=20)
    bare_s = fft_s / len(series) * sensor.width * sensor.height / THREADS
    detail = f"{sum(map(len, seconds)) / 5e6:.3g} million events/s"
    detail += "" if flicker else f"; the bare FFT of every pixel runs at {1 / bare_s:.1f}×"
    return Row(
        f"`surround` stream, {what}", 1 / seconds_a_hop(seconds, sensor, **flicker), "× real time", target, None, detail
    )


def run() -> Iterator[Row]:
    cv2.setNumThreads(1)
    quiet = render(power=1)
    yield from published(*quiet)
    yield stream("651 × 420, power 1", *quiet, 3)
    seconds, sensor = render(power=100)
    yield binning(seconds[0], sensor)
    yield stream("651 × 420, power 100", seconds, sensor, 1)
    del seconds
    yield stream("1280 × 720, power 1", *render(power=1, width=1280, height=720), 1.5)
    yield stream("346 × 260, power 1", *render(power=1, width=346, height=260), None)
    yield stream("346 × 260, power 1, up to 600 Hz", *render(power=1, width=346, height=260), None, max_hz=600)
    large_mb, short_mb, long_mb = (
        run_command("-m", "benchmarks.flicker", *case)[1] for case in ((1280, 720, 1), (346, 260, 1), (346, 260, 64))
    )
    yield Row("Peak memory of the whole process, 1280 × 720", large_mb, "MB", at_most=2000)
    yield Row("Peak memory over 70 s against 7 s, 346 × 260", long_mb / short_mb, "×", at_most=1.2)


if __name__ == "__main__":
    width, height, hops = map(int, sys.argv[1:])
    seconds_a_hop(*render(power=1, width=width, height=height), hops=hops)
