"""AEDAT 4, without the optional index, so that the file is whole after every packet and memory stays flat."""

import struct
from typing import BinaryIO

import lz4.frame
import numpy as np

from seaglint.data import Events, Sensor
from seaglint.drivers.events.aedat4 import MAGIC, STORED_EVENT
from seaglint.drivers.writers.base import Writer

_PACKET_EVENTS = 1 << 14
_DESCRIPTION = """<dv version="2.0">
    <node name="outInfo" path="/outInfo/">
        <node name="0" path="/outInfo/0/">
            <attr key="compression" type="string">LZ4</attr>
            <attr key="originalModuleName" type="string">seaglint</attr>
            <attr key="originalOutputName" type="string">events</attr>
            <attr key="typeDescription" type="string">Events</attr>
            <attr key="typeIdentifier" type="string">EVTS</attr>
            <node name="info" path="/outInfo/0/info/">
                <attr key="sizeX" type="int">{0.width}</attr>
                <attr key="sizeY" type="int">{0.height}</attr>
                <attr key="source" type="string">seaglint</attr>
            </node>
        </node>
    </node>
</dv>
"""


class Aedat4Writer(Writer):
    def __init__(self, file: BinaryIO, sensor: Sensor) -> None:
        super().__init__(file, sensor)
        text = _DESCRIPTION.format(sensor).encode()
        # Root offset, identifier, field offsets, then the table: LZ4, no index, and the description.
        header = struct.pack("<I4s2x5HiiqII", 20, b"IOHE", 10, 20, 4, 8, 16, 10, 1, -1, 4, len(text))
        header += text + bytes(4 - len(text) % 4)
        file.write(MAGIC + struct.pack("<I", len(header)) + header)
        file.flush()

    def _write(self, batch: Events) -> None:
        for start in range(0, len(batch), _PACKET_EVENTS):
            events = batch[start : start + _PACKET_EVENTS]
            packet = np.zeros(2 + len(events), STORED_EVENT)
            packet[2:] = events
            # Length, root offset, identifier, field offsets, then the table with its one list.
            struct.pack_into("<II4s2x3HiII", packet.data, 0, packet.nbytes - 4, 16, b"EVTS", 6, 8, 4, 6, 4, len(events))
            # Checking the packed bytes finds the same damage as checking the content, in half the time.
            packed = lz4.frame.compress(packet.view(np.uint8).data, block_checksum=True)
            self.file.write(struct.pack("<iI", 0, len(packed)) + packed)
