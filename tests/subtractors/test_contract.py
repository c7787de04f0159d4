"""What holds for every method and variant."""

import numpy as np
import pytest

import seaglint
from seaglint import SeaglintError
from seaglint.config.detectors import SUBTRACTORS

FPS = 10
BRIEF = {"window_s": 2, "training_s": 4}
VARIANTS = [
    *((name, BRIEF if name == "behaviour" else {}) for name in SUBTRACTORS),
    ("kde", {"variant": "fixed"}),
    ("kde", {"variant": "balloon"}),
    *(
        ("behaviour", BRIEF | {"pooling": pooling, "descriptor": descriptor, "continuous": pooling == "column"})
        for pooling in ("smooth", "column", "pixel")
        for descriptor in ("maximum", "average")
    ),
]
every_variant = pytest.mark.parametrize(
    ("name", "settings"), VARIANTS, ids=[f"{n}{[*s.values()]}" for n, s in VARIANTS]
)
SCALES = {
    "8 bits": (np.uint8, 80, 2),
    "14-bit counts": (np.uint16, 9000, 30),
    "faint on a high level": (np.uint16, 60000, 2),
    "full range": (np.uint16, 20560, 514),
}
OBJECT = np.s_[20:32, 10:24]


def scene(dtype=np.uint8, level=80, noise=2, contrast=20):
    """A textured, noisy background, with an object in the last nine frames."""
    rng = np.random.default_rng(1)
    clip = 2 * np.sin(np.arange(83) / 5) + rng.normal(size=(209, 48, 83))
    clip[200:, *OBJECT] += contrast
    return np.rint(level + noise * clip).astype(dtype)


def masks(name, settings, clip, **more):
    model = seaglint.subtractor(name, fps=FPS, **settings, **more)
    return np.stack([model.apply(frame) for frame in clip])  # so a reused buffer would show


@every_variant
@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("contrast", [20, -20])
def test_finds_an_object_and_little_else_at_any_scale(name, settings, scale, contrast):
    found = masks(name, settings, scene(*SCALES[scale], contrast))
    assert found.dtype == np.uint8
    assert set(np.unique(found)) == {0, 255}
    assert not found[0].any()
    assert (found[20:200] > 0).mean() < 0.002
    assert (found[-1][OBJECT] > 0).mean() > 0.9
    assert np.count_nonzero(found[-1]) < 1.3 * 12 * 14


@every_variant
def test_the_memory_layout_does_not_matter_and_runs_repeat(name, settings):
    clip = scene(np.uint16)[150:]
    expected = masks(name, settings, clip)
    read_only = clip.copy()
    read_only.flags.writeable = False
    for other in (np.asfortranarray(clip), clip.repeat(2, 2)[..., ::2], clip.astype(">u2"), clip[..., None], read_only):
        assert np.array_equal(masks(name, settings, other), expected)
    assert np.array_equal(clip, read_only)
    assert clip.flags.writeable


@every_variant
def test_a_caller_may_reuse_its_frame_and_change_the_mask(name, settings):
    clip, model = scene(), seaglint.subtractor(name, fps=FPS, **settings)
    buffer = np.empty_like(clip[0])
    for frame, expected in zip(clip, masks(name, settings, clip), strict=True):
        buffer[:] = frame
        mask = model.apply(buffer)
        assert np.array_equal(mask, expected)
        mask[:] = 255


@every_variant
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (7, 1), (4, 1), (2, 2), (3, 5), (17, 131)])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_tiny_frames_and_extreme_values(name, settings, shape, dtype):
    top = np.iinfo(dtype).max
    for value in (0, top):
        assert not masks(name, settings, np.full((12, *shape), value, dtype)).any()
    wild = np.random.default_rng(0).choice(np.array([0, 1, top - 1, top], dtype), (45, *shape))
    assert masks(name, settings, wild).shape == wild.shape


@every_variant
def test_a_higher_threshold_finds_less(name, settings):
    clip = scene()
    low, usual, high = (np.count_nonzero(masks(name, settings, clip, threshold_scale=s)[40:]) for s in (0.3, 1, 1000))
    assert low > usual > high == 0


@pytest.mark.parametrize("name", SUBTRACTORS)
@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (np.zeros((48, 83), np.float32), "uint8 or uint16, not float32"),
        (np.zeros((48, 83, 3), np.uint8), "must be grey"),
        (np.zeros((0, 83), np.uint8), "must be grey"),
        (np.zeros((48, 80), np.uint8), r"shape \(48, 80\), but"),
        (np.zeros((48, 83), np.uint16), "is uint16 .* were uint8"),
        (None, "NumPy array, not NoneType"),
    ],
)
def test_a_wrong_frame_is_refused_and_costs_nothing(name, frame, message):
    clip, model = scene()[198:202], seaglint.subtractor(name, fps=FPS)
    found = [model.apply(clip[0])]
    with pytest.raises(SeaglintError, match=message):
        model.apply(frame)
    assert np.array_equal(found + [model.apply(later) for later in clip[1:]], masks(name, {}, clip))


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("mog2", {}, "no subtractor 'mog2'; choose from persistence"),
        ("vibe", {"sample": 5}, "samples"),
        ("vibe", {"modes": 3}, "vibe has no setting modes"),
        ("vibe", {"matches": 21}, "cannot exceed samples"),
        ("vibe", {"threshold": 20, "sigmas": 3}, "not both"),
        ("mean", {"fps": 0}, "fps"),
        ("mean", {"fps": float("nan")}, "fps"),
        ("mean", {"fps": "25"}, "fps"),
        ("mean", {"memory_s": -1}, "memory_s"),
        ("kde", {"threshold": 20}, "only with variant"),
        ("behaviour", {"training_s": 1}, "at least window_s"),
        ("behaviour", {"fps": 1e6}, "limit"),
        ("behaviour", {"training_clip": "empty.mkv"}, "call train"),
        ("persistence", {"samples": 3}, "persistence has no setting samples"),
    ],
)
def test_wrong_settings_are_explained(name, settings, message):
    with pytest.raises(SeaglintError, match=message):
        seaglint.subtractor(name, **settings)


def test_the_default_is_persistence():
    model = seaglint.subtractor(threshold_scale=2)
    assert type(model).__name__ == "PersistenceMask"
    assert model.apply(scene()[0]).shape == (48, 83)
