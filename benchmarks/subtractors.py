"""The published subtractors through `apply`, with default settings, beside OpenCV's on one thread."""

import tracemalloc
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial

import cv2
import numpy as np

import seaglint
from benchmarks.harness import Row, best_seconds
from seaglint.data import Array
from seaglint.pipelines.objects import group
from seaglint.simulation import sea
from seaglint.simulation.scenes import SeaScene

FRAMES = 40
TARGETS = {"difference": 15, "mean": 15, "gaussian": 15, "behaviour": 15, "vibe": 15, "gmm": 2, "egmm": None, "kde": 2}


def run() -> Iterator[Row]:
    cv2.setNumThreads(1)
    waves = np.stack(
        [frame.pixels for frame, _ in sea.render(41, SeaScene(width=640, height=512, seconds=FRAMES / 25))]
    )
    calm = (waves.mean(0) + np.random.default_rng(0).normal(0, 10, waves.shape)).astype(np.uint16)
    yield from _compare("640 × 512 sea", waves, list(TARGETS), (8, 16))
    yield from _compare("640 × 512 still scene, OpenCV's best case", calm, list(TARGETS), (8,))
    yield from _compare("160 × 120 sea", waves[:, :120, :160].copy(), ["mean", "vibe", "kde"], (16,), targets=False)
    yield from _compare("1920 × 1536 sea", np.tile(waves[:4], (3, 3)), ["mean", "vibe", "kde"], (8,), targets=False)
    yield from _grouping(waves[0])
    for name in ("kde", "behaviour"):
        short, long = (_peak_mb(name, waves, rounds) for rounds in (2, 20))
        yield Row(f"{name}: peak memory, 640 × 512", short, "MB")
        yield Row(f"{name}: peak memory over ten times the frames", long / short, "×", at_most=1.1)


def _compare(scene: str, deep: Array, names: list[str], depths: tuple[int, ...], targets: bool = True) -> Iterator[Row]:
    """OpenCV always gets 8 bits, on which it is fastest, and does no shadow test."""
    clips = {16: deep, 8: cv2.normalize(deep.reshape(len(deep), -1), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)}
    clips[8] = clips[8].reshape(deep.shape)
    cases = [(name, bits) for name in names for bits in depths]
    memory = np.ones(20 * deep[0].size, np.uint8)
    jobs = [
        _player(cv2.createBackgroundSubtractorMOG2(detectShadows=False).apply, clips[8]),
        _player(cv2.createBackgroundSubtractorKNN(detectShadows=False).apply, clips[8]),
        _player(lambda _: memory.max(), clips[8]),
        *(_player(seaglint.subtractor(name).apply, clips[bits]) for name, bits in cases),
    ]
    mog2, knn, read, *ours = (1000 * seconds / (2 * len(deep)) for seconds in best_seconds(*jobs, repeats=3))
    for (name, bits), took in zip(cases, ours, strict=True):
        peer, theirs = ("KNN", knn) if name == "kde" else ("MOG2", mog2)
        target = 8 if (name, bits) == ("vibe", 16) else TARGETS[name]
        detail = f"{took:.3f} ms against {theirs:.2f}; merely reading 20 bytes a pixel takes {read:.3f}"
        yield Row(
            f"{name}: {scene}, {bits} bits", theirs / took, f"× {peer}", target if targets else None, None, detail
        )


def _player(apply: Callable[[Array], object], clip: Array) -> Callable[[], object]:
    """Plays the clip forwards and backwards, so that it never jumps. The first time, here, trains the model."""
    play = partial(lambda frames: deque(map(apply, frames), 0), [*clip, *clip[::-1]])
    play()
    return play


def _grouping(frame: Array) -> Iterator[Row]:
    masks = {"wave crests": frame > np.percentile(frame, 99.9), "a fifth of all pixels": frame % 5 == 0}
    for what, mask in masks.items():
        jobs = partial(group, mask, 200), partial(cv2.connectedComponentsWithStats, mask.view(np.uint8))
        ours, theirs = best_seconds(*jobs, repeats=10)
        detail = f"{1000 * ours:.2f} ms against {1000 * theirs:.2f}"
        yield Row(f"grouping: 640 × 512, {what}", theirs / ours, "× OpenCV", detail=detail)


def _peak_mb(name: str, clip: Array, rounds: int) -> float:
    tracemalloc.start()
    play = _player(seaglint.subtractor(name).apply, clip[:10])
    for _ in range(rounds - 1):
        play()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6
