import json
import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import pytest

import seaglint
from seaglint.bridge import clips
from seaglint.bridge.evidence import Evidence
from seaglint.config.bridge import EvidenceSettings
from seaglint.data import EVENT, Frame, Gap, Sensor
from seaglint.messages import Track
from seaglint.pipelines.pipeline import Report

CAMERA = Sensor("frames", 128, 64, 16, 1.0)


def frame(second):
    return Frame(second * 1_000_000, np.random.default_rng(second).integers(0, 65536, (64, 128), np.uint16))


def reports(second, confirmations):
    tracks = [
        Track(1, 2, 3, 4, 5, id=id, state="confirmed" if second >= then else "tentative", first_us=0)
        for id, then in enumerate(confirmations, 1)
    ]
    return [Report(second * 1_000_000, [], tracks)]


def evidence(folder, name="bow", sensor=CAMERA, **options):
    return Evidence(name, sensor, EvidenceSettings(folder=folder, **{"before_s": 5, "after_s": 3} | options))


def watch(tap, seconds, confirmations):
    for second in seconds:
        tap.see(frame(second), reports(second, confirmations))
    return tap


def saved(folder):
    """The seconds in each clip, whose pixels are checked on the way."""
    found = []
    for path in sorted(folder.glob("*/0*Z_track?.mkv")):
        with seaglint.open(path) as recording:
            frames = list(recording)
        found.append([item.t_us // 1_000_000 for item in frames])
        assert all(np.array_equal(item.pixels, frame(item.t_us // 1_000_000).pixels) for item in frames)
    return found


def descriptions(folder):
    return [json.loads(path.read_text()) for path in sorted(folder.glob("*/*.json"))]


def test_clips_run_from_before_to_after_and_close_confirmations_share_one(tmp_path):
    tap = watch(evidence(tmp_path), range(40), [10, 12, 18, 38])
    tap.close()
    assert saved(tmp_path) == [list(range(5, 16)), list(range(13, 22)), list(range(33, 40))]
    first = descriptions(tmp_path)[0]
    assert [(track["id"], track["confirmed_us"]) for track in first["tracks"]] == [(1, 10**7), (2, 12 * 10**6)]
    assert (first["sensor"], first["complete"], first["dropped"], +tap.losses) == ("bow", True, 0, {})


def test_a_clip_spans_a_gap_but_not_a_clock_that_went_back(tmp_path):
    tap = watch(evidence(tmp_path), [100, 101], [])
    tap.see(Gap("overload"), [])
    watch(tap, [104], [104]).see(Gap("the clock jumped"), [])
    watch(tap, [1, 2, 3], [0, 2]).close()
    assert saved(tmp_path) == [[100, 101, 104], [1, 2, 3]]


def test_events(tmp_path):
    events = np.zeros(2000, EVENT)
    events["t"], events["x"], events["p"] = np.arange(2000) * 10_000, np.arange(2000) % 40, 1
    tap = evidence(tmp_path, sensor=Sensor("events", 40, 30))
    for second, batch in enumerate(np.split(events, 20), 1):
        tap.see(batch, reports(second, [10]))
    tap.close()
    with seaglint.open(next(tmp_path.glob("bow/*.aedat4"))) as recording:
        assert (recording.width, recording.height) == (40, 30)
        assert np.array_equal(np.concatenate(list(recording)), events[500:1400])


@pytest.mark.parametrize("name", ["..", "../up", "/", "a\\b:c", "bøw ☃"])
def test_a_name_stays_inside_the_folder(tmp_path, name):
    watch(evidence(tmp_path / "clips", name), [0], [0]).close()
    assert saved(tmp_path / "clips") == [[0]]
    assert descriptions(tmp_path / "clips")[0]["sensor"] == name


def test_the_cap_deletes_only_its_own_oldest_clips_across_restarts(tmp_path):
    (tmp_path / "bow").mkdir()
    others = [tmp_path / "bow" / name for name in ("000001_20270105T120000Z_track1 keep.mkv", "notes.txt")]
    for path in others:
        path.write_bytes(bytes(600_000))
    for start in range(0, 100, 10):
        tap = watch(evidence(tmp_path, max_mb=1), range(start, start + 10), [start + 5])
        tap.close()
        assert sum(path.stat().st_size for path in (tmp_path / "bow").iterdir() if path not in others) <= 1e6
    starts = [seconds[0] for seconds in saved(tmp_path)]
    assert 4 <= len(starts) == len(descriptions(tmp_path)) < 7
    assert starts == list(range(0, 100, 10))[-len(starts) :]
    assert all(path.exists() for path in others)
    assert +tap.losses == {"evidence_clips_expired": 1}


def test_a_clip_larger_than_the_cap_is_cut_and_says_so(tmp_path):
    tap = watch(evidence(tmp_path, max_mb=1, after_s=100), range(100), [0])
    tap.close()
    assert 30 < len(saved(tmp_path)[0]) < 60
    assert (descriptions(tmp_path)[0]["complete"], +tap.losses) == (False, {"evidence_clips_failed": 1})


def test_a_hung_disk_neither_blocks_nor_fills_memory_and_every_frame_is_accounted_for(tmp_path, monkeypatch):
    disk = threading.Event()
    monkeypatch.setattr(clips, "open_writer", lambda *a, real=clips.open_writer: disk.wait() and real(*a))
    tap = evidence(tmp_path, memory_mb=1, before_s=100, after_s=500)
    tracemalloc.start()
    watch(tap, range(600), [100])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    disk.set()
    tap.close()
    assert peak < 1.3e6
    assert saved(tmp_path) == [list(range(541, 600))]  # 59 frames fit, so the clip was to start at 41
    assert +tap.losses == {"evidence_clips_shortened": 1, "evidence_data_dropped": 500}
    assert descriptions(tmp_path)[0]["dropped"] == 500


def test_an_unusable_folder_is_logged_and_counted_but_stops_nothing(tmp_path, caplog):
    (tmp_path / "file").touch()
    tap = watch(evidence(tmp_path / "file"), range(10), [5])
    tap.close()
    assert +tap.losses == {"evidence_clips_failed": 1}
    assert "cannot be written" in caplog.text


FILL_THE_DISK = """
import pathlib, resource, runpy, sys, time
helpers = runpy.run_path(sys.argv[1])
tap = helpers["evidence"](pathlib.Path(sys.argv[2]))
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[3]), -1))
helpers["watch"](tap, range(10), [5])
while not tap.losses["evidence_clips_failed"]:
    time.sleep(0.01)
resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
helpers["watch"](tap, range(10, 30), [5, 20]).close()
print(tap.losses["evidence_clips_failed"])
"""


@pytest.mark.parametrize(("room", "first"), [(0, []), (70_000, [[0, 1, 2]])])
def test_a_full_disk_is_counted_and_recovered_from(tmp_path, room, first):
    command = [sys.executable, "-B", "-c", FILL_THE_DISK, __file__, tmp_path, str(room)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout == "1\n", done.stderr
    assert "Traceback" not in done.stderr
    assert saved(tmp_path) == [*first, list(range(15, 24))]
