"""The latest health and tracks of every sensor, as a page for Prometheus."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import get_args

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from seaglint.attachments import Output
from seaglint.config.addresses import address_family
from seaglint.config.records import MetricsSettings
from seaglint.errors import SeaglintError
from seaglint.messages import Map, SensorState, TrackState

STALE_S = 10.0  # a sensor that was removed, or whose supervisor hangs, must not go on looking well
HEALTH: tuple[tuple[str, type[GaugeMetricFamily | CounterMetricFamily], str, str], ...] = (
    ("rate", GaugeMetricFamily, "seaglint_input_rate", "Events or frames a second."),
    ("lag_s", GaugeMetricFamily, "seaglint_lag_seconds", "How far detection is behind the sensor."),
    ("received", CounterMetricFamily, "seaglint_received", "Events or frames that came from the sensor."),
    ("processed", CounterMetricFamily, "seaglint_processed", "Events or frames that reached the detector."),
    ("restarts", CounterMetricFamily, "seaglint_restarts", "Restarts of the sensor's process."),
)


class Metrics(Output):
    """Only keeps messages. The page is made when it is asked for, in the server's thread."""

    def __init__(self, settings: MetricsSettings) -> None:
        super().__init__()
        self._health: dict[str, tuple[Map, float]] = {}
        self._tracks: dict[str, list[Map]] = {}
        self._confirmed: Counter[str] = Counter()
        registry = CollectorRegistry()
        registry.register(self)
        ProcessCollector(registry=registry)
        try:
            self._server = _Server(settings.host, settings.port, registry)
        except OSError as error:
            raise SeaglintError(
                f"cannot serve metrics on {settings.host}, port {settings.port}: {error.strerror}"
            ) from error
        threading.Thread(target=self._server.serve_forever, args=(0.1,), name="metrics", daemon=True).start()

    def send(self, message: Map) -> None:
        sensor = message["sensor"]
        if "tracks" in message:
            self._confirmed[sensor] += len(_confirmed(message["tracks"]) - _confirmed(self._tracks.get(sensor, [])))
            self._tracks[sensor] = message["tracks"]
        elif "state" in message:
            self._health[sensor] = message, time.monotonic()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def collect(self) -> Iterator[Metric]:
        now = time.monotonic()
        sensors = {name: health for name, (health, then) in self._health.copy().items() if now - then < STALE_S}
        for key, kind, name, description in HEALTH:
            family = kind(name, description, labels=["sensor"])
            for sensor, health in sensors.items():
                if key in health:
                    family.add_metric([sensor], health[key])
            yield family
        states = GaugeMetricFamily("seaglint_sensor_state", "1 for the current state.", labels=["sensor", "state"])
        losses = CounterMetricFamily("seaglint_losses", "What was dropped, by cause.", labels=["sensor", "cause"])
        tracks = GaugeMetricFamily("seaglint_tracks", "Current tracks.", labels=["sensor", "state"])
        alarms = GaugeMetricFamily("seaglint_alarms", "Current tracks that raise the alarm.", labels=["sensor"])
        confirmed = CounterMetricFamily("seaglint_confirmed_tracks", "Tracks ever confirmed.", labels=["sensor"])
        for sensor, health in sensors.items():
            current = self._tracks.get(sensor, [])
            for state in get_args(SensorState):
                states.add_metric([sensor, state], health["state"] == state)
            for cause, count in health.get("losses", {}).items():
                losses.add_metric([sensor, cause], count)
            for state in get_args(TrackState):
                tracks.add_metric([sensor, state], sum(track["state"] == state for track in current))
            alarms.add_metric([sensor], sum(bool(track.get("alarm")) for track in current))
            confirmed.add_metric([sensor], self._confirmed[sensor])
        yield from (states, losses, tracks, alarms, confirmed)


def _confirmed(tracks: list[Map]) -> set[int]:
    return {track["id"] for track in tracks if track["state"] != "tentative"}


class _Page(BaseHTTPRequestHandler):
    server: "_Server"
    timeout = 5  # so that a silent client cannot keep its thread

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        if self.path.partition("?")[0] != "/metrics":
            self.send_error(404, "The page is /metrics")
            return
        page = generate_latest(self.server.registry)
        self.send_response(200)
        self.send_header("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
        self.send_header("Content-Length", str(len(page)))
        self.end_headers()
        self.wfile.write(page)

    def log_message(self, format: str, *arguments: object) -> None:
        """Scrapes are not worth logging."""


class _Server(ThreadingTCPServer):
    """The library's own server has no timeouts, and starts with a DNS look-up that can stall on a ship."""

    allow_reuse_address = daemon_threads = True

    def __init__(self, host: str, port: int, registry: CollectorRegistry) -> None:
        self.address_family = address_family(host)
        self.registry = registry
        super().__init__((host, port), _Page)
