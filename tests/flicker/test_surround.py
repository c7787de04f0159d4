"""What the default detector finds, and what it leaves alone."""

import numpy as np
import pytest

import seaglint
from seaglint.data import Sensor
from tests.flicker.scenes import blinking, compare, detect, film, glare, merged, midway, noise, sine, spot, watch

ODD_HZ = (1.3, 2.9, 7.1, 13.3, 31.7)
SMALL = Sensor("events", 24, 16)


def test_accuracy_gate():
    """The four powers of the study, with hot pixels, at a quarter of its area."""
    lights_in_all, missed_in_all, false_in_all, ranks = 0, 0, 0, []
    for seed, power in enumerate([0.1, 1, 10, 100], 50):
        events, sensor, lights = glare.__wrapped__(seed, width=326, height=210, power=power, targets=20, hot_pixels=50)
        missed, false = compare(detect(events, sensor), midway(lights), within_px=0.7)
        lights_in_all, missed_in_all = lights_in_all + len(lights), missed_in_all + len(missed)
        false_in_all += len(false)
        scores = seaglint.flicker_scores(events, sensor.width, sensor.height)
        centres = [scores[light.y, light.x] for light in lights]
        for light in lights:
            scores[light.y - 1 : light.y + 2, light.x - 1 : light.x + 2] = 0
        ranks += [centre > scores.max() for centre in centres]
    assert missed_in_all <= 0.05 * lights_in_all
    assert false_in_all <= 1
    assert np.mean(ranks) >= 0.95


@pytest.mark.parametrize("waveform", ["sine", "square", "flash"])
@pytest.mark.parametrize("width", [1, 5, 12, 30])
def test_each_light_is_one_detection_at_its_fundamental(waveform, width):
    options = {"width": 330, "height": 260} if width == 30 else {"width": 170, "height": 140}
    events, sensor, lights = glare.__wrapped__(5, waveform=waveform, target_px=width, target_hz=ODD_HZ, **options)
    detections = detect(events, sensor)
    assert compare(detections, midway(lights), within_px=0.5, within_hz=0.05) == ([], [])
    assert all(abs(d.width - width) <= 3 and abs(d.height - width) <= 3 for d in detections)


@pytest.mark.parametrize("power", [1, 10])
def test_a_drifting_light_is_placed_where_it_is_midway(power):
    events, sensor, lights = glare.__wrapped__(
        6, width=200, height=160, power=power, targets=10, drift_px_s=2, scatter=True
    )
    assert compare(detect(events, sensor), midway(lights), within_px=2) == ([], [])


def test_a_bright_light_among_others_of_its_frequency_keeps_a_high_score():
    truth = [(x, y, 12) for x in (20, 42, 64) for y in (20, 42)]
    detections = detect(
        *film(lambda t, x, y: 1 + 5 * sum(spot(x, y, *at[:2], 0.5) for at in truth) * sine(t, 12), 96, 64)
    )
    assert compare(detections, truth) == ([], [])
    assert min(d.score for d in detections) > 100


def test_position_is_finer_than_a_pixel():
    truth = [(10.0, 10.25, 4.3), (24.5, 12.7, 8.1), (36.3, 28.5, 19.0)]
    scene = film(lambda t, x, y: 1 + sum(4 * spot(x, y, *at, 0.8) * sine(t, hz) for *at, hz in truth))
    assert compare(detect(*scene), truth, within_px=0.2, within_hz=0.02) == ([], [])


@pytest.mark.parametrize("max_hz", [50, 400])
@pytest.mark.parametrize(("hz", "flash_s"), [(1.0, 0.002), (1.17, 0.05), (5.0, 0.002)])
def test_a_strobe_is_reported_at_its_rate(hz, flash_s, max_hz):
    scene = film(lambda t, x, y: 1 + 20 * spot(x, y, 20, 20) * ((t + 0.701) % (1 / hz) < flash_s))
    assert compare(detect(*scene, max_hz=max_hz), [(20, 20, hz)], within_hz=0.03) == ([], [])


def test_two_lights_close_together_stay_two():
    scene = film(lambda t, x, y: 1 + 5 * (spot(x, y, 20, 20) + spot(x, y, 26, 20)) * sine(t, 6))
    assert compare(detect(*scene), [(20, 20, 6), (26, 20, 6)]) == ([], [])


def test_lights_in_the_corners_are_found():
    truth = [(0, 0, 6), (23, 15, 9)]
    events = merged(noise(0, 900), *(blinking(hz, x, y) for x, y, hz in truth))
    assert compare(detect(events, SMALL), truth) == ([], [])


@pytest.mark.parametrize("hz", [0.4, 0.8, 53, 100, 120, 170, 193, 207, 390, 1010, 2630, 5010])
def test_a_light_outside_the_band_is_not_reported(hz):
    assert detect(merged(noise(0, 900), blinking(hz)), SMALL) == []


def test_the_beats_of_a_fast_light_in_glare_are_not_reported():
    events, sensor, _ = glare.__wrapped__(7, power=10, targets=20, scatter=True, target_hz=(55, 70, 83, 90, 97))
    assert detect(events, sensor) == []


def test_a_very_bright_light_is_not_hidden_by_its_own_aliases():
    events, sensor, lights = glare.__wrapped__(
        9, width=200, height=150, targets=20, scatter=True, target_peak=500, target_px=3
    )
    assert compare(detect(events, sensor), midway(lights)) == ([], [])


def test_a_fast_light_is_found_when_the_band_allows():
    scene = film(lambda t, x, y: 1 + 5 * spot(x, y, 20, 20) * sine(t, 500), seconds=0.5, step_us=100)
    assert compare(detect(*scene, max_hz=600), [(20, 20, 500)]) == ([], [])
    assert detect(*scene) == []


@pytest.mark.parametrize(
    ("known_hz", "expected"), [((7,), [7]), ((3.5, 14), [14]), ((7.1, 300), [7, 300]), ((21,), [])]
)
def test_known_frequencies_only(known_hz, expected):
    events = merged(noise(0, 900), blinking(7, 3, 3), blinking(14, 12, 12), blinking(300, 20, 4))
    assert sorted(round(d.hz) for d in detect(events, SMALL, known_hz=known_hz)) == expected


@pytest.mark.parametrize("polarity", [0, 1])
def test_a_hot_pixel_is_no_light(polarity):
    hot = blinking(9, 3, 3)[::6].copy()
    hot["p"] = polarity
    events = merged(noise(0, 900), hot, blinking(7))
    assert compare(detect(events, SMALL), [(10, 7, 7)]) == ([], [])
    assert seaglint.flicker_scores(events, 24, 16)[3, 3] == 0


def test_a_recording_of_on_events_only_still_shows_its_light():
    events = merged(noise(0, 900), blinking(7))
    assert compare(detect(events[events["p"] == 1], SMALL), [(10, 7, 7)]) == ([], [])


@pytest.mark.parametrize(("hz", "depth", "max_hz"), [(50, 0.1, 50), (50, 0.2, 50), (100, 0.15, 50), (120, 0.15, 150)])
def test_mains_light_is_ignored_and_hides_nothing(hz, depth, max_hz):
    def light(t, x, y):
        return 1 + depth * np.sin(2 * np.pi * hz * t) + 5 * spot(x, y, 30, 20) * sine(t, 7.7)

    scene = film(light, 100, 70, seconds=3, step_us=1000)
    assert compare(detect(*scene, max_hz=max_hz), [(30, 20, 7.7)]) == ([], [])


def test_a_steady_light_that_shakes_is_no_flicker():
    assert detect(*film(lambda t, x, y: 1 + 20 * spot(x, y, 24 + sine(t, 4), 20, 2))) == []


def test_glints_without_a_rhythm_are_no_lights():
    flashes = np.random.default_rng(0).random((125, 40, 48)) < 0.08
    scene = film(lambda t, x, y: 1 + 8 * flashes[(t[:, 0, 0] * 25).astype(int)] * (x % 6 == 0) * (y % 6 == 0))
    assert detect(*scene) == []


def test_the_false_alarm_setting_bounds_the_false_detections():
    events, sensor, _ = glare(4, width=80, height=60, power=100, targets=0, hot_pixels=10, seconds=40)
    counts = [
        sum(len(o.detections) for o in watch(sensor, hop_s=5, false_alarms=rate).feed(events)) for rate in (0.01, 100)
    ]
    assert counts[0] == 0 < counts[1] <= 100 * 7


def test_two_real_lamps(recordings):
    with seaglint.open(recordings / "events/lamps_100hz_davis346.aedat4") as recording:
        events, sensor = np.concatenate(list(recording)), recording.sensor
    assert detect(events, sensor) == []
    for settings in ({"max_hz": 120}, {"max_hz": 600}, {"known_hz": (100,)}):
        detections = detect(events, sensor, **settings)
        assert compare(detections[:2], [(59, 9, 100), (213, 17, 100)]) == ([], [])
        assert len(detections) <= 8  # the rest are their reflections
        assert all(abs(d.hz - 100) < 1 for d in detections)


@pytest.mark.parametrize("name", ["davis346_all_streams.aedat4", "dvs128.aedat", "sparks_evt2.raw"])
def test_real_scenes_without_a_light_give_nothing(recordings, name):
    with seaglint.open(recordings / "events" / name) as recording:
        assert detect(np.concatenate(list(recording)), recording.sensor) == []
