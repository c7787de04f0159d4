import re

import cv2
import numpy as np
import pytest

from seaglint import SeaglintError
from seaglint.data import Sensor
from seaglint.evaluation.sea_trial import read_truth
from seaglint.evaluation.truth.lights import Light, read_lights
from seaglint.evaluation.truth.objects import Box, Truth, mot_rows

SENSOR = Sensor("frames", 8, 6, 8, 25)


def lights(folder, text, name="truth.csv", tell=pytest.fail):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_lights(folder / name, tell)


@pytest.mark.parametrize(
    "text",
    [
        "x,y,hz\n10,20.5,3\n30,40,\n",
        "\ufeffX;Y;Frequency (Hz)\r\n10;20,5;3\r\n;;\r\n30;40;\r\n",
        "Lamps, rig 2\n\nfreq_hz\ty [px]\tx_px\n3\t20.5\t10\n\n\t40\t30\n",
        'sep=,\n"x", "y", "hz",\n"10","20,5","3",\nx,y,hz\n30,40\n# the end',
        "x y hz\n  10   20.5  3\r30 40",
        "x;y;hz\n[px];[px];Hz\n10.000;20.5;3\n30;40",
        "# x,y,hz\n10,20.5,3\n30,40\n",
    ],
)
def test_lights_as_people_save_them(tmp_path, text):
    assert lights(tmp_path, text) == [Light(x=10, y=20.5, hz=3), Light(x=30, y=40)]


def test_other_columns_are_mentioned(tmp_path):
    told = []
    assert lights(tmp_path, "name,x,y,rate\ncafé,1,2,3".encode("cp1252"), tell=told.append) == [Light(x=1, y=2)]
    assert "'name', 'rate'" in told[0]


def test_lights_as_json(tmp_path):
    text = '{"power": 1, "targets": [{"x": 1, "y": 2, "hz": 3, "phase": 0}]}'
    assert lights(tmp_path, text, "a.json") == [Light(x=1, y=2, hz=3)]
    with pytest.raises(SeaglintError, match=r"targets\.0\.y"):
        lights(tmp_path, '{"targets": [{"x": 1}]}', "a.json")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("1,2,3", "header"),
        ("x,y\n\n1,abc", ":3: y should be a number"),
        ("x,y\n1,nan", "y should be a number"),
        ("x,y,hz\n1,2,-3", ":2: hz"),
        ("x,y,hz\n1,5,2,5,3", "5 values"),
        ('x,y\n"1,000",2', "two ways"),
        ("x;y\n1.000;2,5", "write 1000 or 1.0000"),
        ("x,y,hz,freq\n1,2,3,4", "two columns"),
        ("x,y\n1,2".encode("utf-16"), "UTF-8"),
        pytest.param("x,y\n" + "1,2\n" * 10_001, "over 10000", id="many"),
    ],
)
def test_bad_lights_are_named(tmp_path, text, message):
    with pytest.raises(SeaglintError, match=re.escape(message)):
        lights(tmp_path, text)


def test_mot_boxes_count_from_one(tmp_path):
    labels = np.zeros((6, 8), np.uint8)
    labels[0:2, 3:6] = 7
    rows = mot_rows(1, Truth.from_labels(labels))
    assert rows == "2,7,4,1,3,2,1,1,1\n"
    (tmp_path / "gt.txt").write_text("frame,id,left,top,w,h\n" + rows + "2,8,1,5,2,2,0,1,1\n")
    labelled = read_truth(tmp_path / "gt.txt", SENSOR, None)
    (_, first), (index, second) = next(labelled.frames), next(labelled.frames)
    assert (first.boxes, index, labelled.last) == ({}, 1, 1)
    assert second.boxes == {7: Box(4, 0.5, 3, 2)}
    assert second.ignores(0, 5) and not second.ignores(4, 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [("0,1,1,1,2,2", "--first-frame 0"), ("1,1,1,x,2,2\n2,1,1,1,2,2", ":1: top"), ("1,-1,1,1,2,2,0.9", "needs ids")],
)
def test_bad_boxes_are_named(tmp_path, text, message):
    (tmp_path / "gt.txt").write_text(text)
    with pytest.raises(SeaglintError, match=message):
        read_truth(tmp_path / "gt.txt", SENSOR, None)


def test_cdnets_layout(tmp_path):
    (tmp_path / "groundtruth").mkdir()
    mask, region = np.zeros((6, 8), np.uint8), np.full((6, 8, 3), 255, np.uint8)
    mask[0, :4], region[5] = (50, 85, 170, 255), 0
    for number in range(1, 6):
        cv2.imwrite(tmp_path / "groundtruth" / f"gt{number:06}.png", mask)
    cv2.imwrite(tmp_path / "ROI.bmp", region)
    (tmp_path / "temporalROI.txt").write_text("3 4")
    for given in (tmp_path, tmp_path / "groundtruth"):
        frames = dict(read_truth(given, SENSOR, None).frames)
        assert list(frames) == [2, 3]
        assert np.flatnonzero(frames[2].mask).tolist() == [3]
        assert np.flatnonzero(frames[2].ignored).tolist() == [1, 2, *range(40, 48)]


@pytest.mark.parametrize(("numbers", "first", "indices"), [((0, 10, 9), None, [0, 9, 10]), ((100, 102), 100, [0, 2])])
def test_numbered_masks(tmp_path, numbers, first, indices):
    for number in numbers:
        cv2.imwrite(tmp_path / f"cam2_{number}.PNG", np.eye(6, 8, dtype=np.uint8))
    frames = dict(read_truth(tmp_path, SENSOR, first).frames)
    assert list(frames) == indices
    assert np.count_nonzero(frames[0].mask) == 6


def test_a_stack_of_some_frames(tmp_path):
    np.savez_compressed(tmp_path / "t.npz", labels=np.ones((2, 6, 8), bool), frames=[4, 9])
    assert [(index, truth.mask.sum()) for index, truth in read_truth(tmp_path / "t.npz", SENSOR, None).frames] == [
        (4, 48),
        (9, 48),
    ]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"masks": np.zeros((1, 6, 8), int)}, "no array named 'labels'"),
        ({"labels": np.zeros((1, 8, 6), int)}, "masks are 6 × 8"),
        ({"labels": np.zeros((1, 6, 8), object)}, "whole numbers"),
        ({"labels": np.zeros((2, 6, 8), int), "frames": [3, 3]}, "rising index"),
    ],
)
def test_bad_stacks_are_named(tmp_path, arrays, message):
    np.savez(tmp_path / "t.npz", **arrays)
    with pytest.raises(SeaglintError, match=message):
        read_truth(tmp_path / "t.npz", SENSOR, None)
