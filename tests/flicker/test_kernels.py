"""Each kernel against plain NumPy."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import ndimage, signal

from seaglint.config.flicker import FlickerSettings
from seaglint.pipelines.flicker import published, store, surround
from seaglint.pipelines.flicker.band import Band
from seaglint.pipelines.flicker.window import Window
from seaglint.pipelines.threads import Threads
from tests.flicker.scenes import glare, noise


def window_of(events, width, height):
    held = store.Store(width, height)
    assert held.add(events, 0, 5_000_000) == len(events)
    return Window(held, 5_000_000, 5000.0)


def signed_series(events, window):
    pixel = events["y"].astype(int) * window.shape[1] + events["x"]
    series = np.zeros((window.events.size, 1001))
    np.add.at(series, (pixel, events["t"] // 5000 + 1 - events["p"]), window.signs[pixel, events["p"]])
    return series.reshape(*window.shape, -1)


def test_the_store_holds_each_pixels_events_in_order_as_it_slides(monkeypatch):
    monkeypatch.setattr(store, "_INBOX", 700)
    events, held = noise(0, 5000, seconds=7), store.Store(24, 16)
    taken = held.add(events, 0, 5_000_000)
    held.slide(2_000_000)
    assert taken + held.add(events[taken:], 2_000_000, 7_000_000) == len(events)

    kept = events[events["t"] >= 2_000_000]
    pixel = kept["y"].astype(int) * 24 + kept["x"]
    starts, stamps = held.sorted()
    assert np.array_equal(np.diff(starts), np.bincount(pixel, minlength=24 * 16))
    assert np.array_equal(
        stamps[: len(held)], (2 * (kept["t"] - 2_000_000) + kept["p"])[np.argsort(pixel, kind="stable")]
    )


def test_amplitudes_sum_each_part_of_the_window():
    events = noise(1, 9000)
    window = window_of(events, 24, 16)
    terms = signed_series(events, window) * np.exp(-2j * np.pi * 33.3 * np.arange(1001) / 1000)
    expected = np.stack([terms[..., :501].sum(-1), terms[..., 501:].sum(-1)], axis=-1)
    assert np.allclose(window.amplitudes(window.pixels(slice(None), slice(None)), 33.3, 2), expected, atol=1e-4)


def test_the_surround_map_is_its_equation():
    events, sensor, _ = glare(0, width=72, height=56, power=10, targets=3)
    window = window_of(events, sensor.width, sensor.height)
    band = Band(FlickerSettings(), window)
    level = surround.levels(window, band, Threads(1))[-1]

    def ring(image, radius):
        outer, inner = (
            ndimage.uniform_filter(image, side, mode="constant", axes=(0, 1)) * side**2 for side in (2 * radius + 1, 3)
        )
        return outer - inner

    series, active, ones = signed_series(events, window), level.events[..., None] >= 8, np.ones((*window.shape, 1))
    series[..., 0] += series[..., 1000]
    own = np.fft.rfft(series[..., :1000])[..., band.first : band.first + band.count] * active
    around = ring(own, 3) / ring(ones, 3)
    gain = (own * around.conj()).real.sum(-1) / (np.abs(around) ** 2 + 1e-12).sum(-1)
    left = (own - gain.clip(0, 2)[..., None] * around) * active
    mean = ring(np.abs(left) ** 2, 5) / ring(ones, 5)
    floor = 1 + ring(level.events[..., None] * ~active, 5) / ring(ones, 5)
    noise_power = np.maximum(ndimage.uniform_filter1d(mean, 5, mode="nearest"), 0.8 * mean) + floor
    whole = np.abs(left) ** 2 / noise_power + 0.01
    half = np.abs(np.diff(left)) ** 2 / (noise_power[..., 1:] + noise_power[..., :-1]) + 0.01
    peak = np.maximum((whole * band.searched[::2]).max(-1), (half * band.searched[1:-1:2]).max(-1))
    typical = np.exp(np.log(np.concatenate([whole, half], axis=-1)).mean(-1)) / 0.588
    active = active[..., 0]
    assert 0.1 < active.mean() < 0.9
    assert np.allclose(level.peak, peak * active, rtol=0.01)
    assert np.allclose(level.typical, typical * active, rtol=0.05)


@pytest.mark.parametrize("seed", range(5))
def test_prominent_peaks_are_scipys(seed):
    curve = np.random.default_rng(seed).exponential(size=200).cumsum() % 7
    assert np.array_equal(published.prominent_peaks(curve, 3.0), signal.find_peaks(curve, prominence=3.0)[0])


def test_a_new_detector_has_loaded_every_kernel():
    script = """
from seaglint.config.sensor import PipelineSettings
from seaglint.data import Sensor
from seaglint.pipelines import flicker
flicker.detector("surround", Sensor("events", 8, 8), PipelineSettings())
f = flicker
kernels = f.store._pack, f.store._sort_in, f.store._forget, f.window._bin, f.window._correlate, f.cancel.advance
assert [len(kernel.signatures) for kernel in kernels] == [1] * 6
"""
    subprocess.run([sys.executable, "-c", script], check=True)
