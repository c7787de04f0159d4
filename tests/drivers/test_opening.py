"""What holds for every source: the contract, clear refusals, entry points and flat memory."""

import json
import os
import re
import tomllib
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import seaglint
from seaglint import SeaglintError
from seaglint.data import EVENT, Frame, Gap, Sensor
from seaglint.drivers.checked import Checked
from seaglint.drivers.events.ordering import MAX_BATCH
from seaglint.drivers.source import Source
from seaglint.drivers.writers import open_writer
from tests.drivers import layouts
from tests.drivers.layouts import HEIGHT, WIDTH, random_events, read


class Given(Source):
    def __init__(self, batches, sensor=None, live=False):
        super().__init__(sensor or Sensor("events", WIDTH, HEIGHT))
        self.batches, self.live = batches, live

    def read(self):
        yield from self.batches


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("seed", range(10))
def test_any_events_come_out_inside_and_in_order(seed, live):
    rng = np.random.default_rng(seed)
    events = random_events(20_000, seed, width=WIDTH + 5)
    events["p"] *= 7
    events["t"] += rng.integers(-3000, 3000, len(events))
    for at in rng.integers(0, len(events), 5):
        events["t"][at:] += rng.choice([-(10**6), 10**8, 10**15])
    events["t"][rng.integers(0, len(events), 3)] = 2**63 - 1
    source = Checked(Given(np.split(events.copy(), np.sort(rng.integers(0, len(events), 30))), live=live), "given")
    newest, kept = -np.inf, []
    for batch in source.read():
        if isinstance(batch, Gap):
            newest = -np.inf
            continue
        assert batch.dtype == EVENT and batch.flags.c_contiguous and batch["p"].max() <= 1
        assert newest <= batch["t"][0] and (np.diff(batch["t"]) >= 0).all()
        newest = batch["t"][-1]
        kept.append(batch)
    kept, good = np.concatenate(kept), events[(events["x"] < WIDTH) & (events["t"] < 2**62)]
    assert np.array_equal(np.sort(kept["x"]), np.sort(good["x"]))
    assert len(kept) + source.losses["events_outside"] + source.losses["events_mistimed"] == len(events)
    assert np.count_nonzero(~np.isin(good["t"], kept["t"])) <= source.losses["times_held"]
    assert source.losses["clock_jumps"] == 5


def test_batches_are_bounded_and_answer_to_attributes():
    events = random_events(MAX_BATCH + 10)
    events.flags.writeable = False
    assert [len(batch.t) for batch in Checked(Given([events]), "given")] == [MAX_BATCH, 10]


def test_a_clock_that_is_all_jumps_is_refused():
    events = random_events(100_000)
    events["t"] = np.random.default_rng(0).integers(0, 10**12, len(events))
    with pytest.raises(SeaglintError, match="keeps jumping"):
        list(Checked(Given([events]), "given"))


def test_frames_rise_in_time_and_keep_one_size():
    picture = np.zeros((6, 4), np.uint8).T
    frames = [Frame(t_us, picture) for t_us in (5_000_000, 5_000_000, 5_040_000, 5_020_000, 0, 90_000_000)]
    frames.insert(1, Frame(5_010_000, picture.astype(np.uint16)))
    source = Checked(Given(frames, Sensor("frames", 6, 4, 8, 25)), "given")
    batches = list(source.read())
    assert [getattr(batch, "t_us", "gap") for batch in batches] == [5_000_000, 5_040_000, "gap", 0, "gap", 90_000_000]
    assert batches[0].pixels.flags.c_contiguous
    assert source.losses == {"frames_mistimed": 2, "frames_wrong_size": 1, "clock_jumps": 2}


@pytest.mark.parametrize(
    "content, cause",
    [
        (None, "no such file"),
        (b"", "is empty"),
        (bytes(5000), "not a recording"),
        (b"%PDF-1.4\n" + bytes(range(256)), "not a recording"),
        (b"% evt 4.0\n% geometry 10x10\n" + bytes(8), "only EVT2, EVT2.1 and EVT3"),
        (b"% evt 2.0\n% geometry 90000x10\n", "each side must be from 1 to 4096"),
        (b"#!AER-DAT4.0\r\n\xff\xff\xff\xff", "damaged or cut short"),
        (b"#!AER-DAT1.0\r\n", "version of AEDAT"),
    ],
    ids=range(8),
)
def test_a_bad_file_gives_one_message(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "a.raw").write_bytes(content)
    with pytest.raises(SeaglintError, match=f"a.raw.*{cause}"):
        read(tmp_path / "a.raw")


def test_other_bad_sources(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for source, cause in ((tmp_path / "pipe", "neither a file"), (tmp_path, "no images"), ("rstp://a", "rtsp:")):
        with pytest.raises(SeaglintError, match=cause):
            seaglint.open(source)
    with pytest.raises(SeaglintError, match="width"):
        seaglint.open(tmp_path, widht=3)


def test_the_plugin_that_the_docs_show(cli, tmp_path):
    page = (Path(__file__).parents[2] / "docs/extending.md").read_text()
    (tmp_path / "harbour_plugin.py").write_text("\n".join(re.findall(r"(?s)```python\n(.*?)```", page)))
    groups = tomllib.loads(re.findall(r"(?s)```toml\n(.*?)```", page)[0])["project"]["entry-points"]
    lines = [f"[{group}]\n{name} = {value}\n" for group, entries in groups.items() for name, value in entries.items()]
    (tmp_path / "harbour-1.dist-info").mkdir()
    (tmp_path / "harbour-1.dist-info/METADATA").write_text("Name: harbour\nVersion: 1\n")
    (tmp_path / "harbour-1.dist-info/entry_points.txt").write_text("".join(lines))
    result = cli("detect", "lamp:40", "--detector", "brightest", "--json", cwd=tmp_path)  # the folder is on the path
    assert result.returncode == 0, result.stderr
    tracks = [track for line in result.stdout.splitlines() for track in json.loads(line).get("tracks", ())]
    assert (30, 20, "confirmed") in [(track["x"], track["y"], track["state"]) for track in tracks]


@pytest.mark.parametrize("suffix", [".raw", ".aedat4", ".npz", ".h5"])
def test_memory_does_not_grow_with_length(tmp_path, suffix):
    def peak(count):
        path = tmp_path / f"{count}{suffix}"
        with open_writer(path, Sensor("events", WIDTH, HEIGHT)) as writer:
            writer.write(layouts.random_events(count))
        tracemalloc.start()
        with seaglint.open(path) as source:
            assert sum(map(len, source)) == count
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(10)  # loads the libraries
    assert peak(2_500_000) < 1.5 * peak(250_000)
