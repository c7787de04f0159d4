"""Readers and writers, beside the library beneath each or the fastest peer. Every reader's time includes opening."""

import os
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import av
import cv2
import faery
import h5py
import numpy as np
import tifffile

import seaglint
from benchmarks.harness import SHARED, Row, best_seconds, run_command
from seaglint.data import Frame, Sensor
from seaglint.drivers.writers import open_writer
from tests.drivers import layouts

EVENTS = 4_000_000
SENSOR = Sensor("events", layouts.WIDTH, layouts.HEIGHT)
THERMAL = Sensor("frames", 640, 512, 16, 25)
WITHIN_20_PERCENT = 1 / 1.2


def read(path: Path, **options: object) -> int:
    with seaglint.open(path, **options) as source:
        return sum(1 if isinstance(batch, Frame) else len(batch) for batch in source.read())


def write(path: Path, sensor: Sensor, batches: list) -> None:
    with open_writer(path, sensor, overwrite=True) as writer:
        for batch in batches:
            writer.write(batch)


def read_with_faery(path: Path) -> None:
    deque(faery.events_stream_from_file(path), 0)


def read_with_av(path: Path) -> None:
    with av.open(str(path)) as video:
        video.streams.video[0].codec_context.thread_type = "AUTO"
        deque((frame.to_ndarray() for frame in video.decode(video=0)), 0)


def read_with_h5py(path: Path) -> None:
    with h5py.File(path) as file:
        file["events"][:]


def read_bytes(path: Path) -> None:
    with path.open("rb") as file:
        deque(iter(partial(file.read, 1 << 18), b""), 0)


def beside(what: str, ours: Callable[[], object], peer: str, theirs: Callable[[], object], count: int) -> Row:
    mine, other = best_seconds(ours, theirs, repeats=3)
    rates = f"{count / mine / 1e6:.1f} M events/s" if count > 10_000 else f"{count / mine:.0f} frames/s"
    detail = f"{mine * 1e3:.1f} ms ({rates}) against {other * 1e3:.1f} ms"
    return Row(what, other / mine, f"× {peer}", at_least=WITHIN_20_PERCENT, detail=detail)


def binary_reader(what: str, path: Path, with_faery: bool) -> Iterator[Row]:
    count = read(path)
    ours, disk = best_seconds(partial(read, path), partial(read_bytes, path))
    detail = f"{count:,} events; reading the bytes alone allows {count / disk / 1e6:.0f}"
    yield Row(f"Read {what}", count / ours / 1e6, "M events/s", at_least=50, detail=detail)
    if with_faery:
        yield beside(f"Read {what}", partial(read, path), "faery", partial(read_with_faery, path), count)


def event_readers(folder: Path, events: np.ndarray) -> Iterator[Row]:
    for what, name, layout in (
        ("EVT2", "evt2.raw", layouts.evt2),
        ("EVT3", "evt3.raw", layouts.evt3),
        ("DAT", "a.dat", layouts.dat),
        ("ES", "a.es", layouts.event_stream),
        ("EVT2.1", "evt21", layouts.evt21),
        ("AEDAT 2", "aedat2", layouts.aedat2),
        ("AEDAT 3.1", "aedat3", layouts.aedat3),
    ):
        (folder / name).write_bytes(layout(events))
        yield from binary_reader(f"{what}, random events", folder / name, with_faery="." in name)
    write(folder / "a.aedat4", SENSOR, [events])
    yield from binary_reader("AEDAT 4, random events", folder / "a.aedat4", with_faery=True)
    layouts.metavision_hdf5(folder / "ecf", events)
    yield from binary_reader("Metavision HDF5, random events", folder / "ecf", with_faery=False)
    for name in ("bright_point_evk4_evt3.raw", "street_evt3.raw", "sparks_evt2.raw", "lamps_100hz_davis346.aedat4"):
        if (path := SHARED / "recordings/events" / name).exists():
            yield from binary_reader(f"the recording {name}", path, with_faery=True)

    size, few = {"width": SENSOR.width, "height": SENSOR.height}, events[: EVENTS // 4]
    write(folder / "a.npz", SENSOR, [events])
    write(folder / "a.csv", SENSOR, [few])
    layouts.v2e_hdf5(folder / "a.h5", few)
    for what, name, peer, theirs, count in (
        (".npz events", "a.npz", "np.load", lambda path: np.load(path)["events"], EVENTS),
        ("CSV", "a.csv", "np.loadtxt", partial(np.loadtxt, dtype=int, delimiter=",", skiprows=1), len(few)),
        ("v2e HDF5, size given", "a.h5", "h5py", read_with_h5py, len(few)),
    ):
        yield beside(f"Read {what}", partial(read, folder / name, **size), peer, partial(theirs, folder / name), count)


def event_writers(folder: Path, events: np.ndarray) -> Iterator[Row]:
    batches = np.array_split(events, 64)
    stream = faery.events_stream_from_array(events.view(faery.EVENTS_DTYPE), (SENSOR.width, SENSOR.height))
    for what, name, options in (("AEDAT 4", "out.aedat4", {}), ("EVT2", "out.raw", {"version": "evt2"})):
        theirs = partial(stream.to_file, folder / name, zero_t0=False, **options)
        yield beside(f"Write {what}", partial(write, folder / name, SENSOR, batches), "faery", theirs, len(events))


def frame_files(folder: Path) -> Iterator[Row]:
    noise = np.random.default_rng(0).normal(0, 12, (40, THERMAL.height, THERMAL.width))
    pictures = (noise + np.linspace(20_000, 21_000, THERMAL.height)[:, None]).astype(np.uint16)
    frames = [Frame(40_000 * index, picture) for index, picture in enumerate(pictures)]
    video, stack, images = folder / "a.mkv", folder / "a.tif", folder / "images"
    theirs = partial(layouts.video, folder / "b.mkv", pictures)
    yield beside("Write 16-bit FFV1, 640 × 512", partial(write, video, THERMAL, frames), "PyAV", theirs, len(frames))
    tifffile.imwrite(stack, pictures, compression="lzw")
    images.mkdir()
    for index, picture in enumerate(pictures):
        cv2.imwrite(str(images / f"{index}.png"), picture)
    for what, path, peer, job in (
        ("FFV1", video, "PyAV", read_with_av),
        ("LZW TIFF", stack, "tifffile", partial(tifffile.imread, maxworkers=1)),
        ("PNG folder", images, "OpenCV", lambda path: [cv2.imread(str(file), -1).shape for file in path.iterdir()]),
    ):
        yield beside(f"Read 16-bit {what}, 640 × 512", partial(read, path), peer, partial(job, path), len(frames))


@contextmanager
def repeated(path: Path, events: np.ndarray, times: int) -> Iterator[Path]:
    with open_writer(path, SENSOR) as writer:
        events = events.copy()
        for _ in range(times):
            writer.write(events)
            events["t"] += np.ptp(events["t"])
    yield path
    os.remove(path)


def growth(folder: Path, events: np.ndarray) -> Iterator[Row]:
    for suffix in (".raw", ".aedat4", ".npz"):
        with repeated(folder / f"1{suffix}", events, 1) as short, repeated(folder / f"10{suffix}", events, 10) as long:
            once, tenfold = best_seconds(partial(read, short), partial(read, long), repeats=3)
            yield Row(f"Time to read a {suffix} file ten times as long", tenfold / once, "×", at_most=12)
            once, tenfold = (run_command("-m", "seaglint", "info", path)[1] for path in (short, long))
            detail = f"{once:.0f} MB, then {tenfold:.0f} MB"
            yield Row(f"Memory for a {suffix} file ten times as long", tenfold / once, "×", at_most=1.1, detail=detail)


def run() -> Iterator[Row]:
    events = layouts.random_events(EVENTS, seed=7, step_us=2)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from event_readers(folder, events)
        yield from event_writers(folder, events)
        yield from frame_files(folder)
        yield from growth(folder, events[: EVENTS // 2])
