"""Events as CSV and as HDF5."""

from typing import BinaryIO

import numpy as np

from seaglint.data import EVENT, Events, Sensor
from seaglint.drivers.files import BATCH
from seaglint.drivers.writers.base import Writer
from seaglint.errors import require


class CsvWriter(Writer):
    """Microseconds, under the header that faery uses to carry the sensor's size."""

    def __init__(self, file: BinaryIO, sensor: Sensor) -> None:
        super().__init__(file, sensor)
        file.write(f"t,x@{sensor.width},y@{sensor.height},on\n".encode())

    def _write(self, batch: Events) -> None:
        for start in range(0, len(batch), BATCH):
            events = batch[start : start + BATCH]
            table = np.column_stack([events[name] for name in "txyp"])
            self.file.write(b"%d,%d,%d,%d\n" * len(table) % tuple(table.ravel().tolist()))


class Hdf5Writer(Writer):
    """Records in `CD/events`, as Metavision lays them out but without its compression."""

    survives_kill = False

    def __init__(self, file: BinaryIO, sensor: Sensor) -> None:
        super().__init__(file, sensor)
        self.hdf5 = require("h5py", "hdf5", "writing HDF5").File(file, "w")
        self.hdf5.attrs["geometry"] = np.bytes_(f"{sensor.width}x{sensor.height}")
        self.events = self.hdf5.create_dataset("CD/events", (0,), EVENT, maxshape=(None,), chunks=(BATCH // 4,))

    def _write(self, batch: Events) -> None:
        self.events.resize((self.count + len(batch),))
        self.events[self.count :] = np.asarray(batch).view(EVENT)

    def _finish(self) -> None:
        self.hdf5.close()
