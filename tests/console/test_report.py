import re

import numpy as np
import pytest

from seaglint.console import report, sightings
from seaglint.data import Frame, Gap, Sensor
from seaglint.errors import SeaglintError
from seaglint.messages import Detection, Track
from seaglint.pipelines.pipeline import Report

THERMAL = Sensor("frames", 41, 31, 16, 25)
BLANK = np.zeros((31, 41), np.uint16)
MARKUP = "<img src=x onerror=alert(1)>"


def track(track_id=1, x=20, score=9.0, state="confirmed", **more):
    return Track(x, 10, 1, 1, score, id=track_id, state=state, first_us=0, **more)


def written(path, sensor, steps, title="night.raw"):
    writer = report.ReportWriter(path, sensor, title)
    for batch, reports in steps:
        writer.see(batch, reports)
    writer.close()
    return path.read_text(encoding="utf-8")


def peak_share(page):
    """How far along the chart its highest point lies."""
    points = np.array([p.split(",") for p in re.search(r'class="pixel" points="(.*?)"', page)[1].split()], float)
    return (points[:, 1].argmin() + 1) / len(points)


def test_a_light_confirmed_at_the_very_end_has_its_picture_and_spectrum(tmp_path, flickering, visit):
    steps = [(batch, []) for batch in np.array_split(flickering(20, 10, 17.0), 40)]
    steps.append((Gap("end"), [Report(5 * 10**6, [], [track(hz=17, zone=MARKUP), track(2, state="tentative")])]))
    path = tmp_path / "report.html"
    assert 125 * peak_share(written(path, Sensor("events", 40, 30), steps, MARKUP)) == pytest.approx(17, abs=0.2)
    page = visit(path.as_uri())
    assert page.inner_text("h1") == page.inner_text("dd >> nth=-1") == MARKUP
    assert "1 confirmed track · 5.0 s of events" in page.inner_text("header")
    assert page.evaluate("[...document.images].map((image) => image.naturalWidth)") == [25]


def test_the_spectrum_is_of_the_tracks_own_time_in_a_long_batch(tmp_path, flickering):
    batch = np.concatenate([flickering(20, 10, 17.0), flickering(20, 10, 40.0, start_us=5 * 10**6)])
    page = written(tmp_path / "report.html", Sensor("events", 40, 30), [(batch, [Report(5 * 10**6, [], [track()])])])
    assert 125 * peak_share(page) == pytest.approx(17, abs=0.2)


def test_a_bobbing_object_has_its_path_and_rhythm(tmp_path):
    def steps():
        for n in range(1000):
            pixels = BLANK + round(1000 + 100 * np.sin(2 * np.pi * 0.5 * n / 25))
            yield Frame(n * 40_000, pixels), [Report(n * 40_000, [], [track(x=n * 0.04)])]

    page = written(tmp_path / "report.html", THERMAL, steps())
    assert 12.5 * peak_share(page) == pytest.approx(0.5, abs=0.1)
    path = re.search(r'class="path".*?points="(.*?)"', page)[1].split()
    assert 100 < len(path) <= sightings.MAX_PATH_POINTS + 1
    assert (path[0], path[-1]) == ("14.0,70.0", "126.0,70.0")
    assert "0.0 to 40.0 s" in page


def test_of_too_many_tracks_the_strongest_stay_and_the_rest_are_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MAX_TRACKS", 3)
    scores = [5, 50, 6, 7, 60, 8, 9]
    steps = [(Frame(n, BLANK), [Report(n, [], [track(n, score=score)])]) for n, score in enumerate(scores)]
    page = written(tmp_path / "report.html", THERMAL, steps)
    assert re.findall(r'id="track-(\d+)"', page) == ["1", "4", "6"]
    assert "7 confirmed tracks" in page and "The 4 weakest" in page


def test_no_tracks_is_not_passed_off_as_a_clear_sea(tmp_path):
    assert "too short" in written(tmp_path / "empty.html", THERMAL, [])
    steps = [(Frame(n, BLANK), [Report(n, [], [], "frozen" if n else None)]) for n in range(4)]
    assert "blind for 75% of the recording: frozen" in written(tmp_path / "blind.html", THERMAL, steps)


def test_gaps_and_unconfirmed_detections_are_shown(tmp_path):
    def seen(t_us, score, hz):
        return Frame(t_us, BLANK), [Report(t_us, [Detection(5, 5, 1, 1, score, hz)], [])]

    steps = [seen(0, 3, 1), seen(10**6, 9, 2), (Gap("jump"), []), seen(10**9, 4, 3), (Gap("end"), [])]
    page = written(tmp_path / "report.html", THERMAL, steps)
    assert re.findall(r"[\d.]+ Hz\?", page) == ["2.0 Hz?"]
    assert "1.0 s of frames" in page and "the clock jumps: 1." in page


def test_an_unwritable_path_fails_before_the_work(tmp_path):
    with pytest.raises(SeaglintError, match=r"missing/out\.html: No such file"):
        report.ReportWriter(tmp_path / "missing" / "out.html", THERMAL, "")
