import subprocess
import sys
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from seaglint.config.sensor import SensorSettings
from seaglint.console import preview
from seaglint.data import Frame, Gap, Sensor
from seaglint.messages import Track
from seaglint.pipelines.pipeline import Report

THERMAL = Sensor("frames", 101, 75, 16, 25)
WATCH = {"preview": {"pixels": []}}


def frame(t_us=0):
    pixels = np.random.default_rng(t_us).integers(30_000, 30_050, (75, 101), np.uint16)
    pixels[39:42, 59:62] = 30_400
    return Frame(t_us, pixels)


def listing(state="confirmed", x=60, y=40):
    return [Report(0, [], [Track(x, y, 3, 3, 9, id=7, state=state, first_us=0)])]


def decode(image):
    return cv2.imdecode(np.frombuffer(image, np.uint8), cv2.IMREAD_UNCHANGED)


@pytest.fixture
def rig(monkeypatch):
    """A preview whose clock moves only when told, and whose `see` waits for the painting."""
    rig = SimpleNamespace(now=1000.0, replies=[])
    monkeypatch.setattr(preview, "time", SimpleNamespace(monotonic=lambda: rig.now, thread_time=lambda: 0.0))

    def see(batch, reports=(), after_s=0.0):
        rig.now += after_s
        rig.tap.see(batch, list(reports))
        rig.tap._painter.submit(int).result()

    def start(sensor):
        rig.tap = preview.Preview(sensor, SensorSettings(source="sim:sea"), rig.replies.append)
        return rig

    rig.see, rig.of = see, lambda kind: [reply for reply in rig.replies if reply["preview"] == kind]
    yield start
    rig.tap.close()


def test_unwatched_it_sends_one_thumbnail_for_each_confirmed_track_and_no_more(rig):
    rig = rig(THERMAL)
    rig.see(frame(), listing("tentative"))
    assert not rig.replies
    for _ in range(20):
        rig.see(frame(), listing(), after_s=1)
    [reply] = rig.replies
    [[track_id, image]] = reply["images"]
    assert track_id == 7
    assert np.argwhere(decode(image) == 255).mean(axis=0).tolist() == [12, 12]


def test_pictures_follow_the_wall_clock_and_stop_with_the_requests(rig):
    rig = rig(THERMAL)
    rig.tap.ask(WATCH)
    for n in range(640):
        rig.see(frame(n * 10**6), after_s=1 / 64)
    assert len(rig.of("picture")) == pytest.approx(preview.LEASE_S / preview.PICTURE_S, abs=1)
    picture = decode(rig.replies[-1]["image"])
    assert picture.shape == (75, 101)
    assert picture[40, 60] > 200 > np.median(picture) > 5


@pytest.mark.parametrize(("x", "y"), [(0, 0), (100, 74), (-500, 9000)])
def test_a_track_at_or_past_the_edge_has_a_thumbnail(rig, x, y):
    rig = rig(THERMAL)
    rig.see(frame(), listing(x=x, y=y))
    assert decode(rig.replies[0]["images"][0][1]).shape == (13, 13)


def test_an_event_camera_shows_its_light_and_the_asked_pixels_spectrum(rig, flickering):
    rig = rig(Sensor("events", 40, 30))
    for batch in np.array_split(flickering(20, 10, 8.0), 50):
        rig.tap.ask({"preview": {"pixels": [[20, 10], [40, 0]]}})
        rig.see(batch, after_s=0.1)
    picture = decode(rig.of("picture")[-1]["image"])
    assert picture[10, 20] > 200 > np.median(picture)
    [spectrum] = rig.of("spectra")[-1]["spectra"]
    assert (np.argmax(spectrum["amplitudes"]) + 1) * spectrum["step_hz"] == pytest.approx(8, abs=0.2)

    rig.see(Gap("lost"))
    rig.see(flickering(5, 5, 8.0, seconds=1, noise=0), after_s=1)  # and the clock has jumped back
    assert rig.of("spectra")[-1]["spectra"][0]["step_hz"] >= 1
    assert decode(rig.of("picture")[-1]["image"])[10, 20] < 30


def test_a_failed_picture_is_counted_and_detection_goes_on(rig, monkeypatch):
    rig = rig(THERMAL)
    monkeypatch.setattr(preview.pictures, "encode", lambda *_: 1 / 0)
    rig.tap.ask(WATCH)
    rig.see(frame())
    rig.see(frame(), after_s=1)
    assert rig.tap.losses == {"previews_failed": 2}


@pytest.mark.parametrize(("module", "heavy"), [("preview", {"aiohttp", "av", "cv2"}), ("server", {"aiohttp", "numpy"})])
def test_starting_imports_nothing_heavy(module, heavy):
    code = f"import sys, seaglint.console.{module}; print(*sys.modules)"
    assert not heavy & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
