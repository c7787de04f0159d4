"""The report as HTML: no script, and nothing fetched."""

from base64 import b64encode
from dataclasses import dataclass, field
from html import escape
from math import floor, log10
from pathlib import Path

import numpy as np

from seaglint.console.events import Spectrum
from seaglint.console.sightings import Sighting
from seaglint.data import Array, Sensor
from seaglint.messages import Detection, Track

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


@dataclass
class Summary:
    title: str
    sensor: Sensor
    duration_us: int = 0
    reports: int = 0
    detections: int = 0
    blind: int = 0
    blind_reason: str = ""
    gaps: int = 0
    left_out: int = 0
    pictured: dict[int, Track] = field(default_factory=dict)  # the tracks as they were in the overview
    strongest: list[Detection] = field(default_factory=list)  # of the window or frame with the best score


def render(summary: Summary, overview: bytes, sightings: list[Sighting]) -> str:
    sensor, title = summary.sensor, escape(summary.title)
    found = len(sightings) + summary.left_out
    facts = [
        f"<strong>{found or 'No'} confirmed track{'' if found == 1 else 's'}</strong>",
        f"{summary.duration_us / 1e6:.1f} s of {sensor.kind}",
        f"{sensor.width} × {sensor.height} pixels",
        f"{summary.detections:,} detection{'' if summary.detections == 1 else 's'}",
    ]
    warnings = "".join(f'<p class="warning">{escape(warning)}</p>' for warning in _warnings(summary))
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} · Seaglint</title>
<style>{Path(__file__).with_name("report.css").read_text(encoding="utf-8")}</style>
<header><p class="brand">Seaglint report</p><h1>{title}</h1><p>{" · ".join(facts)}</p>{warnings}</header>
{_overview(summary, overview, sightings)}
{"".join(_card(sighting, sensor) for sighting in sightings)}
</html>
"""


def _warnings(summary: Summary) -> list[str]:
    warnings = []
    if not summary.reports:
        warnings.append("The recording is too short for the detector to have looked even once.")
    if summary.blind:
        share = max(summary.blind / summary.reports, 0.01)
        warnings.append(f"The detector was blind for {share:.0%} of the recording: {summary.blind_reason}")
    if summary.gaps:
        warnings.append(f"Gaps in the recording, where data is missing or the clock jumps: {summary.gaps:,}.")
    if summary.left_out:
        warnings.append(f"The {summary.left_out:,} weakest tracks are left out of this page.")
    return warnings


def _data(image: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{b64encode(image).decode()}"


def _points(points: Array) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points.tolist())


def _path(sighting: Sighting) -> Array:
    return np.array([*sighting.path, (sighting.track.x, sighting.track.y)])


def _overview(summary: Summary, picture: bytes, sightings: list[Sighting]) -> str:
    sensor = summary.sensor
    scale = 900 / max(sensor.width, sensor.height)
    width, height = sensor.width * scale, sensor.height * scale

    def ring(item: Detection, label: str) -> str:
        x, y, radius = (item.x + 0.5) * scale, (item.y + 0.5) * scale, max(item.width, item.height) * scale / 2 + 9
        return (
            f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius:.1f}"/>'
            f'<text x="{min(max(x, 14), width - 14):.1f}" y="{max(y - radius - 5, 14):.1f}">{label}</text>'
        )

    marks, caption = [], ""
    for sighting in sightings:
        track = summary.pictured.get(sighting.track.id, sighting.track)
        path = f'<polyline points="{_points((_path(sighting) + 0.5) * scale)}"/>'
        marks.append(f'<a href="#track-{track.id}">{path}{ring(track, str(track.id))}</a>')
    if summary.strongest and not sightings:
        marks = [ring(item, f"{item.hz:.1f} Hz?" if item.hz else "?") for item in summary.strongest]
        caption = "<figcaption>Ringed: the strongest moment's detections. None was confirmed.</figcaption>"
    return (
        f'<figure><svg class="overview" viewBox="0 0 {width:.0f} {height:.0f}" role="img" aria-label="The scene">'
        f'<image href="{_data(picture, "jpeg")}" width="100%" height="100%" preserveAspectRatio="none"/>'
        f"{''.join(marks)}</svg>{caption}</figure>"
    )


def _card(sighting: Sighting, sensor: Sensor) -> str:
    track = sighting.track
    facts = {
        "Seen": f"{track.first_us / 1e6:.1f} to {sighting.last_us / 1e6:.1f} s",
        "Last at": f"{track.x:.0f}, {track.y:.0f}",
        "Best score": f"{sighting.best_score:.1f}",
        "Flicker": None if track.hz is None else f"{track.hz:.1f} Hz",
        "Range": None if track.range_m is None else f"{track.range_m:.0f} ± {track.range_error_m or 0:.0f} m",
        "Bearing": None if track.bearing_deg is None else f"{round(track.bearing_deg, 1) % 360:05.1f}° relative",
        "Zone": track.zone,
    }
    rows = "".join(f"<dt>{name}</dt><dd>{escape(value)}</dd>" for name, value in facts.items() if value)
    if sensor.kind == "events":
        spectrum, caption = sighting.spectrum, "Spectrum of ON events a second: the pixel, over its surround in grey"
    else:
        spectrum, caption = sighting.brightness_spectrum(), "Spectrum of the brightness at its centre, in counts"
    chart = _spectrum(spectrum, track.hz) if spectrum else "<p>Seen too briefly for a spectrum.</p>"
    return f"""<article id="track-{track.id}">
<div><h2>Track {track.id}</h2><dl>{rows}</dl></div>
<figure><img src="{_data(sighting.thumbnail, "png")}" alt="Track {track.id}"><figcaption>Picture</figcaption></figure>
{_path_figure(_path(sighting))}
<figure class="wide">{chart}<figcaption>{caption}</figcaption></figure>
</article>"""


def _path_figure(path: Array) -> str:
    low, high = path.min(axis=0), path.max(axis=0)
    span = max(20.0, 1.25 * float((high - low).max()))
    path = (path - (low + high) / 2) * 140 / span + 70
    (x0, y0), (x1, y1) = path[0], path[-1]
    return (
        f'<figure><svg class="path" viewBox="0 0 140 140"><polyline points="{_points(path)}"/>'
        f'<circle class="start" cx="{x0:.1f}" cy="{y0:.1f}" r="5"/><circle cx="{x1:.1f}" cy="{y1:.1f}" r="3"/></svg>'
        f"<figcaption>Path ○ to ●, in {span:.0f} px</figcaption></figure>"
    )


def _spectrum(spectrum: Spectrum, marked_hz: float | None) -> str:
    left, width, top, height = 40, 400, 8, 112
    lines = {"surround": spectrum.surround, "pixel": spectrum.amplitudes}
    peak = max(1e-9, *(float(line.max()) for line in lines.values() if line is not None))
    hz = spectrum.step_hz * np.arange(1, len(spectrum.amplitudes) + 1)
    parts = [f'<path class="axis" d="M{left},{top}v{height}h{width}"/>']
    if marked_hz is not None and marked_hz <= hz[-1]:
        parts.append(f'<path class="mark" d="M{left + width * marked_hz / hz[-1]:.1f},0v{top + height}"/>')
    for name, line in lines.items():
        if line is not None:
            points = np.column_stack([left + width * hz / hz[-1], top + height * (1 - line / peak)])
            parts.append(f'<polyline class="{name}" points="{_points(points)}"/>')
    decade = 10.0 ** floor(log10(hz[-1] / 4))
    step = next(factor * decade for factor in (1, 2, 5, 10) if hz[-1] / (factor * decade) <= 7)
    for tick in np.arange(0, hz[-1], step):
        parts.append(f'<text x="{left + width * tick / hz[-1]:.0f}" y="135">{tick:g}{"" if tick else " Hz"}</text>')
    parts.append(f'<text class="scale" x="{left - 4}" y="{top + 6}">{peak:.{0 if peak >= 10 else 1}f}</text>')
    return f'<svg class="spectrum" viewBox="0 0 450 140">{"".join(parts)}</svg>'
