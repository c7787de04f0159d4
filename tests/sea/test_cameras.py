"""The faults of real cameras cause no false track, and lose no true one."""

import cv2
import numpy as np
import pytest

from seaglint.config.loader import with_overrides
from seaglint.config.sensor import PipelineSettings
from seaglint.data import Frame, Gap, Sensor
from seaglint.errors import SeaglintError
from seaglint.pipelines.pipeline import Pipeline
from seaglint.pipelines.sea import PersistenceMask
from tests.sea.harbour import HEIGHT, WIDTH, Thing, eight_bits, pictures, watch

THINGS = [Thing(50, 70), Thing(140, 95, contrast=-300)]


def clock(t, picture):
    return cv2.putText(picture.copy(), f"12:34:{t:05.2f}", (8, 132), cv2.FONT_HERSHEY_SIMPLEX, 0.45, 255)


def frozen(start, end):
    held = []

    def camera(t, picture):
        if not start <= t < end:
            held[:] = [picture]
        return held[0]

    return camera


def capped(start, end, pattern=0):
    """Nothing but the sensor's noise, over its fixed pattern."""
    random = np.random.default_rng(5)
    dark = random.normal(7900, pattern, (HEIGHT, WIDTH))
    return lambda t, picture: random.normal(dark, 8).astype(np.uint16) if start <= t < end else picture


def bad_pixels(t, picture):
    picture = picture.copy()
    for n, (y, x) in enumerate(np.random.default_rng(3).integers(0, (HEIGHT, WIDTH), (24, 2))):
        picture[y : y + 1 + n % 3, x : x + 1 + n % 3] = (0, 16383)[n % 2]
    picture[:, 100] = 9000
    return picture


def jpeg(t, picture):
    return cv2.imdecode(cv2.imencode(".jpg", eight_bits(picture), [cv2.IMWRITE_JPEG_QUALITY, 40])[1], 0)


CAMERAS = {
    "shutter": frozen(8, 11),
    "noisy shutter": capped(8, 11),
    "gain": lambda t, p: ((p - 7000.0) * (1, 3, 0.5)[int(t // 6)] + 900 * (t // 6)).astype(np.uint16),
    "bad pixels": bad_pixels,
    "clock": lambda t, p: clock(t, eight_bits(p)),
    "switch to black-hot": lambda t, p: eight_bits(p) if t < 8 else ~eight_bits(p),
    "dropped frames": lambda t, p: None if 8 < t < 9.5 or round(t * 9) % 5 == 3 else p,
    "compression": jpeg,
}


@pytest.mark.parametrize("swing", [0, 0.7], ids=["fixed", "rolling"])
@pytest.mark.parametrize("fault", CAMERAS)
def test_fault(fault, swing):
    outcome = watch(pictures(16, THINGS, swing=swing), CAMERAS[fault])
    assert outcome.one_track_each(2) and not outcome.false
    assert sum(track.state == "confirmed" for track in outcome.tracks) == 2


def test_tracks_outlive_a_clock_that_goes_back():
    outcome = watch(pictures(14, THINGS), clock=lambda t: t + (4e7 if t < 7 else 0))
    assert outcome.one_track_each(2) and not outcome.false and outcome.reports[-1][1].detections


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (frozen(3, 7), "frozen"),
        (lambda t, p, freeze=frozen(3, 7): clock(t, eight_bits(freeze(t, p))), "frozen"),  # noqa: B008
        (lambda t, p: p * 0 if 3 <= t < 7 else p, "blank"),
    ],
)
def test_blindness(spoil, reason):
    for t, report in watch(pictures(9), spoil).reports:
        if 4.5 < t < 7:
            assert reason in report.blind
        elif not 3.5 < t < 7.5:
            assert report.blind is None


@pytest.mark.parametrize("detector", ["persistence", "mean"])
@pytest.mark.parametrize("pattern", [0, 10])
def test_a_lens_cap_is_blind(detector, pattern):
    settings = with_overrides(PipelineSettings, [f"detector={detector}"])
    reports = watch(pictures(4), capped(0, 9, pattern), settings).reports
    assert {report.blind for t, report in reports if t > 2} == {"the picture shows only noise"}


def test_a_lens_cap_that_comes_and_goes_raises_no_track():
    outcome = watch(pictures(30, THINGS), capped(7, 19, 10))
    assert outcome.one_track_each(2) and not outcome.false
    assert all(bool(report.blind) == (7 < t < 19) for t, report in outcome.reports if not (7 <= t < 10 or 19 <= t < 20))


def test_a_sensors_fixed_pattern_raises_no_track_under_a_lens_cap():
    assert not watch(pictures(100, THINGS), capped(7, 100, 10)).false


def test_a_lone_object_in_fog_is_not_blindness():
    outcome = watch(pictures(8, [Thing(90, 80, (2, 2), 60)], horizon=-40, waves=0))
    assert outcome.one_track_each(1) and not any(report.blind for t, report in outcome.reports if t > 4)


def test_a_slow_camera_that_repeats_its_frames_is_not_blind():
    pipeline, reports = Pipeline(Sensor("frames", WIDTH, HEIGHT, 16, 27)), []
    for t, picture, _ in pictures(8, THINGS):
        for repeat in range(3):
            reports += pipeline.feed(Frame(round((t + repeat / 27) * 1e6), picture))
    assert len(reports) == 8 * 27 and not any(report.blind for report in reports)
    assert [track.state for track in [r.tracks for r in reports if r.tracks][-1]].count("confirmed") == 2


@pytest.mark.parametrize("shape", [(1, 1), (2, 7), (7, 2), (15, 33), (33, 65), (40, 900), (500, 20), (121, 163)])
def test_any_size_rate_and_content(shape):
    random = np.random.default_rng(shape)
    for dtype in (np.uint8, np.uint16):
        pipeline, t_us = Pipeline(Sensor("frames", shape[1], shape[0], 8 * dtype().itemsize)), 0
        for _ in range(25):
            top = random.choice([1, 2, 50, np.iinfo(dtype).max])
            pixels = random.integers(0, top, shape, dtype)
            pixels[: random.integers(shape[0])] //= 8
            t_us += int(random.choice([1, 120_000, 120_000, 400_000, 5_000_000, 10**13]))
            if random.random() < 0.1:
                pipeline.feed(Gap("the test's"))
                t_us //= 2
            (report,) = pipeline.feed(Frame(t_us, pixels))
            for found in report.detections:
                assert 0 <= found.x < shape[1] and 0 <= found.y < shape[0] and np.isfinite(found.score)


@pytest.mark.parametrize("setting", ["stabilise=false", "horizon=false", "memory_s=20", "look_hz=4"])
def test_settings(setting):
    outcome = watch(pictures(12, THINGS), settings=with_overrides(PipelineSettings, [f"sea.{setting}"]))
    assert outcome.one_track_each(2) and not outcome.false
    assert (outcome.reports[-1][1].horizon is None) == (setting == "horizon=false")


def test_mask():
    thing = Thing(90, 80, (6, 4), 600, bob=0)
    model, deaf = PersistenceMask(9), PersistenceMask(9, threshold_scale=100)
    for _, picture, _ in pictures(6, [thing]):
        mask, nothing = model.apply(picture), deaf.apply(picture)
    rows, columns = np.mgrid[:HEIGHT, :WIDTH]
    truth = np.hypot((columns - 90) / 6, (rows - 80) / 4) < 0.95
    assert mask.dtype == np.uint8 and ((mask == 255) & truth).sum() > 0.8 * ((mask > 0) | truth).sum()
    assert not nothing.any()
    for wrong in (picture[:50], picture.astype(float), np.dstack([picture] * 3)):
        with pytest.raises(SeaglintError, match="frame"):
            model.apply(wrong)
