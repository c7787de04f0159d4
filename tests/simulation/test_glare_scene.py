from itertools import islice

import numpy as np
import pytest

from seaglint.data import Frame
from seaglint.simulation import glare as glare_module
from seaglint.simulation.glare import Glare
from seaglint.simulation.pixel import PixelModel
from seaglint.simulation.scenes import GlareScene

SMALL = {"width": 64, "height": 48, "power": 0, "noise_hz": 0, "targets": 1}


def rendered(seed, **options):
    glare = Glare(seed, GlareScene(**options))
    return glare, np.concatenate(list(glare.events()))


def counts(events, width, height):
    return np.bincount(events["y"].astype(int) * width + events["x"], minlength=width * height).reshape(height, width)


@pytest.mark.parametrize(("seed", "options"), [(3, {}), (4, {"power": 100, "hot_pixels": 20})])
def test_the_events_are_the_yardsticks(yardstick, seed, options):
    options = options | {"width": 200, "height": 130, "seconds": 0.5}
    reference = yardstick("glare_scene")
    expected, truth = reference.render(seed, reference.Scene(**options))
    glare, events = rendered(seed, **options)
    assert glare.power == truth["power"]
    assert [{name: getattr(light, name) for name in ("x", "y", "hz", "phase")} for light in glare.lights] == truth[
        "targets"
    ]
    assert np.array_equal(events, expected[np.lexsort([expected[name] for name in "pxyt"])])


@pytest.mark.parametrize(
    ("waveform", "hz", "step_us"), [("sine", 6, 5000), ("square", 3, 5000), ("flash", 40, 5000), ("sine", 500, 200)]
)
def test_a_light_flickers_at_its_frequency(waveform, hz, step_us):
    glare, events = rendered(1, **SMALL, seconds=1, waveform=waveform, target_hz=hz, step_us=step_us)
    (light,) = glare.lights
    own = events[(events["x"] == light.x) & (events["y"] == light.y)]
    spectrum = np.abs(np.fft.rfft(np.bincount(own["t"] // 100, own["p"] - 0.5, 10_000)))
    assert np.flatnonzero(spectrum > spectrum.max() / 3)[0] == hz


def test_a_light_has_its_size():
    _, events = rendered(1, **SMALL, seconds=1, target_px=12)
    assert 2 * np.sqrt(np.sum(counts(events, 64, 48) > 10) / np.pi) == pytest.approx(13, abs=1)


def test_a_light_drifts_as_its_truth_says():
    glare, events = rendered(2, **SMALL, seconds=3, drift_px_s=2, target_hz=10)
    (light,) = glare.lights
    late = events[(events["t"] > 2.8e6) & (events["p"] == 0)]
    assert np.hypot(light.vx, light.vy) == pytest.approx(2)
    expected = (light.x + 2.9 * light.vx, light.y + 2.9 * light.vy)
    assert (late["x"].mean(), late["y"].mean()) == pytest.approx(expected, abs=0.4)


def test_hot_pixels_make_only_on_events():
    _, events = rendered(1, **SMALL | {"targets": 0}, seconds=2, hot_pixels=5)
    assert events["p"].all()
    assert np.sum(counts(events, 64, 48) > 10) == 5


@pytest.mark.parametrize("size", [(16, 16), (651, 60), (40, 300)])
def test_every_light_is_inside_any_picture(size):
    lights = Glare(0, GlareScene(width=size[0], height=size[1], targets=30)).lights
    assert len({(light.x, light.y) for light in lights}) == 30
    assert all(0 < light.x < size[0] - 1 and 0 < light.y < size[1] - 1 for light in lights)


def test_an_endless_scene_keeps_time_and_has_no_seams():
    scene = GlareScene(width=32, height=24, seconds=None, power=10)
    events = np.concatenate(list(islice(Glare(0, scene).events(), 250)))
    assert np.all(np.diff(events["t"]) >= 0)
    assert events["t"][-1] == pytest.approx(25e6, abs=1e4)
    blocks = list(islice(glare_module._joined_turbulence(*np.random.default_rng(0).spawn(2), scene, None), 20))
    jumps = np.abs(np.diff(np.concatenate([block[0] for block in blocks])))
    assert jumps[1999::2000].mean() < 1.5 * jumps.mean()
    assert not np.allclose(blocks[1][0], blocks[2][0])


def test_pixels_agree_with_numpy():
    """A violent change, which also makes the event buffer grow."""
    model = PixelModel(21, 50, noise_hz=0)
    model.advance(np.zeros((1, 50, 21), np.float32), 0, 5000)
    level = model._state[1] - model._leak
    light = np.random.default_rng(0).uniform(-9, 9, (1, 50, 21)).astype(np.float32)
    events = model.advance(light, 5000, 5000)
    change = 0.9 * light[0] - level
    assert np.array_equal(counts(events[events["p"] == 1], 21, 50), change.clip(0) // model._steps[0])
    assert np.array_equal(counts(events[events["p"] == 0], 21, 50), (-change).clip(0) // model._steps[1])
    assert np.all(np.diff(events["t"]) >= 0) and events["t"][0] >= 5000 and events["t"][-1] < 10_000


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_video_makes_events_where_it_changes(dtype):
    model, white = PixelModel(20, 10, noise_hz=0), np.iinfo(dtype).max
    dark = np.full((10, 20), white // 10, dtype)
    lit = dark.copy()
    lit[3, 7] = white
    assert len(model.see(Frame(10**12, dark))) == 0
    events = model.see(Frame(10**12 + 40_000, lit))
    assert {(int(e["x"]), int(e["y"]), int(e["p"])) for e in events} == {(7, 3, 1)}
    assert len(events) == pytest.approx(np.log(1.02 / 0.12) / 0.2, rel=0.4)
    assert np.all((events["t"] >= 10**12) & (events["t"] < 10**12 + 40_000))
    assert len(model.see(Frame(0, dark))) == 0  # the clock jumped back
