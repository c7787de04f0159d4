"""The writers, and the commands `info`, `convert` and `record`."""

import json
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import seaglint
from seaglint import SeaglintError
from seaglint.data import EVENT, Frame, Gap, Sensor
from seaglint.drivers.copying import convert
from seaglint.drivers.writers import open_writer
from tests.drivers import layouts
from tests.drivers.layouts import HEIGHT, WIDTH, random_events, random_pictures, read

EPOCH_US = 1_700_000_000_123_457
SENSOR = Sensor("events", WIDTH + 6, HEIGHT + 4)
EXACT = [".aedat4", ".raw", ".dat", ".npz", ".csv", ".h5"]


def write(path, batches, sensor=SENSOR):
    with open_writer(path, sensor) as writer:
        for batch in batches:
            writer.write(batch)
    return writer


@pytest.mark.parametrize("start_us", [0, 2**32 - 50_000, 2**34 - 50_000, EPOCH_US])
@pytest.mark.parametrize("suffix", EXACT)
def test_events_round_trip_exactly(tmp_path, suffix, start_us):
    events = random_events(20_000, start_us=start_us)
    writer = write(tmp_path / f"a{suffix}", [events[:1], Gap("lost"), events[:0], events[1:]])
    source, found = read(tmp_path / f"a{suffix}")
    assert np.array_equal(found, events) and source.sensor == SENSOR
    assert (writer.count, writer.notes, source.notes) == (len(events), [], [])


@pytest.mark.parametrize("suffix", [*EXACT, ".es"])
def test_a_recording_without_events_round_trips(tmp_path, suffix):
    write(tmp_path / f"a{suffix}", [])
    source, found = read(tmp_path / f"a{suffix}")
    assert (len(found), source.sensor, source.notes) == (0, SENSOR, [])


@pytest.mark.parametrize("suffix", [".aedat4", ".raw", ".dat", ".es", ".csv"])
def test_faery_reads_what_is_written(tmp_path, suffix):
    import faery

    events = random_events(20_000)
    write(tmp_path / f"a{suffix}", [events])
    assert np.array_equal(faery.events_stream_from_file(tmp_path / f"a{suffix}").to_array().view(EVENT), events)
    assert np.array_equal(read(tmp_path / f"a{suffix}")[1], events)


def test_numpy_reads_what_is_written(tmp_path):
    events = random_events()
    write(tmp_path / "a.npz", np.split(events, 3))
    assert "size" in write(tmp_path / "a.npy", np.split(events, 3)).notes[0]
    assert np.array_equal(np.load(tmp_path / "a.npz")["events"], events)
    assert np.array_equal(np.load(tmp_path / "a.npy"), events)


@pytest.mark.parametrize("suffix", [*EXACT, ".es"])
def test_a_clock_that_falls_is_kept_or_noted(tmp_path, suffix):
    late, early = random_events(start_us=9_000_000), random_events(seed=1)
    writer = write(tmp_path / f"a{suffix}", [late, Gap("jump"), early])
    found = read(tmp_path / f"a{suffix}")[1]
    assert np.array_equal(found["x"], np.concatenate([late, early])["x"])
    assert np.array_equal(found[len(late) :], early) != bool(writer.notes)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("shape", [(24, 34), (3, 5), (1, 1)])
@pytest.mark.parametrize("suffix", [".mkv", ".tif"])
def test_frames_round_trip(tmp_path, suffix, shape, dtype):
    pictures = random_pictures(dtype=dtype, shape=shape)
    times = (EPOCH_US + np.cumsum(np.random.default_rng(0).integers(1, 70_000, len(pictures)))).tolist()
    sensor = Sensor("frames", *shape[::-1], 8 * pictures.itemsize, 30000 / 1001)
    writer = write(tmp_path / f"a{suffix}", map(Frame, times, pictures), sensor)
    source, frames = read(tmp_path / f"a{suffix}")
    assert np.array_equal([frame.pixels for frame in frames], pictures) and not source.losses
    if suffix == ".mkv":
        assert [frame.t_us for frame in frames] == times and source.sensor == sensor
    else:
        assert "frame times" in writer.notes[0]


def test_real_recordings_round_trip(recordings, tmp_path):
    for name, suffix in (("events/street_evt3.raw", ".aedat4"), ("events/lamps_100hz_davis346.aedat4", ".raw")):
        with seaglint.open(recordings / name) as source:
            convert(source, tmp_path / f"a{suffix}")
        assert np.array_equal(read(tmp_path / f"a{suffix}")[1], read(recordings / name)[1])
    with seaglint.open(recordings / "frames/hummingbird.seq") as source:
        convert(source, tmp_path / "a.mkv")
    for copy, frame in zip(read(tmp_path / "a.mkv")[1], read(recordings / "frames/hummingbird.seq")[1], strict=True):
        assert copy.t_us == frame.t_us and np.array_equal(copy.pixels, frame.pixels)


@pytest.mark.parametrize("suffix, kind", [(".aedat4", "events"), (".raw", "events"), (".mkv", "frames")])
def test_a_full_disk_is_an_error(tmp_path, suffix, kind):
    (tmp_path / f"a{suffix}").symlink_to("/dev/full")
    batch = random_events() if kind == "events" else Frame(0, random_pictures(shape=(HEIGHT, WIDTH))[0])
    sensor = Sensor(kind, WIDTH, HEIGHT, 16, 25)
    with pytest.raises(OSError, match="No space"), open_writer(tmp_path / f"a{suffix}", sensor, True) as writer:
        writer.write(batch)


def test_frames_are_cut_by_time_and_region(tmp_path):
    pictures = random_pictures()
    layouts.video(tmp_path / "a.mkv", pictures)
    with seaglint.open(tmp_path / "a.mkv") as source:
        convert(source, tmp_path / "b.mkv", 0.08, 0.2, (3, 4, 11, 7))
    frames = read(tmp_path / "b.mkv")[1]
    assert [frame.t_us for frame in frames] == [80_000, 120_000, 160_000]
    assert np.array_equal([frame.pixels for frame in frames], pictures[2:5, 4:11, 3:14])


@pytest.mark.parametrize(
    "name, options, cause",
    [
        ("b.mkv", {}, "end its name with one of .aedat4"),
        ("b.csv", {"region": (300, 0, 100, 10)}, "does not fit"),
        ("b.csv", {"start_s": 2, "end_s": 1}, "later than"),
        ("b.csv", {"start_s": 100}, "no events lie"),
    ],
)
def test_a_failed_conversion_leaves_what_was_there(tmp_path, name, options, cause):
    write(tmp_path / "a.raw", [random_events()])
    (tmp_path / name).write_text("precious")
    with seaglint.open(tmp_path / "a.raw") as source, pytest.raises(SeaglintError, match=cause):
        convert(source, tmp_path / name, **options)
    assert (tmp_path / name).read_text() == "precious" and len(list(tmp_path.iterdir())) == 2


def test_convert_and_info(cli, tmp_path):
    events = random_events(start_us=EPOCH_US)
    write(tmp_path / "a.aedat4", [events])
    (tmp_path / "b.raw").write_text("precious")
    cut = ["convert", "a.aedat4", "b.raw", "--start", 0.01, "--end", 0.04, "--region", "10,20,100,50"]
    assert "--overwrite" in cli(*cut, cwd=tmp_path).stderr and (tmp_path / "b.raw").read_text() == "precious"
    assert "also an input" in cli("convert", "a.aedat4", "./a.aedat4", "--overwrite", cwd=tmp_path).stderr
    assert cli(*cut, "--overwrite", cwd=tmp_path).returncode == 0
    t, x, y = events["t"] - events["t"][0], events["x"].astype(int) - 10, events["y"].astype(int) - 20
    keep = (t >= 10_000) & (t < 40_000) & (x >= 0) & (x < 100) & (y >= 0) & (y < 50)
    assert np.array_equal(read(tmp_path / "b.raw")[1]["x"], x[keep])
    with open(tmp_path / "b.raw", "ab") as file:
        file.write(b"\0")
    result = cli("info", "b.raw", "--json", cwd=tmp_path)
    expected = {"kind": "events", "width": 100, "height": 50, "count": keep.sum(), "on": events["p"][keep].sum()}
    expected |= {"first_us": events["t"][keep][0], "last_us": events["t"][keep][-1], "losses": {"truncated": 1}}
    assert expected.items() <= json.loads(result.stdout).items() and "truncated" in result.stderr


def test_info_on_frames_and_on_a_missing_file(cli, tmp_path):
    layouts.video(tmp_path / "a.mkv", random_pictures())
    assert cli("info", tmp_path / "a.mkv").stdout.split()[:12] == (
        "kind frames size 34 × 24 count 12 bits 16 fps 25".split()  # noqa: SIM905
    )
    result = cli("info", "missing.raw")
    assert (result.returncode, result.stderr) == (1, "seaglint: cannot open missing.raw: no such file or directory\n")


GLARE = "sim:glare?width=48&height=32&power=1&targets=1"


@pytest.mark.parametrize(
    "source, name, stop",
    [
        (GLARE, "a.aedat4", signal.SIGKILL),
        (GLARE, "a.raw", signal.SIGTERM),
        ("sim:sea?width=64&height=48", "a.mkv", signal.SIGKILL),
    ],
)
def test_record_can_be_stopped_or_killed(cli, tmp_path, source, name, stop):
    path = tmp_path / name
    with subprocess.Popen([sys.executable, "-m", "seaglint", "record", source, path]) as process:
        try:
            while not path.exists() or path.stat().st_size < 30_000:
                assert process.poll() is None
                time.sleep(0.05)
        finally:
            process.send_signal(stop)
    account = json.loads((tmp_path / f"{name}.json").read_text())
    assert account["source"] == source and process.returncode == (0 if stop == signal.SIGTERM else -stop)
    recorded = read(path)[1]
    with seaglint.open(source) as again:
        if again.kind == "frames":
            assert len(recorded) >= 4
            assert all(np.array_equal(a.pixels, b.pixels) for a, b in zip(recorded, again, strict=False))
        else:
            first = next(iter(again))
            assert len(recorded) == account.get("count", len(recorded)) > 1000
            assert np.array_equal(recorded[: len(first)], first)
    assert "--overwrite" in cli("record", source, path).stderr


@pytest.mark.parametrize("name", ["a.aedat4", "a.raw", "a.csv", "a.npy", "a.mkv"])
def test_a_file_never_closed_lacks_at_most_one_frame(tmp_path, name):
    frames = [Frame(40_000 * index, picture) for index, picture in enumerate(random_pictures())]
    batches, sensor = (frames, Sensor("frames", 34, 24, 16, 25)) if name == "a.mkv" else ([random_events(9)], SENSOR)
    with open_writer(tmp_path / name, sensor) as writer:
        for batch in batches:
            writer.write(batch)
        assert len(read(tmp_path / name)[1]) >= writer.count - (name == "a.mkv")


def test_record_stops_on_time_and_refuses_fragile_formats(cli, tmp_path):
    assert cli("record", GLARE, tmp_path / "a.raw", "--seconds", 0.3).returncode == 0
    assert 290_000 < np.ptp(read(tmp_path / "a.raw")[1]["t"]) < 300_000
    assert "is not a file" in cli("record", GLARE, ".").stderr
    assert "record to .aedat4" in cli("record", GLARE, tmp_path / "a.npz").stderr
