import json
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

import seaglint
from seaglint import executors
from seaglint.cli import app
from seaglint.evaluation import runner

GLARE = ["--width", 96, "--height", 64]
SEA = ["--width", 96, "--height", 64, "--seconds", 12, "--scene", "tile=64", "--scene", "radius_m=2,3", "--wind", 4]


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs a command in this process, and its jobs in a thread, since new processes are slow to load kernels."""

    def executor(workers, scheduler, job_bytes):
        return executors.executor(workers, scheduler) if scheduler else ThreadPoolExecutor(1)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(runner, "executor", executor)

    def run(*arguments):
        done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.stdout

    return run


@pytest.fixture
def findings(command):
    return lambda *arguments: json.loads(command("evaluate", *arguments, "--json"))


def rows(findings, table):
    return {row["detector"]: row for row in findings["tables"][table]["rows"]}


def test_a_written_glare_scene_scores_as_the_studys_does(command, findings, tmp_path):
    scene = [*GLARE, "--seed", 5, "--power", 1, "--scene", "targets=5"]
    command("simulate", "glare", "a.npz", *scene)
    study = findings("flicker", *scene, "--scenes", 1, "--detector", "surround,md")
    own = findings("flicker", "a.npz", "--detector", "surround,md", "--out", "own")
    assert rows(own, "detections")["surround"]["found"] == rows(study, "detections")["surround"]["found"] == 5
    for name in ("surround", "md"):
        assert rows(own, "scores")[name]["logAUC"] == pytest.approx(rows(study, "scores")[name]["logAUC"], abs=0.02)
    assert json.loads((tmp_path / "flicker-study" / "results.json").read_text()) == study
    for plot in ("roc", "by_frequency", "by_power", "by_distance"):
        assert cv2.imread(tmp_path / "flicker-study" / f"{plot}.png").std() > 0

    (tmp_path / "wrong.csv").write_text("x,y,hz\n3,3,10\n")
    wrong = rows(findings("flicker", "a.npz", "--truth", "wrong.csv", "--detector", "surround"), "detections")
    assert wrong["surround"]["found"] == 0
    assert wrong["surround"]["false detections a window"] >= 4
    assert [plot.name for plot in tmp_path.glob("flicker-study/*.png")] == ["roc.png"]


def test_an_interrupted_study_resumes_on_dask(findings, tmp_path):
    distributed = pytest.importorskip("distributed")
    arguments = ["flicker", *GLARE, "--scenes", 8, "--detector", "md", "--scores-only"]
    command = [sys.executable, "-m", "seaglint", "evaluate", *map(str, arguments), "--workers", "1"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as study:
        while study.poll() is None and not list(tmp_path.glob("flicker-study/jobs/*.json")):
            time.sleep(0.01)
        study.send_signal(signal.SIGKILL)
    done = {path: path.stat().st_mtime_ns for path in tmp_path.glob("flicker-study/jobs/*.json")}
    assert 0 < len(done) < 8

    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None, "processes": False}
    with distributed.LocalCluster(host="127.0.0.1", protocol="tcp", **options) as cluster:
        resumed = findings(*arguments, "--scheduler", cluster.scheduler_address)
        assert cluster.workers[0].state.executed_count == 8 - len(done)
    assert all(path.stat().st_mtime_ns == stamp for path, stamp in done.items())
    assert resumed["plots"] == findings(*arguments, "--out", "again")["plots"]
    assert resumed["plots"]["by_power"]["panels"][""]["md"]["x"] == [0.1, 1, 10, 100]


def test_the_sweep_finds_a_limit(findings):
    sweep = findings("faintness", *GLARE, "--scenes", 1, "--power", 1, "--peak", 1.01, "--peak", 6, "--detector", "md")
    assert 1.01 < rows(sweep, "faintest_50")["md"]["glare power 1"] < 6


def test_every_form_of_a_sea_scenes_truth_scores_alike(command, findings, tmp_path):
    scene = [*SEA, "--seed", 3, "--warmth", 1]
    detectors = ["--detector", "persistence,vibe", "--scale", 2]
    command("simulate", "sea", "a.mkv", *scene)
    labels = np.load(tmp_path / "a.truth.npz")["labels"]
    (tmp_path / "masks").mkdir()
    for number, picture in enumerate(labels, 1):
        cv2.imwrite(tmp_path / "masks" / f"gt{number:06}.png", np.uint8(255) * (picture > 0))

    study = rows(findings("sea", *scene, "--scenes", 1, *detectors), "wind 4 m/s, warmth 1")
    stack, masks, boxes = (
        rows(findings("sea", "a.mkv", *truth, *detectors), "recording")
        for truth in ([], ["--truth", "masks"], ["--truth", "a.gt.txt"])
    )
    assert (stack["persistence"]["found"], stack["persistence"]["objects"]) == (3, 3)
    assert masks == stack
    for name in ("persistence", "vibe"):
        assert boxes[name].items() < stack[name].items()
        assert boxes[name].items() < study[name].items()
        assert study[name]["recall"] == stack[name]["recall"]

    model = seaglint.subtractor("vibe", fps=25)
    with seaglint.open(tmp_path / "a.mkv") as recording:
        found = np.array([model.apply(frame.pixels) > 0 for frame in recording])
    assert stack["vibe"]["precision"] == pytest.approx(np.mean(labels[found] > 0))
    assert stack["vibe"]["recall"] == pytest.approx(np.mean(found[labels > 0]))


def test_simulate_replaces_nothing_unasked(cli, tmp_path):
    arguments = ["simulate", "glare", "a.npz", *GLARE, "--seconds", 0.1]
    (tmp_path / "a.truth.csv").write_text("mine")
    assert "--overwrite" in cli(*arguments, cwd=tmp_path).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    assert cli(*arguments, "--overwrite", cwd=tmp_path).returncode == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.npz", "a.truth.csv", "a.truth.json"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("evaluate flicker --truth a.csv", "--truth is for a RECORDING"),
        ("evaluate sea a.mkv --seed 0", "--seed is for simulated scenes"),
        ("evaluate sea a.mkv", "a.mkv: no such file"),
        ("evaluate sea --detector md", "md is not a sea detector"),
        ("evaluate flicker --detector suround", "did you mean 'surround'"),
        ("evaluate sea --wind 99", "wind: should be less than"),
        ("simulate sea a.mkv --scene wnd=3", "did you mean 'wind'"),
        ("simulate sea a.doc", "cannot write frames to a.doc"),
    ],
)
def test_a_mistake_gives_one_message_and_no_files(command, tmp_path, arguments, message):
    with pytest.raises(seaglint.SeaglintError, match=message):
        command(*arguments.split())
    assert not list(tmp_path.iterdir())


def test_truth_that_does_not_fit_the_recording_is_refused(command, tmp_path):
    command("simulate", "glare", "a.npz", *GLARE, "--seconds", 0.1)
    command("simulate", "sea", "b.mkv", *SEA, "--seconds", 0.2)
    (tmp_path / "far.csv").write_text("x,y\n96,3")
    (tmp_path / "late.txt").write_text("6,1,5,5,2,2")
    for arguments, message in [
        ("flicker a.npz --truth far.csv", "outside the recording's 96 × 64"),
        ("sea b.mkv --truth late.txt --detector mean", "reaches frame 6, but the recording has 5"),
        ("sea a.npz --truth late.txt", "use `seaglint evaluate flicker`"),
    ]:
        with pytest.raises(seaglint.SeaglintError, match=message):
            command("evaluate", *arguments.split())


def test_scenes_without_targets_still_count_false_alarms(findings):
    flicker = findings("flicker", *GLARE, "--scenes", 1, "--scene", "targets=0", "--detector", "surround")
    assert rows(flicker, "detections")["surround"].items() >= {"targets": 0, "windows": 1}.items()
    sea = findings("sea", *SEA, "--seconds", 1, "--scenes", 1, "--scene", "targets=0", "--detector", "mean")
    assert rows(sea, "wind 4 m/s, warmth 0")["mean"]["objects"] == 0
    assert flicker["plots"] == sea["plots"] == {}


def test_cdnets_folder_is_found_beside_its_frames(findings, tmp_path):
    rng = np.random.default_rng(0)
    for folder in ("input", "groundtruth"):
        (tmp_path / folder).mkdir()
    (tmp_path / "temporalROI.txt").write_text("31 40")
    for number in range(1, 41):
        picture, mask = rng.normal(60, 2, (32, 48)).astype(np.uint8), np.zeros((32, 48), np.uint8)
        if number > 30:
            picture[4:12, 4:12] = picture[20:28, 30:38] = 200
            mask[4:12, 4:12], mask[18:30, 28:40] = 255, 85
        cv2.imwrite(tmp_path / "input" / f"in{number:06}.png", picture)
        cv2.imwrite(tmp_path / "groundtruth" / f"gt{number:06}.png", mask)
    scores = rows(findings("sea", "input", "--detector", "vibe"), "recording")["vibe"]
    assert scores["recall"] == 1 and scores["precision"] > 0.95
