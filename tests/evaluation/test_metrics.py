import numpy as np
import pytest

from seaglint.evaluation import flicker, roc
from seaglint.evaluation.findings import Curve
from seaglint.evaluation.tracks import Objects, TrackJudge
from seaglint.evaluation.truth.lights import Light
from seaglint.evaluation.truth.objects import Box, Truth
from seaglint.messages import Track


@pytest.mark.parametrize("seed", range(5))
def test_scores_are_the_yardsticks(yardstick, seed):
    reference, rng = yardstick("flicker_score"), np.random.default_rng(seed)
    scores = rng.normal(size=(300, 400)).round(1)  # with ties
    targets = [{"x": 0, "y": 299}, *({"x": int(x), "y": int(y)} for x, y in rng.integers(0, 300, (30, 2)))]
    for target in targets:
        scores[target["y"], target["x"]] += rng.integers(0, 7)
    counts = np.array(roc.false_alarms_above(scores, [Light(**target) for target in targets], 5))
    assert np.array_equal(counts, reference.false_alarms_above(scores, targets))
    ours = {f"pd@1e-{n}": roc.detection_rate(counts, scores.size, 10.0**-n)[0] for n in (5, 4, 3, 2)}
    assert ours | {"logauc": roc.log_auc(counts, scores.size)[0]} == pytest.approx(
        reference.summary(counts, scores.size)
    )


def test_log_auc_is_the_area_under_the_curve():
    counts, pixels = np.array([0, 1, 10, 100] * 25), 10_000
    area, uncertainty = roc.log_auc(counts, pixels)
    pfas, pds, errors = roc.curve(counts, pixels)
    assert area == pytest.approx((1 + 1 + 0.75 + 0.5) / 4)
    assert area == pytest.approx(np.trapezoid(pds, np.log10(pfas)) / 4, abs=0.005)
    assert (pds[0], errors[0]) == pytest.approx((0.5, 0.098))
    assert uncertainty == pytest.approx(np.sqrt(25 * (0.098**2 + 0.0849**2) / 2) / 99, rel=0.03)


def test_the_interval_over_scenes_counts_scenes_and_not_targets():
    few = [np.array([0]), np.array([100])] * 10
    assert roc.log_auc_interval(few, 100) == pytest.approx(1.96 * 0.5 / np.sqrt(19))
    assert roc.log_auc_interval([np.repeat(s, 30) for s in few], 100) == pytest.approx(roc.log_auc_interval(few, 100))
    assert roc.log_auc_interval(few[:1], 100) is None


def test_a_wide_or_moving_light_is_not_its_own_false_alarm():
    scores = np.zeros((40, 40))
    scores[6:15, 6:15] = scores[30, 10:21] = 2
    scores[10, 10] = scores[30, 15] = 1
    assert roc.false_alarms_above(scores, [Light(x=10, y=10, size=9), Light(x=10, y=30, vx=2)], 5) == [0, 0]


def test_the_faintest_peak():
    peaks = [1.1, 1.4, 2.6]
    assert flicker._faintest(Curve(peaks, [0, 1, 1]), 0.5) == pytest.approx(1.2)
    assert flicker._faintest(Curve(peaks, [1, 0, 1]), 0.5) == pytest.approx(1.8)
    assert flicker._faintest(Curve(peaks, [1, 1, 1]), 0.5) == "≤ 1.1"
    assert flicker._faintest(Curve(peaks, [0, 1, 0]), 0.5) is None


def track(number, x, state="confirmed"):
    return Track(x, 10, 3, 3, 1, id=number, state=state, first_us=0)


def judged(truth_at, tracks_at, seconds=20):
    objects = Objects()
    judge = TrackJudge(objects)
    for t in range(seconds):
        objects.see(t, truth_at(t))
        judge.judge(t, tracks_at(t), truth_at(t))
    return judge.outcome()


def test_objects_found_and_false_tracks():
    def truth_at(t):
        hidden = t < 5 or 8 <= t < 12
        return Truth({} if hidden else {1: Box(20, 10, 4, 4), 2: Box(90, 10, 4, 4)})

    def tracks_at(t):
        return [track(1, 22, "confirmed" if t >= 9 else "tentative"), track(2, 50), track(3, 70, "tentative")]

    assert judged(truth_at, tracks_at) == {"confirm_s": [4, None], "false_tracks": 1}


def test_a_track_that_an_object_passes_has_not_found_it():
    outcome = judged(lambda t: Truth({1: Box(5 * t, 10, 4, 4)}), lambda t: [track(1, 50)])
    assert outcome == {"confirm_s": [None], "false_tracks": 1}


def test_a_track_in_an_ignored_place_is_not_false():
    truth = Truth({}, ignored_boxes=[Box(50, 10, 9, 9)])
    assert judged(lambda t: truth, lambda t: [track(1, 50), track(2, 80)])["false_tracks"] == 1


def test_plain_masks_are_linked_into_objects():
    def truth_at(t):
        mask = np.zeros((20, 200), np.uint8)
        mask[8:12, 4 * t : 4 * t + 5] = mask[13, 4 * t] = 255  # in two pieces
        mask[8:12, 150:154] = 255 * (t in (3, 4, 9, 10))
        return Truth(None, mask)

    assert judged(truth_at, lambda t: [track(1, 4 * t + 2)] if t > 1 else [])["confirm_s"] == [2, None]
