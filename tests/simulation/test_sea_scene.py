from itertools import islice

import numpy as np
import pytest

from seaglint.simulation import sea, waves
from seaglint.simulation.scenes import CAMERA_M, SeaScene

TINY = {"width": 64, "height": 48, "tile": 64, "wind": 4, "radius_m": (2, 3), "appear_s": 0}


def rendered(seed, scene):
    frames, labels = zip(*sea.render(seed, scene), strict=True)
    return np.array([frame.pixels for frame in frames]), np.array(labels)


@pytest.mark.parametrize(
    "options",
    [{"wind": 4, "warmth": 0.5}, {"wind": 11, "roll_deg": 3, "pitch_px": 12, "speed": 5}, {"width": 101, "fps": 2}],
)
def test_the_scene_is_the_yardsticks(yardstick, options):
    fps = options.get("fps", 25)
    options = options | {"seconds": 12 / fps, "appear_s": 2 / fps}
    reference = yardstick("sea_scene")
    expected, expected_labels = map(np.array, zip(*reference.render(7, reference.Scene(**options)), strict=True))
    pixels, labels = rendered(7, SeaScene(**options))
    difference = np.abs(pixels.astype(int) - expected)
    assert np.mean(difference <= 1) > 0.998  # the sensor's noise is 15 counts
    assert difference.mean() < 0.05
    assert np.count_nonzero(labels != expected_labels) <= 0.002 * np.count_nonzero(expected_labels) > 0


def test_the_march_agrees_with_numpy():
    surface = waves.Waves(np.random.default_rng(0), 11, 128)
    surface.advance(3.0)
    bearings, horizon, rows = (np.arange(24) - 12) * 1e-3, 20, 120
    view = waves.View(rows, bearings, horizon, 1e-3, 128)
    view.paint(surface, 7.0)
    distances = view._distances[1:]
    for x in (0, 23):
        heights = np.array([surface.height_at(bearings[x] * d, d + 7) for d in distances])
        tops = np.minimum.accumulate((horizon + (CAMERA_M - heights) / distances / 5e-4).astype(int))
        expected = [distances[np.argmax(tops <= row)] if tops[-1] <= row else waves.SKY_M for row in range(rows)]
        assert np.mean(np.isclose(view.depth[:, x], expected)) > 0.98


def test_wave_heights_grow_with_the_wind():
    heights = []
    for wind in (4, 8, 11):
        surface = waves.Waves(np.random.default_rng(1), wind, 512)
        surface.advance(86_400.0)
        heights.append(4 * surface.heights.std())
    assert 0.1 < heights[0] < 0.5 < heights[1] < 1.25 < heights[2] < 2.5  # the bounds of sea states 2, 3 and 4


def test_the_seed_decides_the_scene():
    scene = SeaScene(**TINY, seconds=0.2).fitted()
    assert np.array_equal(rendered(1, scene)[0], rendered(1, scene)[0])
    assert not np.array_equal(rendered(1, scene)[0], rendered(2, scene)[0])


def test_targets_come_and_go_for_ever():
    scene = SeaScene(**TINY, seconds=None, fps=0.5, stay_s=30, speed=5).fitted()
    seen = np.array([[n in labels for n in (1, 2, 3)] for _, labels in islice(sea.render(0, scene), 600)])
    late = seen[-100:].mean(0)
    assert np.all((late > 0.4) & (late < 0.85))


def test_a_ship_that_passes_its_targets_sees_them_no_more():
    _, labels = rendered(0, SeaScene(**TINY, seconds=60, fps=1, speed=30).fitted())
    assert labels[0].any()
    assert not labels[31:].any()
