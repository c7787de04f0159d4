import numpy as np
import pytest
from scipy import ndimage

from seaglint.messages import Detection
from seaglint.pipelines.objects import group


def plain_group(mask, scores, min_area):
    labels, _ = ndimage.label(mask, np.ones((3, 3)))
    found = []
    for number, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
        inside = labels == number
        if inside.sum() >= min_area:
            x, y = (columns.start + columns.stop - 1) / 2, (rows.start + rows.stop - 1) / 2
            score = inside.sum() if scores is None else scores[inside].max()
            found.append(Detection(x, y, columns.stop - columns.start, rows.stop - rows.start, score))
    return sorted(found, key=lambda detection: -detection.score)


@pytest.mark.parametrize("seed", range(40))
def test_objects_match_scipy(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 50, 2)
    mask = rng.random(shape) < rng.choice([0, 0.01, 0.2, 0.45, 0.9, 1])
    scores = rng.normal(size=shape).astype(np.float32) if seed % 2 else None
    min_area = rng.integers(1, 4)
    expected = plain_group(mask, scores, min_area)
    assert group(mask, 2000, scores, min_area) == (expected, 0)
    assert group(mask * np.uint8(255), 3, scores, min_area) == (expected[:3], len(expected[3:]))


def test_a_frame_full_of_specks_is_capped_and_counted():
    mask = np.zeros((512, 640), np.uint8)
    mask[::2, ::2] = 255
    found, more = group(mask, 200)
    assert (len(found), more) == (200, 256 * 320 - 200)
