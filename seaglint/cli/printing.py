"""Messages as text: JSON, a running commentary, or a summary of each recording."""

import json
import sys
import time

from seaglint.attachments import Output
from seaglint.messages import Map


class JsonLines(Output):
    def __init__(self, flush: bool) -> None:
        super().__init__()
        self._flush = flush

    def send(self, message: Map) -> None:
        print(json.dumps(message), flush=self._flush)


class Commentary(Output):
    """A line for each change in the state of a sensor or of a confirmed track, and if asked for each detection."""

    def __init__(self, detections: bool = False) -> None:
        super().__init__()
        self._detections = detections
        self._said: dict[tuple[str, str], dict[int | None, str]] = {}

    def send(self, message: Map) -> None:
        if "state" in message:
            self._say(message, {None: (message["state"], health_text(message))})
        elif "history" in message:
            for track in message["history"]:
                last_seen = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(track["last_utc"]))
                print(f"{message['sensor']}  track {track['id']} {place(track)}, last confirmed {last_seen}")
        elif "tracks" in message:
            listed = [track for track in message["tracks"] if track["state"] != "tentative"]
            self._say(message, {t["id"]: (t["state"], f"track {t['id']} {t['state']} {place(t)}") for t in listed})
        elif self._detections:
            for detection in message["detections"]:
                _print_line(message, f"detection {place(detection)}")

    def _say(self, message: Map, states: dict[int | None, tuple[str, str]]) -> None:
        topic = message["daemon"], message["topic"]
        before = self._said.get(topic, {})
        lines = [text for key, (state, text) in states.items() if before.get(key) != state]
        for line in [*lines, *(f"track {key} dropped" for key in before.keys() - states.keys())]:
            _print_line(message, line)
        self._said[topic] = {key: state for key, (state, _) in states.items()}


class Summary(Output):
    """Each recording's confirmed tracks, or its strongest detections if it has none."""

    def __init__(self, band: tuple[float, float]) -> None:
        super().__init__()
        self._band = band
        self._begin(None)

    def _begin(self, recording: str | None) -> None:
        self._recording = recording
        self._detections = 0
        self._strongest: list[Map] = []
        self._open: dict[int, Map] = {}
        self._confirmed = 0

    def send(self, message: Map) -> None:
        if message["sensor"] != self._recording:
            self._begin(message["sensor"])
        if detections := message.get("detections"):
            self._detections += len(detections)
            if _best(detections) > _best(self._strongest):
                self._strongest = detections
        elif "tracks" in message:
            for track in message["tracks"]:
                if track["state"] == "confirmed":
                    self._open[track["id"]] = {**track, "last_us": message["t_us"]}
            self._print_tracks(self._open.keys() - {track["id"] for track in message["tracks"]})
        elif "state" in message:
            self._print_tracks(set(self._open))
            if not self._confirmed:
                for detection in sorted(self._strongest, key=lambda detection: -detection["score"])[:5]:
                    print(f"{self._recording}  unconfirmed detection {place(detection)}")
            found = f"{_plural(self._detections, 'detection')}, {_plural(self._confirmed, 'confirmed track')}"
            print(f"{self._recording}  {message['processed']:,} {message['kind']} by {message['detector']}: {found}")
            if message["kind"] == "events" and not self._confirmed:
                band = "{:g} to {:g} Hz".format(*self._band)
                print(f"{self._recording}  lights were sought from {band}; --set flicker.max_hz=... changes that")
            sys.stdout.flush()

    def _print_tracks(self, ids: set[int]) -> None:
        for track in map(self._open.pop, sorted(ids)):
            self._confirmed += 1
            seen = f"from {track['first_us'] / 1e6:.2f} to {track['last_us'] / 1e6:.2f} s"
            print(f"{self._recording}  track {track['id']} {place(track)}, {seen}")


def for_people() -> Output:
    """A live table in a terminal, and a commentary anywhere else."""
    if not sys.stdout.isatty():
        return Commentary()
    from seaglint.console.terminal import LiveTable

    return LiveTable()


def health_text(health: Map) -> str:
    return f"{health['state']}: {health['reason']}" if health["reason"] else health["state"]


def losses_text(losses: dict[str, int]) -> str:
    return ", ".join(f"{cause} {lost:,}" for cause, lost in sorted(losses.items()) if lost)


def place(item: Map) -> str:
    parts = [f"at ({item['x']:.1f}, {item['y']:.1f})", f"score {item['score']:.1f}"]
    for key, form in (("hz", "{:.2f} Hz"), ("range_m", "range {:.0f} m"), ("bearing_deg", "bearing {:.1f}°")):
        if item.get(key) is not None:
            parts.append(form.format(item[key]))
    return ", ".join(parts)


def _print_line(message: Map, text: str) -> None:
    print(f"{message['sensor']}  {message['t_us'] / 1e6:8.2f} s  {text}", flush=True)


def _best(detections: list[Map]) -> float:
    return max((detection["score"] for detection in detections), default=float("-inf"))


def _plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
