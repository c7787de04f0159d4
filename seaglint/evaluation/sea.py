"""The comparison of Borghgraef et al., with objects as well as pixels, and the same scores for a user's footage."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from statistics import median

import numpy as np

from seaglint.config.loader import from_options
from seaglint.config.sensor import PipelineSettings
from seaglint.errors import SeaglintError
from seaglint.evaluation import sea_trial
from seaglint.evaluation.findings import Curve, Findings, Plot, Table
from seaglint.evaluation.inputs import chosen_detectors, given, sensor_of
from seaglint.evaluation.runner import Job, Runner
from seaglint.messages import Map
from seaglint.simulation.scenes import SeaScene

WINDS = (4.0, 8.0, 11.0)
WARMTHS = (0.0, 0.5)
SCALES = (0.35, 0.6, 1.0, 1.5, 2.3, 4.0)
"""Each threshold is multiplied by these, to trace precision against recall."""


def study(
    runner: Runner,
    scenes: int,
    seed: int,
    scene: SeaScene,
    winds: Sequence[float],
    warmths: Sequence[float],
    detectors: Sequence[str],
    settings: PipelineSettings,
    scales: Sequence[float] = (),
) -> Findings:
    """`scenes` scenes for each wind. Every warmth sees the same ones."""
    names = chosen_detectors(detectors, "frames", settings, sea_trial.AS_PUBLISHED)
    if scene.seconds is None or (scene.targets and scene.appear_s >= scene.seconds):
        raise SeaglintError(f"the targets appear at {scene.appear_s:g} s: give more seconds or a smaller appear_s")
    winds = sorted(set(winds or ([scene.wind] if "wind" in scene.model_fields_set else WINDS)))
    warmths = sorted(set(warmths or ([scene.warmth] if "warmth" in scene.model_fields_set else WARMTHS)))
    options: Map = {"detectors": names, "settings": given(settings), "scales": _scales(scales)}
    jobs = {}
    for warmth, (place, wind), index in product(warmths, enumerate(winds), range(scenes)):
        varied = given(from_options(SeaScene, given(scene) | {"wind": wind, "warmth": warmth}))
        scene_seed = seed + index * len(winds) + place
        jobs[f"wind {wind:g} m/s, warmth {warmth:g}", index] = Job(
            sea_trial.simulated, options | {"seed": scene_seed, "scene": varied}
        )
    trials: dict[str, list[Map]] = {}
    for (title, _), trial in zip(jobs, runner.run(list(jobs.values())), strict=True):
        trials.setdefault(title, []).append(trial)
    about = options | {"scenes": scenes, "seed": seed, "scene": given(scene), "winds": winds, "warmths": warmths}
    return _findings(f"Sea: {len(jobs)} simulated scenes", about, trials)


def recording(
    runner: Runner,
    path: Path,
    truth: Path,
    first_frame: int | None,
    detectors: Sequence[str],
    settings: PipelineSettings,
    scales: Sequence[float] = (),
) -> Findings:
    names = chosen_detectors(detectors, "frames", settings, sea_trial.AS_PUBLISHED)
    _, first = next(sea_trial.read_truth(truth, sensor_of(path, "frames", settings), first_frame).frames)
    options: Map = {
        "recording": str(path.absolute()),
        "truth": str(truth.absolute()),
        "first_frame": first_frame,
        "settings": given(settings),
        "scales": [] if first.mask is None else _scales(scales),
    }
    cdnet = truth.absolute().parent if truth.name == "groundtruth" else truth
    files = [path, truth, cdnet / "temporalROI.txt", cdnet / "ROI.bmp"]
    files += filter(None, [settings.subtractor.training_clip])
    results = runner.run([Job(sea_trial.recorded, options | {"detectors": [name]}, files) for name in names])
    trial = results[0] | {"detectors": {k: v for result in results for k, v in result["detectors"].items()}}
    findings = _findings("Sea: a recording", options, {f"{trial['seconds']:.1f} s with truth": [trial]}, ["recording"])
    findings.notes += trial["notes"]
    return findings


def _scales(scales: Sequence[float]) -> list[float]:
    if any(not 0 < scale <= 1000 for scale in scales):
        raise SeaglintError("--scale must be above 0, and at most 1000")
    return sorted({1.0, *(scales or SCALES)})


def _findings(title: str, options: Map, trials: dict[str, list[Map]], keys: Sequence[str] = ()) -> Findings:
    tables, panels = {}, {}
    for key, (condition, scenes) in zip(keys or trials, trials.items(), strict=True):
        hours = sum(scene["seconds"] for scene in scenes) / 3600
        rows, curves = [], {}
        for name in scenes[0]["detectors"]:
            outcomes = [scene["detectors"][name] for scene in scenes]
            rows.append({"detector": name})
            sums = np.sum([outcome["pixels"] for outcome in outcomes], axis=0)
            if sums.size and sums[0, 2]:
                columns, curves[name] = _pixel_scores(sums, options["scales"])
                rows[-1] |= columns
            rows[-1] |= _object_scores(outcomes, hours)
        tables[key] = Table(condition.capitalize(), rows)
        if curves:
            panels[condition] = curves
    plots = {"precision_recall": Plot("recall", "precision", panels)} if panels else {}
    notes = ["Precision, recall and F count pixels, at each detector's own threshold. Best F is over all scales of it."]
    return Findings(title, options, tables, plots, notes if panels else [])


def _pixel_scores(sums: np.ndarray, scales: list[float]) -> tuple[Map, Curve]:
    hits, found, true = sums.T
    precision, recall, f = hits / np.maximum(found, 1), hits / true, 2 * hits / (found + true)
    own = scales.index(1.0)
    columns = {
        "precision": float(precision[own]) if found[own] else None,
        "recall": float(recall[own]),
        "F": float(f[own]),
        "best F": float(f.max()),
    }
    return columns, Curve(recall[found > 0].tolist(), precision[found > 0].tolist())


def _object_scores(outcomes: list[Map], hours: float) -> Map:
    waits = [wait for outcome in outcomes for wait in outcome["confirm_s"]]
    confirmed = [float(wait) for wait in waits if wait is not None]
    false = sum(outcome["false_tracks"] for outcome in outcomes)
    return {
        "found": len(confirmed),
        "objects": len(waits),
        "median s to confirm": median(confirmed) if confirmed else None,
        "false tracks": false,
        "false an hour": false / hours if hours else None,
    }
