"""The default sea detector, from frame to tracks with stabilisation, beside OpenCV's MOG2 alone on one thread.

`python -m benchmarks.sea [PART ...]` prints the accuracy figures of docs/results/sea.md instead.
"""

import sys
import tracemalloc
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import chain, count, cycle, repeat

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import Row, best_seconds
from seaglint.data import Array, Frame, Sensor
from seaglint.evaluation.tracks import Objects, TrackJudge
from seaglint.evaluation.truth.objects import Truth
from seaglint.pipelines.pipeline import Pipeline
from seaglint.simulation import sea
from seaglint.simulation.scenes import SeaScene

FRAMES = 75
EXAMINED_FPS = 25 / 3  # the frames that the detector examines of a 25 Hz camera
TRIALS = {  # part: scenes, and their options
    "wind4": (6, {"wind": 4}),
    "wind8": (8, {"wind": 8}),
    "wind11": (12, {"wind": 11}),
    "rolling": (8, {"roll_deg": 3, "pitch_px": 12}),
    "underway": (8, {"speed": 5}),
    "warm": (6, {"warmth": 0.5}),
    "empty4": (4, {"wind": 4, "targets": 0, "seconds": 300}),
    "empty8": (4, {"wind": 8, "targets": 0, "seconds": 300}),
    "empty11": (4, {"wind": 11, "targets": 0, "seconds": 300}),
}


def run() -> Iterator[Row]:
    cv2.setNumThreads(1)
    scene = SeaScene(width=640, height=512, seconds=FRAMES / 25, appear_s=0, warmth=0.3, roll_deg=3, pitch_px=12)
    clip = np.stack([frame.pixels for frame, _ in sea.render(51, scene)])
    yield _compare("640 × 512 rolling sea at 25 Hz, 16 bits", clip, 25, at_least=2)
    yield _compare("640 × 512 rolling sea at 25 Hz, 8 bits", _eight_bits(clip), 25, at_least=2)
    yield _compare("640 × 512 at 8 Hz, so that every frame is examined", clip[::3], EXAMINED_FPS)
    yield _compare("160 × 120 at 25 Hz", clip[:, :120, :160].copy(), 25)
    yield _compare("1920 × 1024 at 25 Hz", np.tile(clip[:24], (2, 3)), 25)
    short, long = (_peak_mb(clip[::3], rounds) for rounds in (1, 10))
    yield Row("persistence: peak memory, 640 × 512", short, "MB")
    yield Row("persistence: peak memory over ten times the frames", long / short, "×", at_most=1.1)


def _eight_bits(clip: Array) -> Array:
    return cv2.normalize(clip.reshape(len(clip), -1), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U).reshape(clip.shape)


def _player(take: Callable[[Array], object], clip: Array) -> Callable[[], None]:
    """Plays the clip forwards and backwards in turn, so that the picture never jumps."""
    frames = cycle(chain(clip, clip[-2:0:-1]))

    def play() -> None:
        for _ in clip:
            take(next(frames))

    return play


def _pipeline(clip: Array, fps: float) -> Callable[[Array], object]:
    pipeline, numbers = Pipeline(Sensor("frames", clip.shape[2], clip.shape[1], 8 * clip.itemsize, fps)), count()
    return lambda pixels: pipeline.feed(Frame(round(next(numbers) * 1e6 / fps), pixels))


def _compare(what: str, clip: Array, fps: float, at_least: float | None = None) -> Row:
    """OpenCV always gets 8 bits, on which it is fastest, and does no shadow test."""
    memory = np.ones(20 * clip[0].size, np.uint8)
    jobs = (
        _player(cv2.createBackgroundSubtractorMOG2(detectShadows=False).apply, _eight_bits(clip)),
        _player(_pipeline(clip, fps), clip),
        _player(lambda _: memory.max(), clip),
    )
    best_seconds(*jobs, repeats=1)  # both learn the scene first
    mog2, ours, read = (1000 * seconds / len(clip) for seconds in best_seconds(*jobs, repeats=4))
    detail = f"{ours:.2f} ms a frame against {mog2:.2f}; merely reading 20 bytes a pixel takes {read:.3f}"
    return Row(f"persistence, frame to tracks: {what}", mog2 / ours, "× MOG2", at_least, None, detail)


def _peak_mb(clip: Array, rounds: int) -> float:
    tracemalloc.start()
    play = _player(_pipeline(clip, EXAMINED_FPS), clip)
    for _ in range(2 * rounds):
        play()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def trial(seed: int, scene: SeaScene) -> tuple[list[float | None], int]:
    """With default settings: each target's seconds to a confirmed track, and the number of false tracks."""
    pipeline, objects = Pipeline(sea.sensor(scene)), Objects()
    judge = TrackJudge(objects)
    for frame, labels in sea.render(seed, scene):
        truth = Truth.from_labels(labels)
        objects.see(frame.t_us / 1e6, truth)
        for report in pipeline.feed(frame):
            judge.judge(frame.t_us / 1e6, report.tracks or (), truth)
    outcome = judge.outcome()
    return outcome["confirm_s"], outcome["false_tracks"]


def print_accuracy(parts: list[str]) -> None:
    cv2.setNumThreads(1)
    threadpool_limits(1)
    for part in parts:
        scenes, options = TRIALS[part]
        scene, first_seed = SeaScene(**options), 70_000 + 100 * list(TRIALS).index(part)
        with ProcessPoolExecutor() as pool:
            waits, false = zip(*pool.map(trial, range(first_seed, first_seed + scenes), repeat(scene)), strict=True)
        found = [wait for wait in chain(*waits) if wait is not None]
        times = f", median {np.median(found):.1f} s, slowest {max(found):.1f} s" if found else ""
        minutes = scenes * (scene.seconds or 0) / 60
        print(
            f"{part}: {len(found)} of {scenes * scene.targets} targets{times}; {sum(false)} false in {minutes:g} min",
            flush=True,
        )


if __name__ == "__main__":
    print_accuracy(sys.argv[1:] or list(TRIALS))
