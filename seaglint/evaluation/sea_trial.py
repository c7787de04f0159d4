"""Runs sea detectors on one scene or recording, and scores their masks and tracks against its truth."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from seaglint import drivers
from seaglint.config.detectors import SEA
from seaglint.config.sensor import PipelineSettings
from seaglint.data import Frame, Gap, Sensor
from seaglint.errors import SeaglintError
from seaglint.evaluation.tracks import Objects, TrackJudge
from seaglint.evaluation.truth import masks
from seaglint.evaluation.truth.objects import Labelled, Truth, read_mot
from seaglint.messages import Map, Track
from seaglint.pipelines import subtractors
from seaglint.pipelines.pipeline import Pipeline
from seaglint.simulation import sea
from seaglint.simulation.scenes import SeaScene

AS_PUBLISHED = {
    "kde-fixed": ("kde", {"variant": "fixed"}),
    "kde-balloon": ("kde", {"variant": "balloon"}),
    "behaviour-column": ("behaviour", {"pooling": "column"}),
}
"""The paper's forms of the methods whose default here is another."""


def read_truth(path: Path, sensor: Sensor, first_frame: int | None) -> Labelled:
    if path.is_dir():
        return masks.read_folder(path, sensor, first_frame)
    if path.suffix.lower() != ".npz":
        return read_mot(path, first_frame)
    if first_frame is not None:
        raise SeaglintError("--first-frame is for numbered masks and boxes; an .npz file counts frames from 0")
    return masks.read_stack(path, sensor)


def simulated(seed: int, scene: Map, detectors: list[str], settings: Map, scales: list[float]) -> Map:
    """A job: one scene, and each detector's outcome. Pixels are scored once the targets are due."""
    options = SeaScene.model_validate(scene)
    frames = ((frame, Truth.from_labels(labels)) for frame, labels in sea.render(seed, options))
    return _compete(frames, sea.sensor(options), detectors, settings, scales, round(options.appear_s * 1e6))


def recorded(
    recording: str, truth: str, first_frame: int | None, detectors: list[str], settings: Map, scales: list[float]
) -> Map:
    """A job: each detector's outcome on a recording."""
    with drivers.open(recording, PipelineSettings.model_validate(settings).input) as source:
        labelled = read_truth(Path(truth), source.sensor, first_frame)
        return _compete(_with_truth(source, labelled), source.sensor, detectors, settings, scales) | {
            "notes": source.notes
        }


def _with_truth(source: drivers.Source, labelled: Labelled) -> Iterator[tuple[Frame | Gap, Truth | None]]:
    index, (due, truth) = 0, next(labelled.frames)
    for batch in source.read():
        if isinstance(batch, Gap):
            yield batch, None
        elif isinstance(batch, Frame):
            yield batch, truth if index == due else None
            if index == due:
                due, truth = next(labelled.frames, (-1, truth))
            index += 1
    if index <= labelled.last:
        raise SeaglintError(
            f"the truth reaches frame {labelled.last + 1}, but the recording has {index}: "
            "are they a pair, or is --first-frame needed?"
        )


class _Contestant:
    """One detector: its pipeline, and a subtractor for each scale of its threshold."""

    def __init__(self, name: str, sensor: Sensor, options: Map, scales: list[float], objects: Objects) -> None:
        detector, variant = AS_PUBLISHED.get(name, (name, {}))
        settings = PipelineSettings.model_validate(
            options | {"detector": detector, "threads": 1, "subtractor": options.get("subtractor", {}) | variant}
        )
        self.pipeline = Pipeline(sensor, settings)
        self.judge = TrackJudge(objects)
        self.unjudged: list[Track] | None = None
        own = settings.subtractor
        self.models = [
            subtractors.build(
                detector,
                sensor.fps or subtractors.ASSUMED_FPS,
                own.model_copy(update={"threshold_scale": own.threshold_scale * scale}),
            )
            for scale in (scales if detector in SEA else [])
        ]
        self.pixels = np.zeros((len(self.models), 3), np.int64)  # true and found, found, true
        for model in [self.pipeline.detector, *self.models] if own.training_clip else []:
            if hasattr(model, "train"):
                with drivers.open(str(own.training_clip), settings.input) as clip:
                    model.train(iter(clip))


def _compete(
    frames: Iterable[tuple[Frame | Gap, Truth | None]],
    sensor: Sensor,
    detectors: list[str],
    settings: Map,
    scales: list[float],
    pixels_from_us: int | None = None,
) -> Map:
    objects = Objects()
    contestants = [_Contestant(name, sensor, settings, scales, objects) for name in detectors]
    now, last_us, judged_from, judged_to = 0.0, None, None, 0.0
    for frame, truth in frames:
        for contestant in contestants:
            for report in contestant.pipeline.feed(frame):
                contestant.unjudged = contestant.unjudged if report.tracks is None else report.tracks
        if isinstance(frame, Gap):
            last_us = None
            continue
        now, last_us = now + (0 if last_us is None else (frame.t_us - last_us) * 1e-6), frame.t_us
        _score_pixels(contestants, frame, truth if pixels_from_us is None or frame.t_us >= pixels_from_us else None)
        if truth is None:
            continue
        objects.see(now, truth)
        judged_from, judged_to = now if judged_from is None else judged_from, now
        for contestant in contestants:
            contestant.judge.judge(now, contestant.unjudged or (), truth)
            contestant.unjudged = None
    outcomes = [contestant.judge.outcome() | {"pixels": contestant.pixels.tolist()} for contestant in contestants]
    return {"seconds": judged_to - (judged_from or 0), "detectors": dict(zip(detectors, outcomes, strict=True))}


def _score_pixels(contestants: list[_Contestant], frame: Frame, truth: Truth | None) -> None:
    """Every model learns from every frame, but only frames with a mask are scored."""
    true = ignored = None
    if truth and truth.mask is not None:
        true = np.flatnonzero(truth.mask if truth.ignored is None else (truth.mask != 0) & ~truth.ignored)
        ignored = np.flatnonzero([] if truth.ignored is None else truth.ignored)
    for contestant in contestants:
        for model, sums in zip(contestant.models, contestant.pixels, strict=True):
            mask = model.apply(frame.pixels)
            if true is not None:
                found = cv2.countNonZero(mask) - np.count_nonzero(mask.ravel()[ignored])
                sums += np.array([np.count_nonzero(mask.ravel()[true]), found, len(true)])
