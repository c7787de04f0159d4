"""Each kernel against plain NumPy."""

import numpy as np
import pytest
from scipy import ndimage

from seaglint.pipelines.sea import camera, horizon, lingering, standing_out


@pytest.fixture
def noise():
    random = np.random.default_rng(0)
    return lambda *shape: random.standard_normal(shape, np.float32)


def test_despeckle(noise):
    image, ring = noise(12, 37), np.arange(9).reshape(3, 3) != 4
    plain = image.clip(ndimage.minimum_filter(image, footprint=ring), ndimage.maximum_filter(image, footprint=ring))
    assert np.array_equal(camera.despeckle(image)[1:-1, 1:-1], plain[1:-1, 1:-1])


def test_paint_over(noise):
    image = noise(2, 9)
    plain = [np.interp(range(9), kept, row[kept]) for row, kept in zip(image, ([0, 1, 5, 6], [3, 4, 5]), strict=True)]
    camera.paint_over(image, np.array([[0, 2, 5], [0, 7, 9], [1, 0, 3], [1, 6, 9]]))
    assert image == pytest.approx(np.array(plain), abs=1e-6)


def test_count_stuck(noise):
    now, before, held = noise(20, 40), noise(20, 40), np.zeros((20, 40), np.int8)
    for image in (now, before):
        image[3:5, 5:7] = image[3:5, 20:26] = image[12:15, 10:12] = 99
    now[15, 10:12] = 99  # this one bobs, and the second is too wide
    assert camera.count_stuck(now, before, held, 10.0, 1, False) == 4
    assert np.argwhere(held > 0).tolist() == [[3, 5], [3, 6], [4, 5], [4, 6]]


def test_count_strokes(noise):
    now, held = noise(9, 50), np.ones((9, 50), np.int8)
    before = now + 0.1 * noise(9, 50)
    left, centre, right = now[:, :-6], now[:, 3:-3], now[:, 6:]
    ridge = np.maximum(centre - np.maximum(left, right), np.minimum(left, right) - centre)
    steady = (ridge > 0.5) & (np.abs(now - before)[:, 3:-3] < camera.WAVER * ridge)
    assert camera.count_strokes(now, before, held, 0.5, 3, 2) == steady.sum() > 0
    assert np.array_equal(held[:, 3:-3], 2 * steady)


def test_sum_along_lines(noise):
    blocks, offsets = noise(3, 20), np.array([[0, 0, 0], [-4, 1, 25]])
    padded = np.pad(blocks, ((0, 0), (30, 30)))
    plain = [sum(padded[b, 30 + shift : 50 + shift] for b, shift in enumerate(line)) for line in offsets]
    assert horizon.sum_along_lines(blocks, offsets) == pytest.approx(np.array(plain), abs=1e-5)


def test_find_ridges(noise):
    image, ridges = noise(12, 60), np.zeros((2, 6, 30), np.float32)
    water, free = (noise(2, 6, 30) > -1).view(np.uint8)
    gains = np.linspace(1, 2, 30, dtype=np.float32)
    totals = lingering.find_ridges(image, gains, water, free, np.full((2, 6), 3, np.float32), ridges)
    for side, signed in enumerate((image, -image)):
        ridge = signed - np.maximum(np.roll(signed, 5, 1), np.roll(signed, -5, 1))
        plain = (gains * ridge.reshape(6, 2, 30, 2).max((1, 3)).clip(0) * water)[:, 3:-3]
        assert ridges[side, :, 3:-3] == pytest.approx(plain, abs=1e-5)
        assert totals[side] == pytest.approx((plain.clip(0, 3) ** 2 * free[:, 3:-3]).sum(1), rel=1e-4)
    assert np.array_equal(totals[2], free[:, 3:-3].sum(1))


def test_gather(noise):
    ridges, evidence, present = 3 * np.abs(noise(5, 32)), noise(2, 5, 32), 2 + noise(5, 32)
    ones, means, factors = np.ones((5, 32), np.uint8), np.ones(5, np.float32), np.full((2, 5), 0.5, np.float32)
    leaders, scores, sums = np.zeros_like(ridges), np.zeros_like(ridges), np.zeros_like(factors)
    unusual = ndimage.maximum_filter1d(ridges, 3, axis=0).clip(0, lingering.CAP)
    unusual -= (unusual.sum(1, keepdims=True) + 2) / 34
    moved = np.stack([evidence[0], np.pad(evidence[1], ((0, 0), (1, 0)))[:, :-1]])
    plain, recent = np.minimum(0.9 * moved + 0.1 * unusual, 2), (present + unusual) / 2
    seen = recent >= np.maximum(0.8 * plain.max(0), lingering.PRESENT)
    rate, fullest, present_rate = np.float32([0.1, 1, 0.5])
    lingering.gather(
        *(ridges, means.copy(), means, ones, ones, evidence, np.array([0, 1]), rate, fullest),
        *(factors, 2 * factors, leaders, present, present_rate, scores, sums),
    )
    assert evidence == pytest.approx(plain, abs=1e-5)
    assert scores == pytest.approx(0.5 * plain.max(0).clip(0) * seen, abs=1e-5) and scores.any()
    assert sums == pytest.approx(np.abs(plain).clip(0, 1).sum(2), rel=1e-4)


def test_ceilings(noise):
    contrast, factors, scores, peaks = noise(4, 32), noise(4, 8), noise(4, 32), np.abs(noise(4, 32))
    free = (noise(4, 32) > 0).view(np.uint8)
    plain = np.maximum(scores, contrast * np.repeat(factors, 4, 1)), np.maximum(peaks, (-contrast).clip(1e-3) * free)
    standing_out.raise_scores(contrast, factors, scores)
    standing_out.hold_peaks(contrast, np.float32(-1), free, peaks)
    assert np.allclose((scores, peaks), plain)
