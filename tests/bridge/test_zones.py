import numpy as np
import pytest

from seaglint import SeaglintError
from seaglint.config.bridge import Zone
from seaglint.data import Sensor
from seaglint.messages import Detection, Track
from seaglint.pipelines.zones import Zones

SENSOR = Sensor("frames", 200, 100)
LEFT = [(0, 0), (100, 0), (100, 100), (0, 100)]


def zone(kind, polygon, name="zone"):
    return Zone(name=name, kind=kind, polygon=polygon)


def marked(zones, x, state):
    track = Track(x, 50, 2, 2, 1, id=1, state=state, first_us=0, alarm=True, zone="earlier")
    Zones(zones, SENSOR).mark([track])
    return track.alarm, track.zone


def test_ignore_zones_drop_what_is_in_a_concave_polygon():
    ell = [(20, 20), (120, 20), (120, 40), (40, 40), (40, 80), (20, 80)]
    points = np.random.default_rng(0).integers(0, (200, 100), (3000, 2)).tolist()
    kept = Zones([zone("ignore", ell)], SENSOR).keep([Detection(x, y, 1, 1, 1) for x, y in points])
    outside = [(x, y) for x, y in points if not (x >= 20 and y >= 20 and (x <= 120 and y <= 40 or x <= 40 and y <= 80))]  # noqa: RUF021
    assert [(detection.x, detection.y) for detection in kept] == outside


@pytest.mark.parametrize("state", ["tentative", "confirmed", "lost"])
def test_alarm(state):
    real = state != "tentative"
    assert marked([], 150, state) == (real, None)
    assert marked([zone("ignore", LEFT)], 150, state) == (real, None)
    assert marked([zone("alarm", LEFT, "port")], 50, state) == (real, "port")
    assert marked([zone("alarm", LEFT)], 150, state) == (False, None)


def test_a_track_that_slips_out_of_the_picture_keeps_its_alarm():
    assert marked([zone("alarm", LEFT, "port")], -8, "lost") == (True, "port")


@pytest.mark.parametrize(
    ("zones", "cause"),
    [
        ([zone("alarm", [(0, 0), (1, 0), (1, 1), (0, 1)])], "in pixels"),
        ([zone("alarm", [(300, 0), (400, 0), (400, 90)])], "200 × 100"),
        ([zone("alarm", [(0, 0), (40, 40), (80, 80)])], "next to nothing"),
        ([zone("alarm", [(0, 0), (1e12, 40), (80, 80)])], "corner"),
        ([zone("ignore", [(0, 0), (200, 0), (200, 100), (0, 100)])], "whole picture"),
        ([zone("ignore", LEFT), zone("alarm", [(5, 5), (50, 5), (50, 50)])], "never sound"),
    ],
)
def test_zones_that_would_silence_the_alarm_are_refused(zones, cause):
    with pytest.raises(SeaglintError, match=cause):
        Zones(zones, SENSOR)
