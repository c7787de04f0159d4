"""A table of sensors and tracks that redraws itself in a terminal."""

import time
from dataclasses import dataclass, field

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from seaglint.attachments import Output
from seaglint.messages import Map

STALE_S = 4.0
MAX_SENSORS = 1000
STYLES = {"watching": "green", "degraded": "yellow", "starting": "yellow", "ended": "dim"}
FAULT = "bold white on red"


@dataclass
class _Sensor:
    name: str
    heard: float = 0.0
    t_us: int = 0
    health: Map = field(default_factory=dict)
    tracks: list[Map] = field(default_factory=list)


class LiveTable(Output):
    """Draws four times a second until it is closed, however many messages come, or however few."""

    def __init__(self, console: Console | None = None) -> None:
        super().__init__()
        self._sensors: dict[tuple[str, str], _Sensor] = {}
        self._console = console or Console()
        self._live = Live(console=self._console, get_renderable=self._render, refresh_per_second=4)
        self._live.start(refresh=True)

    def close(self) -> None:
        self._live.stop()

    def send(self, message: Map) -> None:
        key = message.get("daemon", ""), message["sensor"]
        if key not in self._sensors and len(self._sensors) == MAX_SENSORS:
            del self._sensors[min(self._sensors, key=lambda other: self._sensors[other].heard)]
        sensor = self._sensors.setdefault(key, _Sensor(message["sensor"]))
        sensor.heard, sensor.t_us = time.monotonic(), message["t_us"]
        if "tracks" in message:
            sensor.tracks = message["tracks"]
        elif "state" in message:
            sensor.health = message

    def _render(self) -> RenderableType:
        sensors = [sensor for _, sensor in sorted(self._sensors.copy().items())]
        if not sensors:
            return Text("Waiting for the daemon…", "yellow")
        states = _table("Sensor", "State", "Detector", ">Rate", ">Lag", ">Losses", "Note")
        rows = []
        for sensor in sensors:
            silent_s = time.monotonic() - sensor.heard
            stale = silent_s >= STALE_S and sensor.health.get("state") != "ended"
            states.add_row(_plain(sensor.name), *(_silence(silent_s) if stale else _state(sensor.health)))
            rows += [(sensor, track, stale) for track in sensor.tracks if track["state"] != "tentative"]
        rows.sort(key=lambda row: (row[2], not row[1].get("alarm"), row[1]["state"] == "lost"))
        room = max(3, self._console.height - len(sensors) - 8)
        tracks = _table("Sensor", ">Track", "State", ">x, y", ">Hz", ">Range", ">Bearing", ">Score", ">Age")
        for sensor, track, stale in rows[:room]:
            tracks.add_row(*_track(sensor, track, stale), style="dim" if stale or track["state"] == "lost" else "")
        more = [Text(f"and {len(rows) - room} more")] if len(rows) > room else []
        return Group(states, "", tracks if rows else Text("No confirmed tracks reported.", "dim"), *more)


def _table(*columns: str) -> Table:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for column in columns:
        table.add_column(column.lstrip(">"), justify="right" if column[0] == ">" else "left", no_wrap=column != "Note")
    return table


def _plain(text: object, style: str = "") -> Text:
    """Text that is neither markup nor a terminal's control code."""
    return Text("".join(letter if letter.isprintable() else "?" for letter in str(text)), style)


def _silence(seconds: float) -> list[RenderableType]:
    return [Text("NO SIGNAL", FAULT), "", "", "", "", f"nothing heard for {seconds:.0f} s"]


def _state(health: Map) -> list[RenderableType]:
    state = health.get("state", "starting")
    rate = health.get("rate") or 0
    return [
        _plain(state, STYLES[state]) if state in STYLES else _plain(state.upper(), FAULT),
        _plain(health.get("detector", "")),
        {"events": f"{rate / 1e6:.2f} Mev/s", "frames": f"{rate:.1f} fps"}.get(health.get("kind", ""), ""),
        f"{health.get('lag_s') or 0:.1f} s",
        f"{sum(health.get('losses', {}).values()):,}",
        _plain(health.get("reason") or ""),
    ]


def _track(sensor: _Sensor, track: Map, stale: bool) -> list[RenderableType]:
    state = Text("ALARM", FAULT) if track.get("alarm") and track["state"] != "lost" else _plain(track["state"])
    if "true_bearing_deg" in track:
        bearing = f"{round(track['true_bearing_deg'], 1) % 360:05.1f}° T"
    else:
        bearing = f"{round(track['bearing_deg'], 1) % 360:05.1f}° R" if "bearing_deg" in track else ""
    error = f" ±{track['range_error_m']:.0f}" if "range_error_m" in track else ""
    return [
        _plain(sensor.name),
        _plain(track["id"]),
        "stale" if stale else state,
        f"{track['x']:.0f}, {track['y']:.0f}",
        f"{track['hz']:.1f}" if "hz" in track else "",
        f"{track['range_m']:.0f}{error} m" if "range_m" in track else "",
        bearing,
        f"{track['score']:.1f}",
        f"{max(sensor.t_us - track['first_us'], 0) / 1e6:.0f} s",
    ]
