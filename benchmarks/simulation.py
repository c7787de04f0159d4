"""The scene generators, beside the reference ones that give the same scenes."""

import time
import tracemalloc
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import cv2
from threadpoolctl import threadpool_limits

import seaglint
from benchmarks.harness import Row, best_seconds, yardstick
from seaglint.simulation import sea
from seaglint.simulation.glare import Glare
from seaglint.simulation.scenes import GlareScene, SeaScene

SEED = 2000


def run() -> Iterator[Row]:
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1):
            yield from _scenes()
            yield from _demo()
            yield from _memory()
    finally:
        cv2.setNumThreads(threads)


def _drain(items: Iterable[object]) -> None:
    deque(items, maxlen=0)


def _sea(**options: float) -> None:
    _drain(sea.render(SEED, SeaScene(**options)))


def _glare(**options: float) -> None:
    _drain(Glare(SEED, GlareScene(**options)).events())


def _reference_sea(**options: float) -> None:
    _drain(yardstick("sea_scene").render(SEED, yardstick("sea_scene").Scene(**options)))


def _reference_glare(**options: float) -> None:
    yardstick("glare_scene").render(SEED, yardstick("glare_scene").Scene(**options))


def _scenes() -> Iterator[Row]:
    cases: list[tuple[str, Callable[..., None], Callable[..., None], dict[str, float]]] = [
        ("sea, 320 × 256", _sea, _reference_sea, {"seconds": 2, "appear_s": 0}),
        ("sea, 640 × 512", _sea, _reference_sea, {"seconds": 1, "appear_s": 0, "width": 640, "height": 512}),
        ("glare, 651 × 420, power 1", _glare, _reference_glare, {"seconds": 1, "power": 1}),
        ("glare, 651 × 420, power 100", _glare, _reference_glare, {"seconds": 1, "power": 100}),
    ]
    for name, ours, reference, options in cases:
        jobs = (ours, reference) if yardstick("sea_scene") else (ours,)
        seconds = best_seconds(*(partial(job, **options) for job in jobs), repeats=3)
        yield Row(f"simulating {name}, one thread", options["seconds"] / seconds[0], "× real time", at_least=1)
        if len(seconds) > 1:
            detail = f"{seconds[0]:.2f} s against {seconds[1]:.2f} s"
            yield Row(f"simulating {name}", seconds[1] / seconds[0], "× the reference", at_least=1, detail=detail)


def _demo() -> Iterator[Row]:
    for name in ("sea", "glare"):
        with seaglint.open(f"sim:{name}?seconds=5") as source:
            start = time.process_time()
            _drain(source)
            yield Row(f"the demo's sim:{name}, in real time", (time.process_time() - start) / 5, "cores", at_most=0.33)


def _memory() -> Iterator[Row]:
    for name, job, short in (("sea", partial(_sea, fps=1), 10), ("glare", partial(_glare, step_us=20_000), 250)):
        peaks = []
        for seconds in (short, 10 * short):
            tracemalloc.start()
            job(seconds=seconds, width=32, height=32)
            peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
            tracemalloc.stop()
        detail = f"{peaks[0]:.1f} MB, then {peaks[1]:.1f} MB"
        yield Row(f"simulating {name}: peak memory at 10× the length", peaks[1] / peaks[0], "×", None, 1.2, detail)
