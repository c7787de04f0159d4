import csv
import json
import subprocess
import sys

import numpy as np
import pytest

from seaglint.offline.archive import named_recordings
from tests.service.rig import ENVIRONMENT, write_video


@pytest.fixture
def detect(cli):
    return lambda *arguments: cli("detect", *arguments, "--detector", "spots", env=ENVIRONMENT)


def spot(path, x=8, frames=20, crash=False):
    pictures = np.zeros((frames, 16, 32), np.uint8)
    pictures[:, 5, x] = 255
    pictures[-1, 0, 0] = 3 * crash
    return write_video(path, pictures)


def test_a_summary_with_no_light_names_the_band(tmp_path, cli):
    (tmp_path / "dark.csv").write_text("t,x,y,p\n0,3,4,1\n2000000,9,7,0\n")
    assert "sought from 1 to 20 Hz" in cli("detect", tmp_path / "dark.csv", "--set", "flicker.max_hz=20").stdout


def test_summary_csv_and_mot(tmp_path, detect):
    outputs = {option: tmp_path / f"out{option}" for option in ("--csv", "--tracks-csv", "--mot")}
    done = detect(spot(tmp_path / "=1+1.mkv"), *(part for pair in outputs.items() for part in pair))
    assert (done.returncode, done.stderr) == (0, "")
    assert "track 1 at (8.0, 5.0)" in done.stdout and "20 detections, 1 confirmed track" in done.stdout
    rows = list(csv.DictReader(outputs["--csv"].open()))
    assert [(row["recording"], int(row["t_us"]), float(row["x"])) for row in rows] == [
        ("'=1+1", 40_000 * index, 8) for index in range(20)
    ]
    assert list(csv.DictReader(outputs["--tracks-csv"].open()))[-1]["state"] == "confirmed"
    boxes = np.loadtxt(outputs["--mot"], delimiter=",")
    assert boxes[-1].tolist() == [20, 1, 9, 6, 1, 1, 255, -1, -1, -1] and (np.diff(boxes[:, 0]) == 1).all()


def test_nothing_is_overwritten_unasked(tmp_path, detect):
    video, table = spot(tmp_path / "a.mkv"), tmp_path / "a.csv"
    table.write_text("mine")
    assert "--overwrite" in detect(video, "--csv", table).stderr
    assert "also an input" in detect(video, "--video", video, "--overwrite").stderr
    (tmp_path / "link.csv").hardlink_to(video)
    assert "also an input" in detect(video, "--csv", tmp_path / "link.csv", "--overwrite").stderr
    assert detect(tmp_path / "absent.mkv", "--csv", table, "--overwrite").returncode == 1
    assert table.read_text() == "mine"
    assert detect(video, "--csv", table, "--overwrite").returncode == 0 and table.read_text() != "mine"


def test_a_bad_file_is_reported_and_the_rest_go_on(tmp_path, detect):
    folder = tmp_path / "night"
    folder.mkdir()
    spot(folder / "clip1.mkv", x=1)
    (folder / "clip2.mkv").write_bytes(b"")
    spot(folder / "clip3.mkv", crash=True)
    spot(folder / "clip10.mkv", x=10)
    done = detect(folder, "--json", "--mot", tmp_path / "mot")
    messages = [json.loads(line) for line in done.stdout.splitlines()]
    found = {m["sensor"]: m["detections"][0]["x"] for m in messages if "detections" in m}
    assert list(found.items()) == [("clip1", 1), ("clip10", 10)]
    empty, crashed = done.stderr.splitlines()
    assert done.returncode == 1 and "clip2.mkv is empty" in empty and "clip3" in crashed
    assert sorted(path.name for path in (tmp_path / "mot").iterdir()) == ["clip1.txt", "clip10.txt"]


def test_files_of_one_name_stay_apart(tmp_path, detect):
    files = [spot(tmp_path / "a.mkv"), spot(tmp_path / "b.mkv").rename(tmp_path / "a.avi")]
    messages = map(json.loads, detect(*files, "--json").stdout.splitlines())
    assert {message["sensor"] for message in messages} == set(map(str, files))


def test_light_imports_stay_light():
    probe = "import sys, seaglint.cli; seaglint.Client; print({'numpy', 'numba', 'cv2', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True).strip() == "set()"


def test_no_recording_is_hidden_by_anothers_name():
    sources = ["a.mkv", "a.avi", "a.mkv.npz"]
    assert named_recordings(sources) == dict(zip(sources, sources, strict=True))
