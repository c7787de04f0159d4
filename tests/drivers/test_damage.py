"""Seeded cuts and corruptions of every format: the result is data or a clear error, in bounded time and memory."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import seaglint
from seaglint.data import Frame, Gap, Sensor
from seaglint.drivers.writers import open_writer
from tests.drivers import layouts


def make_samples(folder):
    import tifffile

    events, pictures = layouts.random_events(400), layouts.random_pictures(5)
    for name in ("evt2", "evt21", "evt3", "dat", "aedat2", "v2e_aedat", "aedat3", "event_stream"):
        (folder / name).write_bytes(getattr(layouts, name)(events))
    for suffix in ("aedat4", "csv", "npy", "npz", "h5"):
        with open_writer(folder / f"events.{suffix}", Sensor("events", layouts.WIDTH, layouts.HEIGHT)) as writer:
            for part in np.split(events, 4):
                writer.write(part)
    layouts.metavision_hdf5(folder / "ecf", events, chunk=100)
    layouts.v2e_hdf5(folder / "v2e_hdf5", events)
    (folder / "flir").write_bytes(layouts.flir(pictures))
    np.save(folder / "frames.npy", pictures)
    tifffile.imwrite(folder / "frames.tif", pictures, compression="lzw")
    layouts.video(folder / "frames.mkv", pictures)
    layouts.video(folder / "frames.mp4", pictures, "libx264", "yuv420p")


def damaged(data, rng):
    data = bytearray(data)
    if rng.random() < 0.3:
        return data[: int(len(data) ** rng.random())]
    for _ in range(rng.choice([1, 3, 30])):
        at = int(len(data) ** rng.random() if rng.random() < 0.5 else len(data) * rng.random())  # headers most
        length = min(rng.choice([1, 1, 4, 8]), len(data) - at)
        data[at : at + length] = (rng.bytes(length), b"\xff" * length, bytes(length))[rng.integers(3)]
    return data


def read_all(path):
    with seaglint.open(path) as source:
        newest = -np.inf
        for batch in source.read():
            if isinstance(batch, Gap):
                newest = -np.inf
            elif isinstance(batch, Frame):
                assert batch.pixels.shape == (source.height, source.width) and batch.t_us > newest
                newest = batch.t_us
            else:
                assert batch["x"].max() < source.width and batch["y"].max() < source.height
                assert batch["t"][0] >= newest and (np.diff(batch["t"]) >= 0).all() and batch["p"].max() <= 1
                newest = batch["t"][-1]


def main(folder, seeds):
    """Runs in a process of its own, so that a library's crash fails the test and names the case."""
    make_samples(folder)
    samples = {path.name: path.read_bytes() for path in sorted(folder.iterdir())}
    for name, data in samples.items():
        for seed in seeds:
            print(name, seed, end=" ", flush=True)
            (folder / "damaged").write_bytes(damaged(data, np.random.default_rng(seed)))
            try:
                read_all(folder / "damaged")
                print("data")
            except seaglint.SeaglintError as error:
                assert str(folder / "damaged") in str(error) and "\n" not in str(error)
                print("error")
            peak_kb = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
            assert int(peak_kb) < 1_000_000  # `getrusage` would count the memory of the process that started this


@pytest.mark.timeout(280)
def test_damage_gives_data_or_a_clear_error(tmp_path):
    command = [sys.executable, "-m", "tests.drivers.test_damage", tmp_path, "0", "60"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2], timeout=270)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout[-100:]
    assert result.stdout.count("data") > 300 and result.stdout.count("error") > 100


if __name__ == "__main__":
    main(Path(sys.argv[1]), range(int(sys.argv[2]), int(sys.argv[3])))
