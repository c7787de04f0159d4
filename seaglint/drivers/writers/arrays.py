"""NumPy's .npy and .npz, written piece by piece."""

import shutil
import tempfile
import zipfile
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy

from seaglint.data import EVENT, Frame, Sensor
from seaglint.drivers.writers.base import Writer


class NpyWriter(Writer):
    def __init__(self, file: BinaryIO, sensor: Sensor) -> None:
        super().__init__(file, sensor)
        missing = "the sensor's size" if sensor.kind == "events" else "frame times"
        self.notes.append(f"{self.name} has no place for {missing}")
        self._write_header(0)

    def _write(self, batch: Any) -> None:
        data = batch.pixels[None] if isinstance(batch, Frame) else batch
        self.file.write(np.ascontiguousarray(data).view(np.uint8).data)
        self._write_header(self.count + len(data))

    def _write_header(self, length: int) -> None:
        """NumPy pads the header so that the length can grow in place."""
        sensor = self.sensor
        layout: dict[str, Any]
        if sensor.kind == "events":
            layout = {"descr": EVENT.descr, "shape": (length,)}
        else:
            layout = {"descr": "|u1" if sensor.bits == 8 else "<u2", "shape": (length, sensor.height, sensor.width)}
        self.file.seek(0)
        npy.write_array_header_1_0(self.file, layout | {"fortran_order": False})
        self.file.seek(0, 2)


class NpzWriter(Writer):
    """`events`, `width` and `height`. An array's length comes before its data, so the events wait in a scratch file."""

    survives_kill = False

    def __init__(self, file: BinaryIO, sensor: Sensor) -> None:
        super().__init__(file, sensor)
        scratch: Any = tempfile.TemporaryFile(dir=Path(file.name).parent)  # noqa: SIM115
        self.events = NpyWriter(scratch, sensor)

    def _write(self, batch: Any) -> None:
        self.events.write(batch)

    def _finish(self) -> None:
        with self.events, zipfile.ZipFile(self.file, "w") as archive:
            self.events.file.seek(0)
            with archive.open("events.npy", "w", force_zip64=True) as member:
                shutil.copyfileobj(self.events.file, member, 1 << 20)
            for name, side in (("width", self.sensor.width), ("height", self.sensor.height)):
                with archive.open(f"{name}.npy", "w") as member:
                    np.save(member, side)
