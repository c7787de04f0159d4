import numpy as np
import pytest

from seaglint.console import events
from seaglint.data import EVENT


def random_events(seed, length=20_000, seconds=7, start_us=0):
    random = np.random.default_rng(seed)
    batch = np.zeros(length, EVENT)
    batch["t"] = start_us + np.sort(random.integers(0, seconds * 10**6, length))
    batch["x"], batch["y"], batch["p"] = random.integers(0, [[12], [9], [2]], (3, length))
    return batch


def history_of(batch, pieces, box=(0, 0, 11, 8)):
    history = events.History(box)
    for piece in np.array_split(batch, pieces):
        history.add(piece)
    return history


def test_counts_match_numpy():
    batch = random_events(0)
    expected = np.zeros((9, 12), int)
    np.add.at(expected, (batch["y"], batch["x"]), 1)
    assert np.array_equal(events.count(np.array_split(batch, 7), 12, 9), expected)


@pytest.mark.parametrize("start_us", [0, 62_000_000, 1_700_000_000_000_000])  # the second crosses the bins' wrap
@pytest.mark.parametrize("pieces", [1, 300])
@pytest.mark.parametrize(("x", "y"), [(0, 0), (5, 4), (11, 8)])
def test_spectra_match_numpy(start_us, pieces, x, y):
    batch = random_events(pieces, start_us=start_us)
    spectrum = history_of(batch, pieces).spectrum(x, y, 100)
    first, bins = -(-(batch["t"][-1] - 5_000_000) // 1000), round(1000 / spectrum.step_hz)
    on = batch[batch["p"] == 1]
    cube, _ = np.histogramdd(
        (on["y"], on["x"], on["t"] // 1000 - first), [np.arange(n + 1) - 0.5 for n in (9, 12, bins)]
    )
    expected = np.abs(np.fft.rfft(cube * 1000))[..., 1 : len(spectrum.amplitudes) + 1] * 2 / bins
    rows, columns = np.indices((9, 12))
    assert bins >= 4990
    assert spectrum.amplitudes == pytest.approx(expected[y, x], abs=0.01)
    ring = np.maximum(abs(rows - y), abs(columns - x)) == 3
    assert spectrum.surround == pytest.approx(expected[ring].mean(axis=0), abs=0.01)


def test_a_light_shows_at_its_frequency_and_size(flickering):
    spectrum = history_of(flickering(20, 10, 17.0), 50, (17, 7, 23, 13)).spectrum(20, 10, 125)
    assert (spectrum.amplitudes.argmax() + 1) * spectrum.step_hz == pytest.approx(17, abs=0.1)
    assert spectrum.amplitudes.max() == pytest.approx(400, rel=0.05)
    assert spectrum.surround.max() < 5


def test_a_flood_shortens_the_spectrum_and_does_not_falsify_it(flickering, monkeypatch):
    monkeypatch.setattr(events, "MAX_ON_EVENTS", 1400)
    spectrum = history_of(flickering(20, 10, 17.0), 100, (0, 0, 39, 29)).spectrum(20, 10, 125)
    assert 1 / spectrum.step_hz == pytest.approx(2, abs=0.2)
    assert (spectrum.amplitudes.argmax() + 1) * spectrum.step_hz == pytest.approx(17, abs=0.5)


@pytest.mark.parametrize("length", [1, 1000])
def test_memory_is_bounded_even_if_time_stands_still(length):
    recent = events.Recent(age_us=1000, length=50_000)
    for _ in range(2 * events.MAX_CHUNKS):
        recent.add(np.zeros(length, np.uint8), 0, 0)
    assert len(recent.chunks()) == min(events.MAX_CHUNKS, 50_000 // length)
