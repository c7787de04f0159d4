"""The flicker study of Johnston et al., a sweep of faintness, and the same scores for a user's recording."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from seaglint.config.detectors import FLICKER
from seaglint.config.loader import from_options
from seaglint.config.sensor import PipelineSettings
from seaglint.data import Array
from seaglint.errors import SeaglintError
from seaglint.evaluation import flicker_trial, roc
from seaglint.evaluation.findings import Curve, Findings, Plot, Table
from seaglint.evaluation.inputs import chosen_detectors, given, sensor_of
from seaglint.evaluation.runner import Job, Runner
from seaglint.evaluation.truth.lights import read_lights
from seaglint.messages import Map
from seaglint.simulation.scenes import POWERS, GlareScene

PFAS = {"PD at 1e-5": 1e-5, "PD at 1e-4": 1e-4, "PD at 1e-3": 1e-3, "PD at 1e-2": 1e-2}
LOW_PFA = 1e-5
PEAKS = (1.1, 1.25, 1.5, 2.0, 3.0, 6.0, 12.0)
RING_SHARE = 40 / 651  # of the picture's width: targets are grouped by distance in steps of this
JOB_BYTES = 3e9  # at the usual size, where the strongest glare makes 60 million events in 5 s
LONGEST_S = 30


def study(
    runner: Runner,
    scenes: int,
    seed: int,
    scene: GlareScene,
    detectors: Sequence[str],
    settings: PipelineSettings,
    scores_only: bool = False,
) -> Findings:
    """Scenes take the four powers in turn, unless `scene` gives one."""
    names = chosen_detectors(detectors, "events", settings)
    options = [{"power": POWERS[(seed + index) % len(POWERS)]} | given(scene) for index in range(scenes)]
    trials = _run(runner, list(enumerate(options, seed)), names, settings, scores_only)
    pixels, ring_px = scene.width * scene.height, max(round(scene.width * RING_SHARE), 1)
    targets = [target | {"power": trial["power"]} for trial in trials for target in trial["targets"]]
    outcomes = {name: [trial["detectors"][name] for trial in trials] for name in names}
    findings = Findings(
        f"Flicker: {scenes} simulated scenes, {len(targets)} targets",
        {"scenes": scenes, "seed": seed, "scene": given(scene), "settings": given(settings)},
        *_summary(outcomes, len(targets), pixels),
    )
    groups: dict[str, tuple[str, Callable[[Map], float], Callable[[float], str]]] = {
        "frequency": ("frequency (Hz)", lambda target: target["hz"], "{:g}".format),
        "power": ("glare power", lambda target: target["power"], "{:g}".format),
        "distance": (
            "distance from the glare (px)",
            lambda target: (target["distance"] // ring_px + 0.5) * ring_px,
            lambda middle: f"{middle - ring_px / 2:g}–{middle + ring_px / 2:g}",
        ),
    }
    for key, (label, group_of, heading) in groups.items() if "roc" in findings.plots else ():
        curves = _pd_by(np.array([group_of(target) for target in targets]), outcomes, pixels)
        findings.tables[f"by_{key}"] = Table(f"PD at PFA 1e-5, by {label}", _rows(curves, heading))
        findings.plots[f"by_{key}"] = Plot(label, "PD at PFA 1e-5", {"": curves}, log_x=key == "power")
    return findings


def faintness(
    runner: Runner,
    scenes: int,
    seed: int,
    scene: GlareScene,
    peaks: Sequence[float],
    detectors: Sequence[str],
    settings: PipelineSettings,
) -> Findings:
    """The same scenes again and again, with targets of each peak brightness."""
    names = chosen_detectors(detectors, "events", settings)
    if "target_peak" in scene.model_fields_set or any(not 1 < peak <= 1e4 for peak in peaks):
        raise SeaglintError("give each brightness with --peak, above 1 (the ambient level) and up to 10000")
    if scene.targets == 0 or not set(names) <= set(FLICKER):
        raise SeaglintError(f"the sweep needs targets, and detectors with a score map: {', '.join(FLICKER)}")
    powers = POWERS if scene.power is None else (scene.power,)
    options = [
        (seed + index, {"targets": 30, "power": power, "target_peak": peak} | given(scene))
        for index, power in enumerate(power for _ in range(scenes) for power in powers)
        for peak in sorted(set(peaks or PEAKS))
    ]
    trials = _run(runner, options, names, settings, scores_only=True)
    panels, tables = {}, {}
    for power in powers:
        alike = [trial for trial in trials if trial["power"] == power]
        panels[f"glare power {power:g}"] = curves = _pd_by(
            np.array([trial["peak"] for trial in alike for _ in trial["targets"]]),
            {name: [trial["detectors"][name] for trial in alike] for name in names},
            scene.width * scene.height,
        )
        tables[f"power_{power:g}"] = Table(f"PD at PFA 1e-5 by peak, at glare power {power:g}", _rows(curves))
    limits = {
        f"faintest_{round(100 * pd)}": Table(
            f"The faintest peak, over the ambient level, with PD {pd:g} at PFA 1e-5",
            [{"detector": name} | {title: _faintest(panels[title][name], pd) for title in panels} for name in names],
        )
        for pd in (0.5, 0.9)
    }
    return Findings(
        f"Faintness: {len(trials)} simulated scenes",
        {"scenes": scenes, "seed": seed, "scene": given(scene), "settings": given(settings)},
        limits | tables,
        {"faintness": Plot("target peak over the ambient level", "PD at PFA 1e-5", panels, log_x=True)},
        ["Limits are interpolated. ≤ marks one at or below the faintest peak tried, and – one that was not reached."],
    )


def recording(
    runner: Runner, path: Path, truth: Path, detectors: Sequence[str], settings: PipelineSettings
) -> Findings:
    names = chosen_detectors(detectors, "events", settings)
    sensor = sensor_of(path, "events", settings)
    lights = read_lights(truth, runner.tell)
    for light in lights:
        if not (0 <= round(light.x) < sensor.width and 0 <= round(light.y) < sensor.height):
            place, size = f"x={light.x:g}, y={light.y:g}", f"{sensor.width} × {sensor.height}"
            raise SeaglintError(f"{truth}: the light at {place} is outside the recording's {size} pixels")
    options = {
        "recording": str(path.absolute()),
        "lights": [light.model_dump() for light in lights],
        "settings": given(settings),
    }
    results = runner.run(
        [Job(flicker_trial.recorded, options | {"detector": name}, [path]) for name in names], JOB_BYTES
    )
    tables, plots = _summary(
        {name: [result] for name, result in zip(names, results, strict=True)}, len(lights), sensor.width * sensor.height
    )
    tables["lights"] = Table(
        "Which detectors found each light",
        [
            {"light": f"({light.x:g}, {light.y:g})" + (f", {light.hz:g} Hz" if light.hz else "")}
            | {name: "found" if index in result["found"] else None for name, result in zip(names, results, strict=True)}
            for index, light in enumerate(lights)
        ],
    )
    return Findings("Flicker: a recording", options, tables, plots, results[0]["notes"])


def _run(
    runner: Runner, scenes: list[tuple[int, Map]], names: list[str], settings: PipelineSettings, scores_only: bool
) -> list[Map]:
    first, usual = from_options(GlareScene, scenes[0][1]), GlareScene()
    if first.seconds is None or first.seconds > LONGEST_S:
        raise SeaglintError(f"a study's scene is held in memory, so it lasts at most {LONGEST_S} s: use more scenes")
    options = {"detectors": names, "settings": given(settings), "scores_only": scores_only}
    jobs = [Job(flicker_trial.simulated, options | {"seed": seed, "scene": scene}) for seed, scene in scenes]
    size = first.width * first.height * first.seconds / (usual.width * usual.height * 5)
    return runner.run(jobs, JOB_BYTES * max(size, 0.2))


def _counts(outcomes: dict[str, list[Map]]) -> dict[str, list[Array]]:
    """Each detector's false alarms above each target, scene by scene, if it has any."""
    return {
        name: [np.array(outcome["false_alarms_above"]) for outcome in scenes]
        for name, scenes in outcomes.items()
        if any(outcome.get("false_alarms_above") for outcome in scenes)
    }


def _summary(outcomes: dict[str, list[Map]], targets: int, pixels: int) -> tuple[dict[str, Table], dict[str, Plot]]:
    rows, curves = [], {}
    for name, scenes in _counts(outcomes).items():
        counts = np.concatenate(scenes)
        row: Map = {"detector": name}
        for column, pfa in PFAS.items():
            row[column], row[f"{column} ±"] = roc.detection_rate(counts, pixels, pfa)
        row["logAUC"], row["logAUC ±"] = roc.log_auc(counts, pixels)
        row["its 95 % interval"] = roc.log_auc_interval(scenes, pixels)
        row["CPU s a window"] = float(np.mean([outcome["cpu_s"] for outcome in outcomes[name]]))
        rows.append(row)
        curves[name] = Curve(*roc.curve(counts, pixels))
    tables = {
        "scores": Table("Score maps, with thresholds set from the truth", rows),
        "detections": Table(
            "Detections, at each detector's own threshold",
            [_detections(name, scenes, targets) for name, scenes in outcomes.items() if "found" in scenes[0]],
        ),
    }
    return tables, {"roc": Plot("PFA", "PD, with its 95 % interval", {"": curves}, log_x=True)} if curves else {}


def _detections(name: str, scenes: list[Map], targets: int) -> Map:
    windows = sum(outcome["windows"] for outcome in scenes)
    return {
        "detector": name,
        "found": sum(len(outcome["found"]) for outcome in scenes),
        "targets": targets,
        "windows": windows,
        "false detections a window": sum(outcome["false_detections"] for outcome in scenes) / max(windows, 1),
        "false tracks": sum(outcome["false_tracks"] for outcome in scenes),
    }


def _pd_by(groups: Array, outcomes: dict[str, list[Map]], pixels: int) -> dict[str, Curve]:
    """Each detector's PD within each group of targets."""
    values, curves = np.unique(groups).tolist(), {}
    for name, scenes in _counts(outcomes).items():
        rates = [roc.detection_rate(np.concatenate(scenes)[groups == value], pixels, LOW_PFA) for value in values]
        curves[name] = Curve(values, [pd for pd, _ in rates], [error for _, error in rates])
    return curves


def _rows(curves: dict[str, Curve], heading: Callable[[float], str] = "{:g}".format) -> list[Map]:
    return [
        {"detector": name, **dict(zip(map(heading, curve.x), curve.y, strict=True))} for name, curve in curves.items()
    ]


def _faintest(curve: Curve, pd: float) -> float | str | None:
    """The peak from which PD stays at least `pd`, interpolated over the logarithm of the target's own light."""
    short = [index for index, value in enumerate(curve.y) if value < pd]
    if not short:
        return f"≤ {curve.x[0]:g}"
    if short[-1] == len(curve.y) - 1:
        return None
    pair = slice(short[-1], short[-1] + 2)
    return float(1 + np.exp(np.interp(pd, curve.y[pair], np.log(np.array(curve.x[pair]) - 1))))
