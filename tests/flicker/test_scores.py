"""`flicker_scores`, and the published detectors."""

import numpy as np
import pytest

import seaglint
from seaglint import SeaglintError, flicker_scores
from seaglint.config.detectors import FLICKER
from seaglint.data import EVENT, Sensor
from tests.flicker.scenes import blinking, compare, detect, glare, merged, midway, noise

EVENTS = merged(blinking(7), noise(0, 2000))
COLUMNS = {name: EVENTS[name] for name in "txyp"}


@pytest.mark.parametrize("power", [1, 30])
@pytest.mark.parametrize("name", FLICKER[1:])
def test_a_published_detector_agrees_with_the_baseline(yardstick, name, power):
    baseline = yardstick("flicker_baseline")
    events, sensor, _ = glare(2, power=power)
    expected = baseline.DETECTORS[name](baseline.spectra(events, sensor.width, sensor.height))
    scores = flicker_scores(events, sensor.width, sensor.height, name)
    assert np.abs(scores - expected).max() < 2e-3 * np.abs(expected).max()


@pytest.mark.parametrize("name", FLICKER)
def test_every_detector_finds_lights_and_their_frequencies(name):
    events, sensor, lights = glare(2, power=1)
    missed, false = compare(detect(events, sensor, name), midway(lights))
    assert len(missed) <= (4 if name == "ssrx" else 1)  # its background components take in some of the lights
    assert not false


@pytest.mark.parametrize("name", FLICKER)
def test_scores_do_not_depend_on_threads(name):
    events, sensor, _ = glare(2, power=30)
    one, three = (flicker_scores(events, sensor.width, sensor.height, name, threads=count) for count in (1, 3))
    assert np.array_equal(one, three)


def _everywhere(width, height):
    return merged(*(blinking(6, x, y) for x in range(width) for y in range(height)))


@pytest.mark.parametrize("name", FLICKER)
@pytest.mark.parametrize(
    ("events", "width", "height"),
    [
        (np.zeros(0, EVENT), 24, 16),
        (np.array([(0, 1, 1, 1)], EVENT), 24, 16),
        (np.array([(0, 1, 1, 0), (4_999_999, 2, 2, 0)], EVENT), 24, 16),
        (noise(1, 40, 1, 1), 1, 1),
        (noise(2, 900, 30, 1), 30, 1),
        (noise(3, 900, seconds=0.09), 24, 16),
        (_everywhere(24, 16), 24, 16),
    ],
    ids=["empty", "one event", "no ON events", "one pixel", "one row", "short", "all pixels alike"],
)
def test_a_blank_or_singular_scene_gives_finite_scores_and_no_detection(name, events, width, height):
    scores = flicker_scores(events, width, height, name)
    assert (scores.shape, scores.dtype) == ((height, width), np.float32)
    assert np.isfinite(scores).all()
    assert len(events) == 0 or detect(events, Sensor("events", width, height), name) == []


@pytest.mark.parametrize(
    "events",
    [
        EVENTS.view(np.recarray),
        np.array_split(EVENTS, 7),
        (part for part in np.array_split(EVENTS, 3000)),
        EVENTS[np.random.default_rng(0).permutation(len(EVENTS))],
        np.repeat(EVENTS, 2)[::2],
        COLUMNS,
        {name: column.tolist() for name, column in COLUMNS.items()},
        COLUMNS | {"p": EVENTS["p"].astype(int) * 2 - 1},
        COLUMNS | {"t": EVENTS["t"] + 1_633_953_690_000_000},
        COLUMNS | {"t": EVENTS["t"].astype(float) - 5e6},
        np.rec.fromarrays(
            [EVENTS[name] for name in "xypt"], dtype=[("x", ">i4"), ("y", "i2"), ("on", "?"), ("t", "u8")]
        ),
        merged(EVENTS, blinking(9, 3, 3, start_us=5_000_000)),
    ],
)
def test_events_may_come_in_any_form(events):
    assert np.array_equal(flicker_scores(events, 24, 16), flicker_scores(EVENTS, 24, 16))


def test_an_open_file_is_scored(tmp_path):
    np.savez(tmp_path / "light.npz", events=EVENTS, width=24, height=16)
    with np.load(tmp_path / "light.npz") as arrays, seaglint.open(tmp_path / "light.npz") as recording:
        scores = flicker_scores(arrays, arrays["width"], arrays["height"])
        assert np.array_equal(scores, flicker_scores(recording, recording.width, recording.height))
    assert np.unravel_index(scores.argmax(), scores.shape) == (7, 10)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((EVENTS, 16, 24), {}, "outside a sensor of width 16"),
        ((COLUMNS | {"x": EVENTS["x"].astype(int) - 1}, 24, 16), {}, "x runs from -1"),
        ((COLUMNS | {"y": EVENTS["y"].astype(int) + 65536}, 24, 16), {}, "y runs from"),
        ((COLUMNS | {"t": EVENTS["t"] / 1e6}, 24, 16), {}, "looks like seconds"),
        ((COLUMNS | {"t": EVENTS["t"] * np.nan}, 24, 16), {}, "t runs from nan"),
        ((COLUMNS | {"p": EVENTS["p"][1:]}, 24, 16), {}, "equal length"),
        ((np.zeros((5, 4)), 24, 16), {}, "structured array"),
        (("night.raw", 24, 16), {}, "structured array"),
        (([EVENTS[1000:], EVENTS[:1000]], 24, 16), {}, "out of order"),
        ((EVENTS, 24.5, 16), {}, "whole numbers"),
        ((EVENTS, 0, 16), {}, "pixels"),
        ((EVENTS, 60000, 60000), {}, "pixels"),
        ((EVENTS, 24, 16, "vibe"), {}, "not a flicker detector"),
        ((EVENTS, 24, 16, "md"), {"max_hz": 600}, "window_s"),
        ((EVENTS, 24, 16), {"maxhz": 600}, "max_hz"),
        ((EVENTS, 24, 16), {"min_hz": 80}, "below max_hz"),
        ((EVENTS, 24, 16), {"max_hz": 90_000}, "window_s"),
        ((EVENTS, 24, 16), {"max_hz": 600, "bin_ms": 5}, "bin_ms"),
        ((EVENTS, 24, 16), {"known_hz": [70], "max_hz": 50}, "outside"),
        ((EVENTS, 24, 16), {"hop_s": 6}, "hop_s"),
        ((EVENTS, 24, 16), {"window_s": 0.01}, "window_s"),
    ],
)
def test_bad_input_names_its_cause(arguments, options, message):
    with pytest.raises(SeaglintError, match=message):
        flicker_scores(*arguments, **options)
