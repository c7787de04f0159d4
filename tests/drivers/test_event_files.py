import csv
import struct

import numpy as np
import pytest

import seaglint
from seaglint import SeaglintError
from seaglint.data import EVENT, Gap
from seaglint.drivers.compiling import compile_kernels
from seaglint.drivers.events import ecf
from tests.drivers import layouts
from tests.drivers.layouts import HEIGHT, WIDTH, random_events, read

LAYOUTS = {
    "evt2": layouts.evt2,
    "evt21": layouts.evt21,
    "evt21 legacy": lambda events: layouts.evt21(events, legacy=True),
    "evt3": layouts.evt3,
    "dat": layouts.dat,
    "aedat2": layouts.aedat2,
    "v2e aedat": layouts.v2e_aedat,
    "aedat3": layouts.aedat3,
    "es": layouts.event_stream,
    "es atis": lambda events: layouts.event_stream(events, atis=True),
}
WRAPS = {"evt2": 2**34, "evt21": 2**34, "evt3": 2**24, "dat": 2**32, "aedat2": 2**32, "aedat3": 2**31}


@pytest.fixture
def stored(tmp_path):
    """Saves bytes under a misleading name."""

    def store(data):
        (tmp_path / "recording.mp4").write_bytes(data)
        return tmp_path / "recording.mp4"

    return store


def test_real_recordings_match_their_manifest(recordings):
    for row in csv.DictReader((recordings / "events/MANIFEST.tsv").read_text().splitlines(), delimiter="\t"):
        source, events = read(recordings / "events" / row["file"])
        found = {"width": source.width, "height": source.height, "count": len(events), "on": events["p"].sum()}
        found |= {"first_us": events["t"][:1].sum(), "last_us": events["t"][-1:].sum()}
        found |= {"sum_x": events["x"].sum(), "sum_y": events["y"].sum()}
        expected = {key: int(row[key]) for key in found if row[key]}
        assert {key: found[key] for key in expected} == expected, row["file"]
        assert not source.losses, row["file"]


@pytest.mark.parametrize(
    "name", ["bright_point_evk4_evt3.raw", "sparks_evt2.raw", "davis346_all_streams.aedat4", "disk_dvs.es"]
)
def test_every_event_agrees_with_faery(recordings, name):
    import faery

    path = recordings / "events" / name
    assert np.array_equal(read(path)[1], faery.events_stream_from_file(path).to_array().view(EVENT))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_content_decides_the_format(stored, layout):
    events = random_events(150_000)
    source, found = read(stored(LAYOUTS[layout](events)))
    assert np.array_equal(found, events)
    assert (source.kind, source.width, source.height, source.notes) == ("events", WIDTH, HEIGHT, [])


@pytest.mark.parametrize(
    "suffix, options",
    [
        (".raw", {"version": "evt2"}),
        (".raw", {"version": "evt3"}),
        (".aedat4", {"compression": None}),
        (".aedat4", {"compression": ("lz4", 1)}),
        (".aedat4", {"compression": ("zstd", 3)}),
    ],
)
def test_files_that_faery_writes(tmp_path, suffix, options):
    import faery

    events = random_events(20_000, step_us=2)
    rows = np.arange(len(events)) // 40  # runs along a row become EVT3's vectors
    events["t"], events["y"], events["p"] = 7 + rows * 50, rows % HEIGHT, rows % 2
    events["x"] = np.arange(len(events)) % 40 * 3
    stream = faery.events_stream_from_array(events.view(faery.EVENTS_DTYPE), (WIDTH, HEIGHT))
    stream.to_file(tmp_path / f"a{suffix}", zero_t0=False, **options)
    assert np.array_equal(read(tmp_path / f"a{suffix}")[1], events)


def test_evt21_masks_hold_many_events(stored):
    words = struct.pack("<2Q", 8 << 60 | 2 << 32, 1 << 60 | 5 << 54 | 64 << 43 | 9 << 32 | 0x80000005)
    found = read(stored(b"% evt 2.1\n% geometry 320x320\n% end\n" + words))[1]
    assert found.tolist() == [(133, 64, 9, 1), (133, 66, 9, 1), (133, 95, 9, 1)]


@pytest.mark.parametrize("layout", WRAPS)
def test_time_runs_on_across_a_wrap_with_unordered_events(stored, layout):
    events = random_events(start_us=WRAPS[layout] - 30_000)
    events["t"] += np.arange(len(events))  # no two are equal
    disorder_us = 1 if layout == "aedat3" else 300  # its packets end at a wrap
    shuffled = events[np.argsort(events["t"] + np.random.default_rng(1).integers(0, disorder_us, len(events)))]
    source, found = read(stored(LAYOUTS[layout](shuffled)))
    assert np.array_equal(found, events)
    assert not source.losses


def test_evt3_counts_many_wraps_between_long_silences(stored):
    events = random_events(40)
    events["t"] = np.arange(40) * 7_000_000
    assert np.array_equal(read(stored(layouts.evt3(events)))[1], events)


@pytest.mark.parametrize("layout", ["evt2", "evt21", "dat", "aedat2", "aedat3"])
@pytest.mark.parametrize("jump_us", [600_000_000, -3_000_000])
def test_a_jump_of_the_clock_is_a_counted_gap(stored, layout, jump_us):
    events = random_events(start_us=5_000_000)
    events["t"][1000:] += jump_us
    with seaglint.open(stored(LAYOUTS[layout](events))) as source:
        before, gap, after = source.read()
    assert isinstance(gap, Gap) and source.losses == {"clock_jumps": 1}
    assert np.array_equal(before, events[:1000]) and np.array_equal(after, events[1000:])


@pytest.mark.parametrize("layout", [name for name in LAYOUTS if name != "v2e aedat"])
def test_events_outside_are_counted_and_left_out(stored, layout):
    events = random_events()
    events["x"][5::100] = WIDTH
    events["y"][7::100] = HEIGHT + 9
    source, found = read(stored(LAYOUTS[layout](events)))
    assert np.array_equal(found, events[(events["x"] < WIDTH) & (events["y"] < HEIGHT)])
    assert source.losses == {"events_outside": 60}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_cut_file_gives_what_precedes_the_cut(stored, layout):
    events = random_events()
    source, found = read(stored(LAYOUTS[layout](events)[: -65 if layout == "aedat3" else -1]))
    assert np.array_equal(found, events[:-1])
    assert source.losses == {"truncated": 1} and "truncated" in source.notes[-1]


def test_a_cut_aedat4_gives_its_whole_packets(recordings, stored):
    path = recordings / "events/lamps_100hz_davis346.aedat4"
    source, found = read(stored(path.read_bytes()[:600_000]))
    assert len(found) > 40_000 and np.array_equal(found, read(path)[1][: len(found)])
    assert source.losses == {"truncated": 1}


def test_events_before_the_first_time_are_counted(stored):
    header = b"% evt 2.0\n% geometry 346x260\n% end\n"
    source, found = read(stored(header + struct.pack("<4I", 1, 2, 8 << 28 | 100, 3)))
    assert found.tolist() == [(6400, 0, 3, 0)] and source.losses == {"events_mistimed": 2}


def test_data_may_begin_with_a_percent_sign(stored):
    events = random_events(start_us=0x25 << 12)
    assert layouts.evt3(events).partition(b"% end\n")[2][:1] == b"%"
    assert np.array_equal(read(stored(layouts.evt3(events).replace(b"% end\n", b"")))[1], events)


@pytest.mark.parametrize("size", [(240, 180), (640, 480)])
def test_v2e_aedat_is_unflipped_at_its_other_sizes(stored, size):
    events = random_events(width=size[0], height=size[1])
    source, found = read(stored(layouts.v2e_aedat(events, *size)))
    assert np.array_equal(found, events) and (source.width, source.height) == size


def test_an_unstated_size_names_the_option(stored):
    path = stored(layouts.evt2(random_events()).replace(b";height=260;width=346", b""))
    source = read(path)[0]
    assert (source.width, source.height) == (WIDTH, HEIGHT) and "--set input.width=" in source.notes[0]
    source = read(path, width=640, height=480)[0]
    assert (source.width, source.height, source.notes) == (640, 480, [])


@pytest.mark.parametrize("write", [layouts.metavision_hdf5, layouts.v2e_hdf5])
def test_hdf5(tmp_path, write):
    events = random_events(70_001)
    write(tmp_path / "a", events)
    source, found = read(tmp_path / "a")
    assert np.array_equal(found, events) and (source.width, source.height) == (WIDTH, HEIGHT)


def test_hdf5_with_a_dataset_for_each_field_and_an_offset(tmp_path):
    import h5py

    events = random_events()
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update({f"events/{name}": events[name] for name in "txyp"} | {"t_offset": 10**15, "ms_to_idx": [0, 5]})
    events["t"] += 10**15
    assert np.array_equal(read(tmp_path / "a.h5")[1], events)


def test_a_damaged_heap_does_not_hang_hdf5(tmp_path, stored):
    events = random_events()
    layouts.metavision_hdf5(tmp_path / "a", events)
    data = bytearray((tmp_path / "a").read_bytes())
    heap = data.index(b"GCOL")
    data[heap + 16 : heap + 32] = bytes(16)
    source, found = read(stored(data))
    assert np.array_equal(found, events) and "does not state its sensor's size" in source.notes[0]


def test_hdf5_that_claims_more_than_it_holds_is_refused(tmp_path):
    import h5py

    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("events", (10**13,), EVENT, chunks=(1000,))
    with pytest.raises(SeaglintError, match="does not hold all"):
        read(tmp_path / "a.h5")


def ecf_sample(step):
    """Events in rows, `step` columns apart, which decides the layout that Prophesee's encoder chooses."""
    index = np.arange(41)
    events = np.empty(41, EVENT)
    events["t"], events["p"] = 10**10 + index // 17 * 70_000 + index // 39, index // 9 % 2
    events["x"], events["y"] = 100 + abs(step) * index, 600 + (index if step < 0 else index // 35)
    return events


ECF_CHUNKS = {
    2: (
        "a400000000e40b54020000000f1100f0f7f1f1f10f1100f0f7f1f1f105121f4b2300264b8a0c4a0d0a0eca0e8a0f4a100a11ca118a12"
        "4a130a14ca148a1548160989098905"
    ),
    20: (
        "a500000000e40b54020000000f1100f0f7f1f1f10f1100f0f7f1f1f105121f4b2300264b800c180f40118016b819e011812059238122"
        "912af92d212391349837c033803e384160448048d84b014591527955a155915c195f41668066b869e066807000000000"
    ),
    -20: (
        "a600000000e40b54020000000f1100f0f7f1f1f10f1100f0f7f1f1f10512f0c8802518a1902540b125259068c125b8e1d125e0f12525"
        "310802265922122681322626d1a94226f9625226217326267149832698a39326c0b3262610e8c32638e4d42660f42626b0880427d824"
        "1427013527275129452779655527a1752727f1c9852719a6952741b627279068c627b8e6d627e0f62727000807280000000000000000"
    ),
}


@pytest.mark.parametrize("step", ECF_CHUNKS)
def test_chunks_made_by_prophesees_ecf_encoder(step):
    assert np.array_equal(ecf.unpack(bytes.fromhex(ECF_CHUNKS[step])), ecf_sample(step))


def table(events, order="txyp", seconds=False):
    columns = {name: events[name].astype(np.int64) for name in "txyp"}
    columns |= {"t": events["t"] / 1e6, "p": 2.0 * events["p"] - 1} if seconds else {}
    return np.column_stack([columns[name] for name in order])


@pytest.mark.parametrize(
    "save",
    [
        lambda file, events: np.save(file, events),
        lambda file, events: np.save(file, events.astype([("ts", ">u8"), ("x", "i4"), ("y", "f4"), ("on", "?")])),
        lambda file, events: np.save(file, table(events)),
        lambda file, events: np.save(file, table(events, "xytp", seconds=True)),
        lambda file, events: np.save(file, np.asfortranarray(table(events, "xypt"))),
        lambda file, events: np.save(file, table(events).T.copy()),
        lambda file, events: np.savez(file, events=events, width=WIDTH, height=HEIGHT),
        lambda file, events: np.savez_compressed(file, **{name: events[name] for name in "pyxt"}),
    ],
)
def test_numpy_arrays(tmp_path, save):
    events = random_events(70_000, start_us=1_600_000_000_000_000)
    with open(tmp_path / "a", "wb") as file:
        save(file, events)
    source, found = read(tmp_path / "a")
    assert np.array_equal(found, events) and (source.width, source.height) == (WIDTH, HEIGHT)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_cut_npz_gives_what_precedes_the_cut(tmp_path, stored, save):
    events = random_events(100_000)
    save(tmp_path / "a.npz", events=events, width=WIDTH, height=HEIGHT)
    data = (tmp_path / "a.npz").read_bytes()
    source, found = read(stored(data[: len(data) * 9 // 10]))
    assert len(found) > 89_000 and np.array_equal(found, events[: len(found)])
    assert source.losses == {"truncated": 1}


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{"t": 1}]))
    with pytest.raises(SeaglintError, match="pickled"):
        read(tmp_path / "a.npy")


def test_compiling_ahead_covers_every_reader(stored):
    from seaglint.drivers.events import decoders

    kernels = [decoders.evt2, decoders.evt21, decoders.evt3, decoders.pairs, decoders.event_stream, decoders.repack]
    compile_kernels()
    compiled = [len(kernel.signatures) for kernel in kernels]
    for layout in LAYOUTS.values():
        read(stored(layout(random_events())))
    assert [len(kernel.signatures) for kernel in kernels] == compiled
