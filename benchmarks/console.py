"""What the console costs detection: in the real daemon with Chromium on the same machine, and in the tap alone."""

import shutil
import socket
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import av
import numpy as np
from playwright.sync_api import Page, sync_playwright

import seaglint
from benchmarks.harness import Row, best_seconds
from seaglint.config.sensor import SensorSettings
from seaglint.console import preview
from seaglint.console.report import ReportWriter
from seaglint.console.video import ENCODING, VideoWriter
from seaglint.data import EVENT, Events, Frame, Sensor
from seaglint.messages import Detections

SOURCES = {
    "640 × 512 sea": "sim:sea?width=640&height=512&seed=11",
    "651 × 420 glare": "sim:glare?width=651&height=420&seed=11&targets=12",
}
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
FLOOD = "1280 × 720 at 12 million events a second"
OPEN_S = 8.0
SETTLE_S = 2.5  # for a page to load, and for pictures to stop


def run() -> Iterator[Row]:
    yield from _tap_alone()
    yield from _writers()
    if chromium := shutil.which("chromium"):
        with sync_playwright() as driver:
            page = driver.chromium.launch(executable_path=chromium, args=QUIET).new_page()
            for name, source in SOURCES.items():
                with _daemon(source) as (client, url):
                    yield _open_against_closed(name, client, page, url)


@contextmanager
def _daemon(source: str) -> Iterator[tuple[seaglint.Client, str]]:
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        endpoint, port = f"tcp://127.0.0.1:{first.getsockname()[1]}", second.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "daemon.toml")
        config.write_text(
            f'publish.endpoint = "{endpoint}"\nconsole.port = {port}\n'
            f'sensors.bow = {{ source = "{source}", speed = "max", mount = {{ height_m = 10, fov_deg = 5 }} }}'
        )
        with subprocess.Popen([sys.executable, "-m", "seaglint", "run", config], stderr=subprocess.DEVNULL) as daemon:
            try:
                with seaglint.Client(endpoint, topics=["detections"], silence_s=120) as client:
                    yield client, f"http://127.0.0.1:{port}/"
            finally:
                daemon.terminate()


def _speed(client: seaglint.Client, seconds: float) -> float:
    """Sensor seconds in each second from now on, between the daemon's own stamps on two messages."""
    start = time.time()
    stamps = (message for message in client if isinstance(message, Detections) and message.utc > start)
    first = next(stamps)
    last = next(message for message in stamps if message.utc > first.utc + seconds)
    return (last.t_us - first.t_us) / 1e6 / (last.utc - first.utc)


def _open_against_closed(name: str, client: seaglint.Client, page: Page, url: str) -> Row:
    _speed(client, 2)
    before = _speed(client, OPEN_S / 2)
    page.goto(url)
    page.wait_for_selector(".veil", state="hidden")
    page.click(".stage")  # which starts the sound, and an event camera's spectrum
    time.sleep(SETTLE_S)
    opened = _speed(client, OPEN_S)
    page.goto("about:blank")
    time.sleep(SETTLE_S)
    closed = (before + _speed(client, OPEN_S / 2)) / 2
    detail = f"{opened:.2f} against {closed:.2f} × real time, simulation included; Chromium without a GPU"
    what = f"Throughput lost with the console open on the same machine, {name}, `seaglint run` at full speed"
    return Row(what, 100 * (1 - opened / closed), "%", at_most=10, detail=detail)


def _flood() -> Iterator[Events]:
    """12 million events a second, in fresh batches of 5 ms."""
    random = np.random.default_rng(11)
    batch = np.zeros(60_000, EVENT)
    batch["t"] = np.sort(random.integers(0, 5000, len(batch)))
    batch["x"], batch["y"], batch["p"] = random.integers(0, [[1280], [720], [2]], (3, len(batch)))
    while True:
        batch = batch.view(np.uint8).copy().view(EVENT)
        batch["t"] += 5000
        yield batch


def _feed(seconds: float, watched: bool, paced: bool) -> float:
    """The tap's CPU seconds, in all its threads."""
    tap = preview.Preview(Sensor("events", 1280, 720), SensorSettings(source="sim:glare"), lambda reply: None)
    start, others_before, inside = time.monotonic(), time.process_time() - time.thread_time(), 0.0
    for index, batch in enumerate(islice(_flood(), round(200 * seconds))):
        if paced:
            time.sleep(max(start + index / 200 - time.monotonic(), 0))
        if watched:
            tap.ask({"preview": {"pixels": [[600, 300]]}})
        inside -= time.thread_time()
        tap.see(batch, [])
        inside += time.thread_time()
    tap.close()
    return inside + time.process_time() - time.thread_time() - others_before


def _peak_mb(job: Callable[..., object], *arguments: object) -> float:
    tracemalloc.start()
    job(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def _tap_alone() -> Iterator[Row]:
    _feed(0.1, watched=True, paced=False)
    yield Row(f"Preview tap with nobody watching, {FLOOD}", 100 * _feed(2, False, True) / 2, "% of a core")
    yield Row(f"Preview tap with a picture and a spectrum, {FLOOD}", 100 * _feed(3, True, True) / 3, "% of a core")
    short, long = (_peak_mb(_feed, seconds, True, False) for seconds in (1, 10))
    yield Row(f"Preview tap's peak memory over 10 s, {FLOOD}", long, "MB", detail=f"{short:.0f} MB over 1 s")


def _writers() -> Iterator[Row]:
    with seaglint.open(SOURCES["640 × 512 sea"]) as source:
        frames = [frame for frame in islice(source, 40) if isinstance(frame, Frame)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "out")

        def report(seconds: int) -> None:
            writer = ReportWriter(path, Sensor("events", 1280, 720), "flood")
            for batch in islice(_flood(), 200 * seconds):
                writer.see(batch, [])
            writer.close()

        def annotate() -> None:
            writer = VideoWriter(path, source.sensor)
            for frame in frames:
                writer.see(frame, [])
            writer.close()

        short, long = _peak_mb(report, 2), _peak_mb(report, 20)
        yield Row(f"`--report` peak memory over 20 s, {FLOOD}", long, "MB", detail=f"{short:.0f} MB over 2 s")
        annotate()
        with av.open(path) as video:
            pictures = [picture.to_ndarray() for picture in video.decode(video=0)]

        def only_encode() -> None:
            with av.open(path, "w", format="mp4") as video:
                stream = video.add_stream("h264", 20, ENCODING, width=640, height=len(pictures[0]) * 2 // 3)
                for picture in pictures:
                    video.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="yuv420p")))
                video.mux(stream.encode(None))

        ours, bare = best_seconds(annotate, only_encode, repeats=3)
    yield Row(
        "`--video` of 640 × 512 16-bit frames",
        len(frames) / ours,
        "frames/s",
        detail=f"the encoder alone: {len(frames) / bare:.0f}",
    )
