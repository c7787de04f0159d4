"""Event Stream (.es) files of DVS and ATIS sensors."""

import struct
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from seaglint.config.input import InputSettings
from seaglint.data import Events
from seaglint.drivers.events import decoders
from seaglint.drivers.files import EventFile
from seaglint.errors import SeaglintError

_HEADER = struct.Struct("<12xB2xBHH")
_DVS, _ATIS = 1, 2


class EventStreamFile(EventFile):
    def __init__(self, file: BinaryIO, settings: InputSettings) -> None:
        super().__init__(file, settings)
        version, self.type, width, self.rows = _HEADER.unpack(self.read_exactly(_HEADER.size))
        if version != 2 or self.type not in (_DVS, _ATIS):
            raise SeaglintError(
                f"{self.name} is an Event Stream of version {version} and type {self.type}; "
                "only DVS and ATIS streams of version 2 can be read"
            )
        self.set_size((width, self.rows))

    def batches(self) -> Iterator[Events]:
        state = np.array([0, self.type == _ATIS, self.rows - 1], np.int64)
        return self.decode(_HEADER.size, "u1", decoders.event_stream, state)
