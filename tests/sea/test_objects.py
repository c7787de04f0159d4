"""What the default detector finds, and what it leaves alone."""

from itertools import islice

import av
import cv2
import numpy as np
import pytest

from benchmarks.sea import EXAMINED_FPS, trial
from seaglint.config.sea import SeaSettings
from seaglint.data import Frame, Sensor
from seaglint.pipelines.pipeline import Pipeline
from seaglint.pipelines.sea.steadying import Steadier
from seaglint.simulation import sea
from seaglint.simulation.scenes import SeaScene
from tests.sea.harbour import HEIGHT, HORIZON, WIDTH, Thing, pictures, pose_at, watch

ROWS, COLUMNS = np.mgrid[:HEIGHT, :WIDTH]
LAND = 8200 + 400 * cv2.GaussianBlur(np.random.default_rng(1).normal(size=(HEIGHT, WIDTH)), (0, 0), 1.5)


@pytest.mark.parametrize("options", [{"wind": 8, "roll_deg": 3, "pitch_px": 12}, {"wind": 11, "radius_m": (0.9, 1)}])
def test_accuracy_gate(options):
    """Targets at the water's own temperature, in the simulator's sea."""
    scene = SeaScene(height=176, fps=EXAMINED_FPS, seconds=26, appear_s=8, range_m=(400, 700), tile=256, **options)
    waits, false = trial(7, scene)
    found = [wait for wait in waits if wait is not None]
    assert len(found) >= (3 if options["wind"] == 8 else 2) and np.median(found) < 10 and false == 0


@pytest.mark.parametrize(
    ("thing", "within_s"),
    [
        (Thing(90, 60, (1.2, 1.2), 500, since=3), 4),
        (Thing(90, 80, contrast=-300, since=3), 5),
        (Thing(90, 80, contrast=180, since=3), 8),
        (Thing(90, 80, contrast=600, bob=0), 4),
        (Thing(20, 80, contrast=700, speed=14, since=3), 3),
        (Thing(40, 80, contrast=220, speed=3, since=3), 8),
        (Thing(90, 80, (25, 8), 400), 5),
        (Thing(-35, 80, (35, 9), -350, speed=14, since=2), 5),
    ],
    ids=["2 px", "cold", "faint", "still", "fast", "faint mover", "boat at the start", "boat entering"],
)
def test_an_object_gets_one_track(thing, within_s):
    outcome = watch(pictures(13, [thing]), reach=14 + thing.radius[0])
    assert outcome.one_track_each(1) and not outcome.false
    assert outcome.confirmed_s[0] - thing.since < within_s
    (track,) = (track for track in outcome.tracks if track.state == "confirmed")
    assert (track.x, track.y) == pytest.approx(thing.at(13), abs=5)
    assert track.height == pytest.approx(2 * thing.radius[1], abs=4)


def test_what_stays_is_never_learned_away_and_keeps_its_id_while_hidden():
    things = [Thing(40, 70, hidden=(20, 25)), Thing(130, 100, (20, 7), 400, since=5, bob=0)]
    outcome = watch(pictures(90, things))
    assert outcome.one_track_each(2) and not outcome.false
    assert len(outcome.reports[-1][1].detections) >= 2


@pytest.mark.parametrize("horizon", [HORIZON, -40], ids=["horizon", "no horizon"])
def test_roll_pitch_and_yaw(horizon):
    things = [Thing(50, 70, contrast=220, since=6), Thing(140, 100, contrast=-220, since=6)]
    outcome = watch(pictures(22, things, horizon=horizon, swing=1))
    assert outcome.one_track_each(2) and not outcome.false
    for t, report in outcome.reports[30:]:
        if horizon < 0:
            assert report.horizon is None
            continue
        left, right = (pose_at(t, 1) @ (x, HORIZON + 0.5, 1) for x in (0, WIDTH))
        slope = (right[1] - left[1]) / (right[0] - left[0])
        assert report.horizon.slope == pytest.approx(slope, abs=0.015)
        assert abs(report.horizon.y - left[1] - slope * (WIDTH / 2 - left[0])) < 3 * report.horizon.error_px < 6


def test_a_group_of_high_waves_in_a_low_sea_raises_no_track():
    """In this sea, one comes at 82 s."""
    assert trial(50602, SeaScene(wind=4, targets=0, seconds=88)) == ([], 0)


def test_an_object_that_comes_close_keeps_its_track():
    waits, false = trial(60406, SeaScene(speed=5, seconds=54))
    assert None not in waits and false == 0


def steadied(frames):
    """How far right the canvas has followed the scene, after each frame."""
    steadier, places = Steadier(*frames[0].shape[::-1], SeaSettings()), []
    for pixels in frames:
        steadier.steady(pixels, 1 / EXAMINED_FPS)
        places.append(-steadier.to_steady()[0, 2])
    return np.array(places)


@pytest.fixture(scope="module")
def waves():
    scene = SeaScene(height=176, fps=EXAMINED_FPS, seconds=36, targets=0, tile=256)
    return [frame.pixels for frame, _ in sea.render(101, scene)]


@pytest.mark.parametrize("top", [0, 50], ids=["horizon", "no horizon"])
def test_waves_that_turn_about_are_not_taken_for_a_pan(waves, top):
    places = steadied([np.ascontiguousarray(pixels[top:, ::way]) for way in (-1, 1) for pixels in waves])
    assert abs(places[-1] - places[-50]) < 4


@pytest.mark.parametrize("px_a_frame", [-2, 2])
def test_a_long_turn_is_followed(waves, px_a_frame):
    places = steadied([np.roll(pixels, px_a_frame * max(n - 130, 0), axis=1) for n, pixels in enumerate(waves)])
    assert (places[-1] - places[-51]) / 50 == pytest.approx(px_a_frame, rel=0.25)


def test_waves_that_run_at_the_camera_do_not_drag_the_horizon_along():
    scene = SeaScene(wind=11)
    steadier, horizons = Steadier(scene.width, scene.height, SeaSettings()), []
    for frame, _ in islice(sea.render(40001, scene), 0, 600, 3):
        steadier.steady(frame.pixels, 1 / EXAMINED_FPS)
        horizons.append(steadier.horizon())
    assert [horizon.y for horizon in horizons[-100:] if horizon] == pytest.approx([38] * 100, abs=6)


def clouds(t, picture):
    return picture + np.maximum(np.roll(LAND, int(2 * t), axis=1) - 8250, 0) * (ROWS < HORIZON - 4)


def shore(t, picture):
    return np.where((14 + 4 * np.sin(COLUMNS / 15) < ROWS) & (42 + np.sin(COLUMNS / 9) > ROWS), LAND, picture)


def quay(t, picture):
    return np.where((ROWS > 100) & (COLUMNS > 130), LAND, picture)


def foam(t, picture):
    x, y = 30 + 45 * (t // 4), 110
    return picture + 900 * np.exp(-(t % 4) / 1.5 - ((COLUMNS - x) / 5) ** 2 - ((ROWS - y) / 2) ** 2)


def glitter(t, picture):
    return picture + np.exp(-(((COLUMNS - 140) / 28) ** 2)) * (ROWS > HORIZON) * 20 * np.maximum(picture - 8000, 0)


@pytest.mark.parametrize("paint", [clouds, shore, quay, foam, glitter])
def test_scenery_raises_no_alarm(paint):
    outcome = watch(pictures(16, [Thing(70, 75)], paint=paint))
    assert outcome.one_track_each(1) and not outcome.false


@pytest.mark.parametrize("slope", [0.08, 0.15, 0.28])
def test_a_slanted_headland_is_not_the_horizon(slope):
    land = (ROWS <= 50) & (50 - slope * (COLUMNS - 20) < ROWS)
    outcome = watch(pictures(16, [Thing(60, 85)], horizon=50, paint=lambda t, p: np.where(land, LAND / 2 + 4300, p)))
    horizon = outcome.reports[-1][1].horizon
    assert outcome.one_track_each(1) and not outcome.false
    assert abs(horizon.y - 50.5) < 2 and abs(horizon.slope) < 0.02


def test_the_ships_own_bow_raises_no_alarm():
    bow = 112 + np.abs(COLUMNS - WIDTH / 2) * 0.6 < ROWS
    outcome = watch(pictures(16, [Thing(70, 70)], swing=1), lambda t, p: np.where(bow, LAND, p).astype(np.uint16))
    assert outcome.one_track_each(1) and not outcome.false


def confirmed_in(frames):
    """Each confirmed track's first frame, and the track as it was then."""
    pipeline, first = Pipeline(Sensor("frames", 320, 240, 8, 30)), {}
    for index, pixels in enumerate(frames):
        for track in pipeline.feed(Frame(round(index * 1e6 / 30), pixels))[0].tracks or ():
            if track.state == "confirmed":
                first.setdefault(track.id, (index, track))
    return list(first.values())


@pytest.fixture(scope="module")
def canoe(recordings):
    with av.open(str(recordings / "frames" / "canoe.mkv")) as video:
        return [frame.to_ndarray(format="gray") for frame in video.decode(video=0)]


def test_the_canoe_is_one_track_and_the_water_none(canoe):
    ((index, track),) = confirmed_in(canoe)
    assert 830 < index < 950 and track.width > 60 and 110 < track.y < 160


def test_small_objects_pasted_into_real_water(canoe):
    things = [(50, 120, 2, 255), (120, 160, 3, 30), (190, 200, 3, 255), (260, 140, 1, 20)]
    frames = [pixels.copy() for pixels in canoe[:450]]
    for index in range(100, len(frames)):
        for x, y, radius, grey in things:
            cv2.circle(frames[index], (x, round(y + 2 * np.sin(index / 12 + x))), radius, grey, -1)
    found = sorted((track.x, track.y) for _, track in confirmed_in(frames))
    assert np.array(found) == pytest.approx(np.array(things)[:, :2], abs=5)
