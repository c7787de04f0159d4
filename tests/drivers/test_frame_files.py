import csv

import cv2
import numpy as np
import pytest
import tifffile

from seaglint import SeaglintError, drivers
from seaglint.drivers.frames.video import VideoFile
from seaglint.drivers.survey import survey
from tests.drivers import layouts
from tests.drivers.layouts import random_pictures, read


def pixels(frames):
    return np.stack([frame.pixels for frame in frames])


def test_real_recordings_match_their_manifest(recordings):
    for row in csv.DictReader((recordings / "frames/MANIFEST.tsv").read_text().splitlines(), delimiter="\t"):
        with drivers.open(recordings / "frames" / row["file"]) as source:
            frames = iter(source)
            first = next(frames).pixels
            found = source.width, source.height, 1 + sum(1 for _ in frames), source.sensor.bits
        assert found == tuple(int(row[key]) for key in ("width", "height", "frames", "bits")), row["file"]
        assert not source.losses and not source.notes, row["file"]
        if "counts " in row["shows"]:
            assert f"counts {first.min()}-{first.max()}" in row["shows"]


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_video_keeps_its_depth_and_times_whatever_its_name(tmp_path, dtype):
    pictures = random_pictures(dtype=dtype)
    layouts.video(tmp_path / "a.txt", pictures, rate=8, format="matroska")
    source, frames = read(tmp_path / "a.txt")
    assert np.array_equal(pixels(frames), pictures) and pixels(frames).dtype == dtype
    assert [frame.t_us for frame in frames] == list(range(0, 1_500_000, 125_000))
    assert (source.sensor.fps, source.notes) == (8, [])
    assert read(tmp_path / "a.txt", fps=50)[1][3].t_us == 60_000


@pytest.mark.parametrize(
    "name, codec, pix_fmt",
    [
        ("a.mp4", "libx264", "yuv420p"),
        ("a.h264", "libx264", "yuv420p"),
        ("a.ts", "mpeg2video", "yuv420p"),
        ("a.avi", "mjpeg", "yuvj420p"),
        ("a.avi", "rawvideo", "bgr24"),
        ("a.y4m", "rawvideo", "yuv420p"),
        ("a.mkv", "ffv1", "yuv420p10le"),
    ],
)
def test_colour_video_becomes_grey(tmp_path, name, codec, pix_fmt):
    pictures = np.broadcast_to(np.linspace(0, 255, 48).astype(np.uint8)[:, None], (12, 48, 64)).copy()
    layouts.video(tmp_path / name, pictures, codec, pix_fmt)
    source, frames = read(tmp_path / name)
    scale = 1023 / 255 if "10" in pix_fmt else 1
    assert np.abs(pixels(frames) / scale - pictures).mean() < 4
    assert set(np.diff([frame.t_us for frame in frames])) == {40_000} and not source.losses


@pytest.mark.parametrize(
    "name, codec, options",
    [
        ("a.mkv", "ffv1", {}),
        ("a.avi", "ffv1", {}),
        ("a.mov", "png", {"container_options": {"movflags": "faststart"}}),
    ],
)
def test_a_cut_video_gives_what_precedes_the_cut(tmp_path, name, codec, options):
    pictures, path = random_pictures(40, np.uint8), tmp_path / name
    layouts.video(path, pictures, codec, **options)
    path.write_bytes(path.read_bytes()[:-11_000])
    source, frames = read(path)
    assert len(frames) > 24 and np.array_equal(pixels(frames), pictures[: len(frames)])
    assert source.losses == {"truncated": 1} and "truncated" in source.notes[-1]
    with drivers.open(path) as source:
        facts = survey(source, lambda share: None)  # which does not decode these
    assert (facts["count"], facts["last_us"], facts["losses"]) == (len(frames), frames[-1].t_us, {"truncated": 1})


def test_an_mp4_without_its_index_says_so(tmp_path):
    layouts.video(tmp_path / "a.mp4", random_pictures(40, np.uint8), "mpeg4", "yuv420p")
    (tmp_path / "b.mp4").write_bytes((tmp_path / "a.mp4").read_bytes()[:3000])
    with pytest.raises(SeaglintError, match="without its index"):
        read(tmp_path / "b.mp4")


def test_a_playlist_opens_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    layouts.video(tmp_path / "a.mkv", random_pictures())
    (tmp_path / "list").write_text("ffconcat version 1.0\nfile a.mkv\n")
    with open(tmp_path / "list", "rb") as file, pytest.raises(SeaglintError):
        VideoFile(file, drivers.opening.InputSettings())


@pytest.mark.parametrize("suffix, dtype", [(".png", np.uint8), (".PNG", np.uint16), (".tif", np.uint16)])
def test_a_folder_is_read_in_natural_order(tmp_path, suffix, dtype):
    pictures = random_pictures(dtype=dtype)
    for index, picture in enumerate(pictures):
        cv2.imwrite(str(tmp_path / f"frame{index}{suffix}"), picture)
    cv2.imwrite(str(tmp_path / "frame0.bmp"), np.zeros(pictures.shape[1:], np.uint8))
    (tmp_path / "notes.txt").write_text("calm")
    (tmp_path / f"._frame0{suffix}").write_text("left by macOS")
    source, frames = read(tmp_path)
    assert np.array_equal(pixels(frames), pictures) and frames[1].t_us == 40_000
    assert "--set input.fps=" in source.notes[0] and "its 1 others" in source.notes[1]
    assert drivers.recordings_in(tmp_path) == [tmp_path]


def test_bad_images_in_a_folder_are_counted_and_keep_their_place(tmp_path):
    for index in range(6):
        cv2.imwrite(str(tmp_path / f"{index}.jpg"), np.full((24, 32 + (index == 4), 3), 40 * index, np.uint8))
    (tmp_path / "0.jpg").write_bytes(b"\0\1\2")
    (tmp_path / "2.jpg").write_bytes(b"")
    source, frames = read(tmp_path, fps=10)
    assert [(frame.t_us, frame.pixels[0, 0]) for frame in frames] == [(100_000, 40), (300_000, 120), (500_000, 200)]
    assert source.losses == {"frames_damaged": 2, "frames_wrong_size": 1}


def test_recordings_in_a_folder(tmp_path):
    with pytest.raises(SeaglintError, match="no recordings"):
        drivers.recordings_in(tmp_path)
    for name in ("a10.raw", "a9.MKV", "a9.truth.npz", "a9.MKV.json", "README.md", "preview.png"):
        (tmp_path / name).touch()
    assert [path.name for path in drivers.recordings_in(tmp_path)] == ["a9.MKV", "a10.raw"]


@pytest.mark.parametrize("options", [{}, {"compression": "lzw"}, {"byteorder": ">"}, {"imagej": True}])
def test_tiff_stacks(tmp_path, options):
    pictures = random_pictures()
    tifffile.imwrite(tmp_path / "a.tif", pictures, **options)
    source, frames = read(tmp_path / "a.tif", fps=5)
    assert np.array_equal(pixels(frames), pictures) and not source.notes


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_cut_tiff_gives_what_precedes_the_cut(tmp_path, compression):
    pictures, path = random_pictures(), tmp_path / "a.tif"
    tifffile.imwrite(path, pictures, compression=compression)
    path.write_bytes(path.read_bytes()[:-6000])
    source, frames = read(path)
    assert len(frames) >= 8 and np.array_equal(pixels(frames), pictures[: len(frames)]) and source.losses["truncated"]


def test_arrays_of_frames(tmp_path):
    pictures, path = random_pictures(), tmp_path / "a.npy"
    np.save(path, pictures)
    assert np.array_equal(pixels(read(path)[1]), pictures)
    path.write_bytes(path.read_bytes()[:-1])
    source, frames = read(path)
    assert np.array_equal(pixels(frames), pictures[:-1]) and source.losses == {"truncated": 1}
    np.save(path, pictures.astype(np.float32))
    with pytest.raises(SeaglintError, match="float32; save them as 8- or 16-bit"):
        read(path)


@pytest.mark.parametrize("order", "<>")
def test_flir_sequences(tmp_path, order):
    pictures, path = random_pictures(), tmp_path / "a.seq"
    pictures[3, 0, :2] = np.frombuffer(b"FFF\0", "<u2")  # pixels may spell a frame's signature
    path.write_bytes(layouts.flir(pictures, order))
    source, frames = read(path)
    assert np.array_equal(pixels(frames), pictures) and source.sensor.fps == 25
    assert frames[2].t_us == 1_600_000_000_080_000
    path.write_bytes(path.read_bytes()[:-1])
    source, frames = read(path)
    assert len(frames) == 11 and source.losses == {"truncated": 1}


def test_a_blinking_pixel_replayed_as_events(tmp_path):
    pictures = np.full((40, 24, 32), 60, np.uint8)
    pictures[1::2, 5, 7] = 250
    layouts.video(tmp_path / "a.mkv", pictures, rate=100)
    source, events = read(tmp_path / "a.mkv", as_events=True)
    blinks = events[(events["x"] == 7) & (events["y"] == 5)]
    assert source.kind == "events" and len(blinks) > 0.5 * len(events)
    assert np.count_nonzero(np.diff(blinks["p"])) == pytest.approx(38, abs=2)
