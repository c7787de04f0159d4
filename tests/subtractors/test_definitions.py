"""Each method and kernel against its definition in plain NumPy."""

import cv2
import numpy as np
import pytest
from scipy import ndimage

import seaglint
from seaglint.pipelines.objects import labelled_runs
from seaglint.pipelines.subtractors import balloon, noise, regions, vibe

pytestmark = pytest.mark.parametrize("dtype", [np.uint8, np.uint16])


def flickering(dtype, frames=60, shape=(9, 150)):
    """Pixels that jump between a few levels, out to both ends of the range."""
    rng, top = np.random.default_rng(2), np.iinfo(dtype).max
    levels = rng.choice([3, 60, 120, top - 3], (frames, *shape), p=[0.1, 0.6, 0.2, 0.1])
    return (levels + rng.normal(0, 5, levels.shape)).clip(0, top).astype(dtype)


def agree(model, frame, expected):
    """Rounding may tip a rare pixel."""
    return np.mean((model.apply(frame) > 0) != expected) < 0.002


def test_difference(dtype):
    clip = flickering(dtype)
    first, median = (seaglint.subtractor("difference", fps=9, threshold=30, training_s=s) for s in (0, 1))
    median.train(clip[:9])
    for frame in clip:
        assert np.array_equal(first.apply(frame) > 0, abs(frame - clip[0].astype(int)) > 30)
        assert np.array_equal(median.apply(frame) > 0, abs(frame - np.median(clip[:9], 0)) > 30)


@pytest.mark.parametrize("learning", [0, 1])
def test_mean(dtype, learning):
    model = seaglint.subtractor("mean", fps=10, threshold=30.1, memory_s=2, foreground_learning=learning)
    clip = flickering(dtype)
    mean = clip[0].astype(float)
    for n, frame in enumerate(clip, 1):
        found = abs(frame - mean) > 30.1
        mean += np.where(found, learning, 1) / min(n, 20) * (frame - mean)
        assert agree(model, frame, found)


def test_gaussian(dtype):
    model = seaglint.subtractor("gaussian", fps=10, sigmas=1.3, noise=2, memory_s=2, foreground_learning=1)
    clip = flickering(dtype)
    mean, variance = clip[0].astype(float), 0
    for n, frame in enumerate(clip, 1):
        delta, variance = frame - mean, np.maximum(variance, 4)
        assert agree(model, frame, delta**2 > 1.3**2 * variance)
        mean, variance = mean + delta / min(n, 20), variance + (delta**2 - variance) / min(n, 20)


@pytest.mark.parametrize("modes", [3, 5])
def test_gmm(dtype, modes):
    model = seaglint.subtractor("gmm", fps=10, sigmas=3, noise=4.1, memory_s=0.37, modes=modes, background_share=0.71)
    clip, index, wrong = flickering(dtype), np.arange(modes)[:, None, None], 0
    weight, mean, variance = np.zeros((3, modes, *clip[0].shape))
    for n, frame in enumerate(clip, 1):
        rate, delta, variance = 1 / min(n, 3.7), frame - mean, np.maximum(variance, 4.1**2)
        matching = np.where(delta**2 <= 9 * variance, weight, 0)
        known = matching.any(0)
        owns = index == np.where(known, matching.argmax(0), weight.argmin(0))
        rank = weight / variance
        found = ~known | ((weight * (rank > (rank * owns).sum(0))).sum(0) > 0.71)
        wrong += np.mean((model.apply(frame) > 0) != found) * (n > 30)
        weight = np.where(owns & ~known, rate, weight + rate * (owns - weight))
        step = owns * rate / np.maximum(weight, 1e-30)
        mean += step * delta
        variance = np.where(owns & ~known, 3.75 * 4.1**2, variance + step * (delta**2 - variance))
        weight /= weight.sum(0)
    assert wrong / 30 < 0.002  # the first weights are equal, and rounding breaks their ties


def test_egmm_with_a_noise_of_two_is_opencvs_default(dtype):
    model = seaglint.subtractor("egmm", noise=2)
    mog2 = cv2.createBackgroundSubtractorMOG2(detectShadows=False)
    for n, frame in enumerate(flickering(dtype)):
        assert np.array_equal(model.apply(frame), mog2.apply(frame.astype(np.float32)) * (n > 0))


@pytest.mark.parametrize("variant", ["fixed", "balloon"])
def test_kde(dtype, variant):
    settings = {"threshold": 9, "samples": 6, "matches": 2, "memory_s": 0.6, "foreground_learning": 1}
    model, clip = seaglint.subtractor("kde", fps=10, variant=variant, **settings), flickering(dtype)
    model.train(clip[:6])
    for n in range(6, len(clip)):
        distances = abs(clip[n - 6 : n].astype(int) - clip[n])
        found = (distances <= 9).sum(0) < 2 if variant == "fixed" else np.sort(distances, 0)[1] > 9
        assert np.array_equal(model.apply(clip[n]) > 0, found)


def test_withheld_pixels_keep_their_samples(dtype):
    clip, rng = flickering(dtype).astype(np.uint16), np.random.default_rng(0)
    queue = clip[:5].transpose(1, 0, 2).copy()
    ordered, expected = np.sort(queue, 1), queue.copy()
    for taken in range(5, 30):
        withheld = rng.integers(0, 2, clip[0].shape, np.uint8)
        balloon.enqueue(clip[taken], withheld, queue, ordered, taken)
        expected[:, taken % 5] = np.where(withheld, expected[:, taken % 5], clip[taken])
        assert np.array_equal(ordered, np.sort(expected, 1))


def test_scores_and_the_usual_radius(dtype):
    clip, rng = flickering(dtype, 6).astype(np.uint16), np.random.default_rng(0)
    model, usual, pooled = balloon.UsualRadius(clip[0].shape, 25, 0.5, 0.1), 0, 8e6
    for n, radii in enumerate(clip):
        found = rng.integers(0, 2, radii.shape, np.uint8)
        assert abs(model.scores(radii, found) - np.minimum(8.0 * radii / pooled, 255)).max() < 1.01
        usual += np.where(found, 0.1, 1) * 2 / max(n, 2) * (np.minimum(radii, 5 * pooled) - usual)
        if n:
            pooled = np.maximum(usual, ndimage.uniform_filter(usual, 7, mode="mirror")) + 0.35 * usual.mean()


@pytest.mark.parametrize(("count", "matches"), [(20, 2), (7, 3), (1, 1)])
def test_vibe(dtype, count, matches):
    clip, rng = flickering(dtype), np.random.default_rng(0)
    frame, samples = clip[-1], clip[:count].transpose(1, 0, 2).copy()
    (height, width), expected = frame.shape, samples.copy()
    frame.flags.writeable = False
    radii, mask = np.float32([0, 1, 5, 9, 20, 70, 130, 300, 1e6]), np.empty(frame.shape, np.uint8)
    lottery = -rng.integers(0, 2, vibe.LOTTERY + width, np.int8)
    draws = rng.integers(0, 1 << 16, (height, 2, 4), np.uint16)
    vibe.classify_and_learn(frame, samples, radii, matches, 0.7, lottery, draws, np.empty((3, width), dtype), mask)
    found = (abs(expected.astype(int) - frame[:, None]) <= radii[:, None, None]).sum(1) < matches
    assert np.array_equal(mask, 255 * found)
    for y, turn in np.ndindex(height, 2):
        place, sample, side, luck = draws[y, turn].tolist()
        down, right = turn * vibe.NEIGHBOURS[side % 8]
        for x in np.flatnonzero(~found[y] & (luck < 0.7 * 65536)):
            if 0 <= y + down < height and 0 <= x + right < width and lottery[place % vibe.LOTTERY + x + right]:
                expected[y + down, sample * count >> 16, x + right] = frame[y, x]
    assert np.array_equal(samples[2:-2], expected[2:-2])  # the outermost rows may skip a turn


@pytest.mark.parametrize("pooling", ["pixel", "column", "smooth"])
@pytest.mark.parametrize("descriptor", ["maximum", "average"])
def test_behaviour(dtype, pooling, descriptor):
    clip, labelling = flickering(dtype, 90, (12, 64)), {"fps": 10, "threshold": 30, "memory_s": 3}
    labelling["foreground_learning"] = 0
    mean = seaglint.subtractor("mean", **labelling)
    labels = np.stack([mean.apply(frame) > 0 for frame in clip])
    activity = np.stack([labels[max(0, n - 10) : n + 1].sum(0) for n in range(len(clip))])
    trained = activity[:40].max(0) if descriptor == "maximum" else activity[10:40].mean(0)
    if pooling == "column":
        trained = trained[:, 32:33]
    if pooling == "smooth":
        segments = (np.max if descriptor == "maximum" else np.mean)(trained.reshape(12, 8, 8), axis=2)
        trained = ndimage.uniform_filter1d(np.sort(segments)[:, 3].astype(float), 9, mode="nearest")[:, None]
    settings = {"window_s": 1.1, "training_s": 4, "margin": 0.001, "continuous": False}
    model = seaglint.subtractor("behaviour", pooling=pooling, descriptor=descriptor, **labelling, **settings)
    found = np.stack([model.apply(frame) > 0 for frame in clip])
    assert np.array_equal(found[40:], activity[40:] - trained > 0.011)


def test_segment_squares(dtype):
    clip = flickering(dtype, 2, (5, 64))
    level, delta = clip[0].astype(np.float32), clip[1] - clip[0].astype(float)
    clip.flags.writeable = False
    assert np.allclose(noise.segment_squares(clip[1], level, np.float32(0.25)), (delta**2).reshape(5, 8, 8).mean(2))
    assert np.allclose(level, clip[0] + delta / 4)


def test_noise_is_measured_row_by_row_and_a_long_object_hardly_moves_it(dtype):
    sigma = np.repeat([3, 6], 20)[:, None]
    clip = np.rint(100 + sigma * np.random.default_rng(0).normal(size=(300, 40, 320))).astype(dtype)
    clip[200:, 8:14, :300] += 100
    clip.flags.writeable = False
    model = noise.Noise(clip[0], 25, None)
    measured = [model.follow(frame) for frame in clip]
    assert measured[199][[5, 35]] == pytest.approx([3, 6], rel=0.1)
    assert measured[299][11] < 4.5


def test_smoothing(dtype):
    frame, out = flickering(dtype)[0], np.empty((9, 150), np.uint16)
    frame.flags.writeable = False
    regions.smooth(frame, out)
    sums = ndimage.convolve(frame.astype(int), np.outer([1, 2, 1], [1, 2, 1]), mode="nearest")
    assert np.array_equal(out, sums + 8192 if dtype == np.uint8 else (sums + 8) // 16)


def test_regions_are_described_and_painted(dtype):
    rng, inside = np.random.default_rng(0), np.s_[2:6, 10:30]
    scores, pooled, last = rng.choice(np.uint8([0, 40, 90, 255]), (3, 9, 150))
    coarse, mask = rng.integers(0, 255, (3, 38), np.uint8), np.zeros((9, 150), np.uint8)
    fine, old, radii = flickering(dtype, 3).astype(np.uint16)
    mask[inside] = 255
    runs, labels = labelled_runs(mask)
    steps = [abs(image[2:6, [9, 30]].astype(int) - image[2:6, [14, 25]]).sum() for image in (fine, old)]
    facts = [80, pooled[inside].max(), coarse[:2, 2:8].max(), scores[inside].sum(), (last[inside] > 0).sum(), *steps]
    assert regions.describe(runs, labels, scores, pooled, coarse, last, fine, old).tolist() == [facts]
    whole, trimmed = np.zeros((2, 9, 150), np.uint8)
    regions.paint(runs, np.full(4, 50.0), scores, radii, whole, trimmed)
    beside = ndimage.maximum_filter(radii, footprint=[[0, 1, 0], [1, 0, 1], [0, 1, 0]]) * (scores == 255)
    assert np.array_equal(whole, mask)
    assert np.array_equal(trimmed, mask * ((scores >= 50) & (radii >= 0.4 * beside)))
