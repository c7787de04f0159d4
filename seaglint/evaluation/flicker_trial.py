"""Runs flicker detectors on one scene or recording, and scores them against its lights."""

import time
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from seaglint import drivers
from seaglint.config.detectors import FLICKER
from seaglint.config.sensor import PipelineSettings
from seaglint.data import EVENT, Array, Batch, Frame, Gap, Sensor
from seaglint.evaluation.roc import false_alarms_above
from seaglint.evaluation.truth.lights import Light, true_lights
from seaglint.messages import Detection, Map
from seaglint.pipelines.flicker import flicker_scores
from seaglint.pipelines.pipeline import Pipeline
from seaglint.simulation.glare import Glare
from seaglint.simulation.scenes import GlareScene

NEAR_PX = 2.5  # beyond a light's edge
RIGHT_HZ, RIGHT_SHARE = 0.3, 0.005  # a frequency is right within the larger of these
BATCH = 1 << 20


def simulated(seed: int, scene: Map, detectors: list[str], settings: Map, scores_only: bool) -> Map:
    """A job: one scene, and each detector's outcome."""
    options = GlareScene.model_validate(scene)
    glare = Glare(seed, options)
    lights = true_lights(glare, options)
    events = np.concatenate(list(glare.events()))
    outcomes = {}
    for name in detectors:
        chosen = PipelineSettings.model_validate(settings | {"detector": name, "threads": 1})
        outcomes[name] = _score_map(events, glare.sensor, lights, chosen)
        if not scores_only:
            batches = (events[start : start + BATCH] for start in range(0, len(events), BATCH))
            outcomes[name] |= _detect(batches, glare.sensor, lights, chosen)
    targets = [
        {"hz": light.hz, "distance": float(np.hypot(light.x - options.width / 2, light.y - options.height / 2))}
        for light in lights
    ]
    return {"power": glare.power, "peak": options.target_peak, "targets": targets, "detectors": outcomes}


def recorded(recording: str, lights: list[Map], detector: str, settings: Map) -> Map:
    """A job: one detector's outcome on a recording."""
    chosen = PipelineSettings.model_validate(settings | {"detector": detector, "threads": 1})
    truth = [Light.model_validate(light) for light in lights]
    with drivers.open(recording, chosen.input) as source:
        outcome = _score_map(_first_window(source, chosen.flicker.window_us * 1e-6), source.sensor, truth, chosen)
    with drivers.open(recording, chosen.input) as source:
        return outcome | _detect(source.read(), source.sensor, truth, chosen) | {"notes": source.notes}


def _first_window(source: drivers.Source, seconds: float) -> Array:
    """The first events, up to a gap at most."""
    batches: list[Array] = []
    for batch in source.read():
        if not isinstance(batch, Gap | Frame):
            batches.append(batch)
        if batches and (isinstance(batch, Gap) or batches[-1]["t"][-1] > batches[0]["t"][0] + seconds * 1e6):
            break
    return np.concatenate(batches) if batches else np.empty(0, EVENT)


def _score_map(events: Array, sensor: Sensor, lights: Sequence[Light], settings: PipelineSettings) -> Map:
    """The papers' test, in which the truth sets the threshold. Detectors that others add have no score map."""
    if settings.detector not in FLICKER:
        return {}
    options = {"detector": settings.detector, "threads": 1, **settings.flicker.model_dump(exclude_unset=True)}
    few = events[:: max(len(events) // 1000, 1)].copy()
    few["x"] %= 16
    few["y"] %= 16
    flicker_scores(few, 16, 16, **options)  # so that loading kernels is not timed
    start = time.process_time()
    scores = flicker_scores(events, sensor.width, sensor.height, **options)
    cpu_s = time.process_time() - start
    seconds = min(settings.flicker.window_us * 1e-6, (events["t"][-1] - events["t"][0]) * 1e-6 if len(events) else 0)
    return {"false_alarms_above": false_alarms_above(scores, lights, seconds), "cpu_s": cpu_s}


def _detect(batches: Iterable[Batch], sensor: Sensor, lights: Sequence[Light], settings: PipelineSettings) -> Map:
    """What a user gets: the pipeline, with the detector's own threshold."""
    first_us: list[int] = []

    def noting_the_start() -> Iterator[Batch]:
        for batch in batches:
            if not first_us and isinstance(batch, np.ndarray):
                first_us.append(int(batch["t"][0]))
            yield batch

    found: set[int] = set()
    true_tracks: dict[int, bool] = {}
    windows = false = 0
    for report in Pipeline(sensor, settings).run(noting_the_start()):
        end = (report.t_us - first_us[0]) * 1e-6
        span = (max(end - settings.flicker.window_us * 1e-6, 0), end)
        windows += 1
        for detection in report.detections:
            near = _lights_at(detection, lights, span)
            found.update(index for index in near if _is_right_hz(detection.hz, lights[index].hz))
            false += not near
        for track in report.tracks or ():
            if track.state == "confirmed":
                true_tracks[track.id] = true_tracks.get(track.id) or bool(_lights_at(track, lights, span))
    false_tracks = sum(not true for true in true_tracks.values())
    return {"found": sorted(found), "windows": windows, "false_detections": false, "false_tracks": false_tracks}


def _lights_at(detection: Detection, lights: Sequence[Light], span: tuple[float, float]) -> list[int]:
    """The lights that were at the detection's centre at some time in the span."""

    def is_near(light: Light) -> bool:
        speed_squared = light.vx**2 + light.vy**2
        closest = ((detection.x - light.x) * light.vx + (detection.y - light.y) * light.vy) / (speed_squared or 1)
        x, y = light.at(min(max(closest, span[0]), span[1]))
        return (detection.x - x) ** 2 + (detection.y - y) ** 2 <= (light.size / 2 + NEAR_PX) ** 2

    return [index for index, light in enumerate(lights) if is_near(light)]


def _is_right_hz(measured: float | None, true: float | None) -> bool:
    return true is None or measured is None or abs(measured - true) <= max(RIGHT_HZ, RIGHT_SHARE * true)
