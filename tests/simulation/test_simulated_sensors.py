import time
from itertools import islice

import numpy as np
import pytest

import seaglint
from seaglint.data import Sensor, span_us
from seaglint.pipelines.pipeline import Pipeline


def test_a_finite_sea():
    with seaglint.open("sim:sea?seed=1&width=64&height=48&wind=6&seconds=2&fps=5") as source:
        assert (source.sensor, source.live) == (Sensor("frames", 64, 48, 16, 5), False)
        frames = list(source)
        assert source.progress() == pytest.approx(0.9)
    assert [frame.t_us for frame in frames] == list(range(0, 2_000_000, 200_000))
    assert all(frame.pixels.dtype == np.uint16 and frame.pixels.flags.c_contiguous for frame in frames)


def test_without_seconds_there_is_no_end():
    with seaglint.open("sim:glare?width=32&height=24&step_us=20000&target_hz=3,6&noise_hz=0") as source:
        batches = list(islice(source, 200))
        assert source.progress() is None
    assert all(map(len, batches))
    assert span_us(batches[-1])[1] > 70e6


def test_a_live_one_never_runs_ahead_of_the_clock():
    with seaglint.open("sim:sea?width=64&height=48&seconds=0.5&live=true") as source:
        assert source.live
        start = time.monotonic()
        assert all(time.monotonic() - start >= frame.t_us * 1e-6 for frame in source)


@pytest.mark.parametrize(("name", "seconds", "targets"), [("glare", 9, 4), ("sea", 6, 3)])
def test_the_demos_targets_are_soon_confirmed(name, seconds, targets):
    with seaglint.open(f"sim:{name}?seconds={seconds}") as source:
        lists = [report.tracks for report in Pipeline(source.sensor).run(source.read()) if report.tracks]
    assert len({track.id for tracks in lists for track in tracks if track.state == "confirmed"}) == targets


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("sim:see", "did you mean 'sea'"),
        ("sim:sea?wnd=3", "did you mean 'wind'"),
        ("sim:sea?wind=3&wind=4", "twice"),
        ("sim:sea?wind=nan", "wind"),
        ("sim:sea?width=100000", "width"),
        ("sim:sea?seed=-1", "seed"),
        ("sim:sea?tile=100", "power of two"),
        ("sim:glare?target_hz=500", "step_us under 1000"),
    ],
)
def test_bad_options_are_named(address, message):
    with pytest.raises(seaglint.SeaglintError, match=message):
        seaglint.open(address)
