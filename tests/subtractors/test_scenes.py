"""How the methods behave over time, through the pipeline, and on real clips."""

import json

import cv2
import numpy as np
import pytest

import seaglint
from seaglint import SeaglintError
from seaglint.config.detectors import SUBTRACTORS
from seaglint.config.loader import with_overrides
from seaglint.config.sensor import PipelineSettings
from seaglint.data import Frame, Gap, Sensor
from seaglint.pipelines.pipeline import Pipeline

SENSOR = Sensor("frames", 96, 64, 16, 10)


def noise(frames, seed=0):
    """Over a still scene of two levels."""
    scene = 7000 + 200 * (np.arange(64)[:, None] > 10)
    return np.random.default_rng(seed).normal(scene, 10, (frames, 64, 96)).astype(np.uint16)


def frames_of(clip):
    return [Frame(n * 100_000, pixels) for n, pixels in enumerate(clip)]


def pipeline(name, *overrides):
    return Pipeline(SENSOR, with_overrides(PipelineSettings, overrides, detector=name))


def confirmed(reports):
    return {track.id: track for report in reports for track in report.tracks or () if track.state == "confirmed"}


def apply_all(model, clip):
    return np.stack([model.apply(frame) > 0 for frame in clip])


@pytest.mark.parametrize("name", SUBTRACTORS)
def test_a_drifting_object_is_one_track_whatever_the_gaps(name):
    clip = noise(270)
    for n in range(50):
        clip[220 + n, 30:38, 20 + n // 2 : 28 + n // 2] += 300
    plain = list(pipeline(name).run(frames_of(clip)))
    (track,) = confirmed(plain).values()
    assert len(plain) == len(clip)
    assert (track.x, track.y) == pytest.approx((47.5, 33.5), abs=12 if name == "behaviour" else 3)  # activity trails
    gapped = pipeline(name).run(batch for frame in frames_of(clip) for batch in (Gap("overload"), frame))
    assert [report.detections for report in gapped] == [report.detections for report in plain]


@pytest.mark.parametrize("name", SUBTRACTORS)
@pytest.mark.parametrize("fault", ["frozen", "blank"])
def test_a_frozen_or_blank_picture_is_blind_and_is_not_learned(name, fault):
    clip = noise(120)
    clip[50:80] = clip[49] if fault == "frozen" else 0
    reports = list(pipeline(name).run(frames_of(clip)))
    assert fault in reports[75].blind
    assert reports[45].blind is reports[-1].blind is None
    assert not confirmed(reports)


@pytest.mark.parametrize("name", SUBTRACTORS)
def test_a_new_view_raises_no_track_and_is_learned(name):
    clip = noise(350)
    clip[220:] += np.random.default_rng(1).integers(0, 3000, (64, 96), np.uint16)
    clip[-7:, 30:38, 20:28] += 300
    reports = list(pipeline(name, "subtractor.window_s=2").run(frames_of(clip)))
    assert not confirmed(reports)
    assert reports[-1].blind is None
    assert [(found.x, found.y) for found in reports[-1].detections] == [pytest.approx((23.5, 33.5), abs=1)]


def test_detections_over_the_limit_are_counted():
    clip = noise(30)
    clip[-1, ::8, ::8] += 500
    run = pipeline("mean", "max_detections=10", "subtractor.min_area=1")
    assert len(list(run.run(frames_of(clip)))[-1].detections) == 10
    assert run.losses["detections_capped"] == 8 * 12 - 10


def test_behaviour_is_blind_until_trained_unless_given_a_clip():
    clip = noise(30)
    clip[5:, 30:38, 20:28] += 300
    fresh, trained = (pipeline("behaviour", "subtractor.pooling=pixel") for _ in range(2))
    trained.detector.train(frames_of(noise(60, seed=1)))
    assert {report.blind for report in fresh.run(frames_of(clip))} == {"still training"}
    (found,) = list(trained.run(frames_of(clip)))[-1].detections
    assert (found.x, found.y, found.width, found.height) == (23.5, 33.5, 8, 8)


@pytest.mark.parametrize(
    ("clip", "message"),
    [(noise(0), "no frames"), (noise(5), "has 5 frames"), (noise(50)[:, :32], "96 × 32 at 16 bits, but the source")],
)
def test_an_unfit_training_clip_is_explained(clip, message):
    with pytest.raises(SeaglintError, match=message):
        pipeline("behaviour").detector.train(frames_of(clip))


@pytest.mark.parametrize("continuous", [True, False])
def test_continuous_training_follows_a_rising_sea(continuous):
    clip = noise(400)
    clip[100:, 20:40] += 200 * (np.random.default_rng(1).random((300, 20, 96)) < 0.4).astype(np.uint16)
    model = seaglint.subtractor("behaviour", fps=10, training_s=8, threshold=60, continuous=continuous)
    share = apply_all(model, clip)[-50:, 25:35].mean()
    assert share < 0.001 if continuous else share > 0.5


def test_smooth_behaviour_does_not_train_an_object_away():
    clip = noise(400)
    clip[20:, 30:38, 20:28] += 1000
    found = apply_all(seaglint.subtractor("behaviour", fps=10, training_s=8), clip)
    assert found[40:, 30:38, 20:28].all()


def test_kde_drops_the_ghost_of_an_object_that_leaves():
    clip = noise(90)
    clip[:60, 20:40, 20:40] += 300
    assert not apply_all(seaglint.subtractor("kde", fps=10), clip).any()


def test_kde_sees_through_a_jump_in_level():
    clip = noise(120)
    clip[50:, 20:40, 20:40] += 300
    clip[60:] += 2000
    found = apply_all(seaglint.subtractor("kde", fps=10), clip)[50:]
    assert found[:, 21:39, 21:39].all()
    assert found.sum((1, 2)).max() <= 22 * 22


def test_vibe_follows_its_seed():
    first, other = (apply_all(seaglint.subtractor("vibe", sigmas=1, seed=seed), noise(10)) for seed in (0, 1))
    assert not np.array_equal(first, other)


def test_detect_trains_on_a_separate_clip(cli, tmp_path):
    clip = noise(40)
    clip[3:, 30:38, 20:28] += 300
    for folder, frames in (("empty", noise(50, seed=1)), ("object", clip)):
        (tmp_path / folder).mkdir()
        for n, frame in enumerate(frames):
            cv2.imwrite(str(tmp_path / folder / f"{n:03}.png"), frame)
    settings = ["subtractor.training_clip=empty", "subtractor.pooling=column", "subtractor.window_s=1"]
    options = [word for setting in settings for word in ("--set", setting)]
    done = cli("detect", "object", "--detector", "behaviour", "--json", *options, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    *_, (found,) = (line["detections"] for line in map(json.loads, done.stdout.splitlines()) if "detections" in line)
    assert (found["x"], found["y"]) == (23.5, 33.5)


def test_kde_halves_opencvs_error_on_real_clips(recordings):
    """The manifest scores MOG2 and KNN after a 5 × 5 median filter, with pixels pooled over the frames."""
    rows = [line.split("\t") for line in (recordings / "frames/MANIFEST.tsv").read_text().splitlines()[1:]]
    theirs = {row[0]: 1 - max(map(float, row[-2:])) for row in rows if row[-1]}
    ours = []
    for name in theirs:
        truth = np.load((recordings / "frames" / name).with_suffix(".truth.npz"))
        with seaglint.open(recordings / "frames" / name) as source:
            found = apply_all(seaglint.subtractor("kde", fps=source.sensor.fps), source)[truth["frames"]]
        wanted = truth["labels"] > 0
        ours.append(1 - 2 * (found & wanted).sum() / (found.sum() + wanted.sum()))
    assert len(ours) == 5
    assert np.mean(ours) <= np.mean(list(theirs.values())) / 2


def test_the_published_vibe_takes_its_first_samples_from_the_neighbours():
    frame = np.full((9, 9), 100, np.uint8)
    frame[4, 4] = 200
    for as_published, found in ((True, [[4, 4]]), (False, [])):
        model = seaglint.subtractor("vibe", threshold=20, as_published=as_published)
        model.apply(frame)
        assert np.argwhere(model.apply(frame)).tolist() == found


@pytest.mark.parametrize("as_published", [False, True])
def test_vibe_replaces_one_sample_in_sixteen_frames_and_one_of_a_neighbour(as_published):
    model = seaglint.subtractor("vibe", threshold=5, matches=1, as_published=as_published)
    model.apply(np.full((400, 400), 100, np.uint8))
    for _ in range(32):
        model.apply(np.full((400, 400), 104, np.uint8))
    none_replaced = (model.apply(np.full((400, 400), 108, np.uint8)) > 0).mean()
    assert none_replaced == pytest.approx((15 / 16) ** (2 * 32), rel=0.25)
