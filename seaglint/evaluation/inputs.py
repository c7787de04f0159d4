"""Checks what a user asks of a study, before any job starts."""

from collections.abc import Collection, Sequence
from pathlib import Path

from pydantic import BaseModel

from seaglint import drivers
from seaglint.config.detectors import FLICKER, FOR_KIND, SEA, known_detector
from seaglint.config.sensor import PipelineSettings
from seaglint.data import Kind, Sensor
from seaglint.errors import SeaglintError
from seaglint.messages import Map

STUDY_OF = {"events": "flicker", "frames": "sea"}
TRUTH_SUFFIXES = {"events": (".truth.csv", ".truth.json"), "frames": (".truth.npz", ".gt.txt")}


def given(model: BaseModel) -> Map:
    """The options that were given, as JSON."""
    return model.model_dump(mode="json", exclude_unset=True)


def chosen_detectors(
    names: Sequence[str], kind: Kind, settings: PipelineSettings, variants: Collection[str] = ()
) -> list[str]:
    """Those that are named, each perhaps as `a,b`; else all for the kind of sensor."""
    names = [name.strip() for text in (*names, *filter(None, [settings.detector])) for name in text.split(",")]
    usual = [*FOR_KIND[kind], *variants]
    for name in set(names) - set(usual):
        if name in FLICKER + SEA:
            raise SeaglintError(f"{name} is not a {STUDY_OF[kind]} detector; choose from {', '.join(usual)}")
        try:
            known_detector(name)
        except ValueError as error:
            raise SeaglintError(str(error)) from None
    return list(dict.fromkeys(names or usual))


def sensor_of(recording: Path, kind: Kind, settings: PipelineSettings) -> Sensor:
    with drivers.open(str(recording.absolute()), settings.input) as source:
        if source.live:
            raise SeaglintError(f"{recording} is live; evaluation needs a recording")
        if source.kind != kind:
            raise SeaglintError(f"{recording} holds {source.kind}: use `seaglint evaluate {STUDY_OF[source.kind]}`")
        return source.sensor


def truth_beside(recording: Path, kind: Kind) -> list[Path]:
    return [recording.parent / (recording.stem + suffix) for suffix in TRUTH_SUFFIXES[kind]]


def truth_for(recording: Path, truth: Path | None, kind: Kind) -> Path:
    """The given truth, else what lies beside the recording as `simulate`, CDnet and MOTChallenge lay it out."""
    for path in filter(None, (recording, truth)):
        if not path.exists():
            raise SeaglintError(f"{path}: no such file or folder")
    recording = recording.absolute()
    beside = truth_beside(recording, kind)
    if kind == "frames" and recording.is_dir():
        beside += [recording.parent / "groundtruth", recording.parent / "gt" / "gt.txt"]
    if found := truth or next(filter(Path.exists, beside), None):
        return found
    raise SeaglintError(f"give the truth of {recording.name} with --truth, or put it in {beside[0]}")
