import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from seaglint.config.bridge import Mount
from seaglint.data import Sensor
from seaglint.messages import Track
from seaglint.pipelines.detector import Horizon
from seaglint.pipelines.ranging import EARTH_M, Ranger, horizon_dip, sea_range
from tests.bridge import range_study

SENSOR = Sensor("frames", 640, 512)


def project(mount, tilt_deg, roll_deg, range_m, azimuth_deg):
    """The pixel of a point on a round earth, by vectors: x is right, y down and z ahead."""
    arc, azimuth = range_m / EARTH_M, math.radians(azimuth_deg)
    out, down = EARTH_M * math.sin(arc), mount.height_m + EARTH_M * (1 - math.cos(arc))
    turn = Rotation.from_euler("xz", [tilt_deg, roll_deg], degrees=True)
    x, y, z = turn.apply([out * math.sin(azimuth), down, out * math.cos(azimuth)])
    focal = 320 / math.tan(math.radians(mount.fov_deg / 2))
    return 319.5 + focal * x / z, 255.5 + focal * y / z


def horizon_of(mount, tilt_deg, roll_deg):
    far = math.sqrt(2 * mount.height_m * EARTH_M)
    (x0, y0), (x1, y1) = (project(mount, tilt_deg, roll_deg, far, side * mount.fov_deg / 4) for side in (-1, 1))
    slope = (y1 - y0) / (x1 - x0)
    return Horizon(y0 + slope * (319.5 - x0), slope, 0.3)


def located(mount, pixel, horizon=None):
    track = Track(*pixel, 0, 0, 1, id=1, state="confirmed", first_us=0, range_m=1.0, range_error_m=1.0)
    Ranger(mount, SENSOR).locate([track], horizon)
    return track


@pytest.mark.parametrize("seed", range(40))
def test_a_point_is_found_where_it_was_put_under_any_pitch_and_roll(seed):
    random = np.random.default_rng(seed)
    height, fov, direction = random.uniform((3, 4, -180), (40, 60, 360))
    mount = Mount(height_m=height, fov_deg=fov, direction_deg=direction, tilt_deg=-20)  # the horizon overrules it
    tilt, roll, range_m, azimuth = random.uniform((-0.2 * fov, -15, 100, -0.4 * fov), (0.2 * fov, 15, 3000, 0.4 * fov))
    track = located(mount, project(mount, tilt, roll, range_m, azimuth), horizon_of(mount, tilt, roll))
    assert track.range_m == pytest.approx(range_m, rel=0.02)
    assert 0 <= track.bearing_deg < 360
    assert (track.bearing_deg - direction - azimuth + 180) % 360 == pytest.approx(180, abs=0.02)


def test_the_horizon_agrees_with_the_navigators_rules():
    assert math.degrees(horizon_dip(10)) * 60 == pytest.approx(1.76 * math.sqrt(10), rel=0.01)  # minutes of arc
    assert sea_range(10, 0) / 1852 == pytest.approx(2.1 * math.sqrt(10), rel=0.01)  # nautical miles


def test_with_no_horizon_the_error_covers_the_tilt_error():
    mount = Mount(height_m=10, fov_deg=12, tilt_deg=2, tilt_error_deg=0.1, height_error_m=0)
    assert located(mount, project(mount, 2, 0, 500, 3)).range_m == pytest.approx(500, abs=0.2)
    for true_tilt in (1.9, 2.1):
        track = located(mount, project(mount, true_tilt, 0, 500, 3))
        assert 35 < abs(track.range_m - 500) <= track.range_error_m < 65


def test_a_known_tilt_tells_a_shore_from_the_horizon():
    mount = Mount(height_m=10, fov_deg=12, tilt_deg=2, tilt_error_deg=0.05)
    shore = Horizon(project(mount, 2, 0, 1000, 0)[1], 0, 0.3)
    assert located(mount, project(mount, 2, 0, 500, 3), shore).range_m == pytest.approx(500, abs=0.2)
    assert located(mount, project(mount, 2, 0, 1500, 3), shore).range_m is None


def test_a_boats_range_is_that_of_its_waterline():
    mount = Mount(height_m=10, fov_deg=12)
    x, waterline = project(mount, 2, 0, 800, 0)
    boat = Track(x, waterline - 50, 200, 100, 1, id=1, state="confirmed", first_us=0)  # its centre is in the sky
    Ranger(mount, SENSOR).locate([boat], horizon_of(mount, 2, 0))
    assert boat.range_m == pytest.approx(800, abs=1)


def test_looking_steeply_down():
    mount = Mount(height_m=30, fov_deg=70, tilt_deg=50)
    track = located(mount, project(mount, 50, 0, 20, -35))
    assert (track.range_m, track.bearing_deg) == (20, 325)


def test_no_range_at_or_above_the_horizon():
    mount = Mount(height_m=10, fov_deg=12)
    for row in (20, 99.9, 100):
        track = located(mount, (319.5, row), Horizon(100, 0, 0.3))
        assert (track.range_m, track.range_error_m, track.bearing_deg) == (None, None, 0)


def test_no_range_without_a_horizon_or_a_tilt():
    track = located(Mount(height_m=10, fov_deg=12, direction_deg=90), (639.5, 400))
    assert (track.range_m, track.range_error_m, track.bearing_deg) == (None, None, 96)
    assert track.bearing_error_deg >= 1


@pytest.mark.parametrize(("seed", "options"), [(9000, {"wind": 4}), (3, {"roll_deg": 3, "pitch_px": 10})])
def test_tracks_on_a_simulated_sea_have_their_true_range_from_the_first_message(seed, options):
    scene = range_study.scene_of(appear_s=2, seconds=11, warmth=0.3, **options)
    tracks = range_study.errors_by_track(range_study.sightings(seed, scene))
    assert len(tracks) >= 3
    range_error, range_bound, bearing_error, _ = np.concatenate(tracks).T
    assert np.mean(abs(range_error) <= range_bound) >= 0.95
    assert np.median(abs(range_error)) < 0.1
    assert abs(bearing_error).max() < 0.3
