"""What the bridge's parts cost the loops that they sit in."""

import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from benchmarks.harness import Row, best_seconds
from seaglint.bridge.evidence import Evidence
from seaglint.bridge.nmea import NmeaOutput
from seaglint.config.bridge import EvidenceSettings, Mount, NmeaSettings, Zone
from seaglint.config.records import JournalSettings
from seaglint.data import Frame, Sensor
from seaglint.messages import Track, to_map
from seaglint.pipelines.detector import Horizon
from seaglint.pipelines.ranging import Ranger
from seaglint.pipelines.zones import Zones
from seaglint.service.journal import Journal

CAMERA = Sensor("frames", 640, 512, 16, 25.0)


def run() -> Iterator[Row]:
    for count in (5, 50):
        yield _track_list(count)
    yield _evidence()


def _track_list(count: int) -> Row:
    tracks = [Track(12.0 * n, 200.0, 5, 4, 9, id=n, state="confirmed", first_us=0) for n in range(count)]
    zones = Zones([Zone(name="ahead", kind="alarm", polygon=((0, 0), (639, 0), (320, 511)))], CAMERA)
    ranger = Ranger(Mount(height_m=10, fov_deg=12), CAMERA)
    with ExitStack() as stack:
        plotter = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        plotter.bind(("127.0.0.1", 0))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        chosen = NmeaSettings(endpoint=f"udp://127.0.0.1:{plotter.getsockname()[1]}", relative=True)
        nmea = stack.enter_context(closing(NmeaOutput(chosen)))
        journal = stack.enter_context(closing(Journal(JournalSettings(path=folder / "journal.jsonl"))))

        def publish() -> None:
            for track in tracks:
                track.id += count  # the worst case: every track is new, and ends an old one
            zones.mark(tracks)
            ranger.locate(tracks, Horizon(60.0, 0.02, 0.3))
            message = {"sensor": "bow", "utc": 0.0, "tracks": [to_map(track) for track in tracks]}
            nmea.send(message)
            journal.send(message)

        (seconds,) = best_seconds(publish, repeats=20)
    return Row(f"Zones, range, NMEA and journal for a list of {count} new tracks", seconds * 1e3, "ms")


def _evidence() -> Row:
    pixels, times = np.zeros((512, 640), np.uint16), iter(range(0, 10**12, 40_000))
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Evidence("bow", CAMERA, EvidenceSettings(folder=Path(folder)))) as tap,
    ):
        (seconds,) = best_seconds(lambda: [tap.see(Frame(next(times), pixels), []) for _ in range(1000)])
    return Row("Evidence, keeping a 640 × 512 frame while no clip is written", seconds * 1e3, "µs")
