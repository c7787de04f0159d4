"""Writers of standard formats. The file's suffix chooses the format."""

import os
import pkgutil
from pathlib import Path

from seaglint.data import Sensor
from seaglint.drivers.writers.base import Writer
from seaglint.errors import SeaglintError

__all__ = ["Writer", "open_writer", "writer_for"]

_WRITERS = {
    "events": {
        ".aedat4": "aedat4:Aedat4Writer",
        ".raw": "events:RawWriter",
        ".dat": "events:DatWriter",
        ".es": "events:EventStreamWriter",
        ".csv": "tables:CsvWriter",
        ".txt": "tables:CsvWriter",
        ".h5": "tables:Hdf5Writer",
        ".hdf5": "tables:Hdf5Writer",
        ".npz": "arrays:NpzWriter",
        ".npy": "arrays:NpyWriter",
    },
    "frames": {
        ".mkv": "frames:MatroskaWriter",
        ".tif": "frames:TiffWriter",
        ".tiff": "frames:TiffWriter",
        ".npy": "arrays:NpyWriter",
    },
}


def writer_for(path: Path, sensor: Sensor) -> type[Writer]:
    writers = _WRITERS[sensor.kind]
    if path.suffix.lower() not in writers:
        raise SeaglintError(f"cannot write {sensor.kind} to {path}: end its name with one of {', '.join(writers)}")
    return pkgutil.resolve_name(f"{__name__}.{writers[path.suffix.lower()]}")


def open_writer(path: str | os.PathLike[str], sensor: Sensor, overwrite: bool = False) -> Writer:
    """.aedat4 and .npz for events, and .mkv for frames, keep the sensor's size and every time and value exactly."""
    path = Path(path)
    writer = writer_for(path, sensor)
    try:
        file = path.open("w+b" if overwrite else "x+b")
    except FileExistsError:
        raise SeaglintError(f"{path} exists; choose another name, or add --overwrite to replace it") from None
    except OSError as error:
        raise SeaglintError(f"cannot write {path}: {str(error.strerror).lower()}") from error
    try:
        return writer(file, sensor)
    except BaseException:
        file.close()
        path.unlink()
        raise
