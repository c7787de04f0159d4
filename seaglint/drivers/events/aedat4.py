"""AEDAT 4: a header, then compressed packets of several streams, each packet a FlatBuffer."""

import struct
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, BinaryIO
from xml.etree import ElementTree

import lz4.frame
import numpy as np

from seaglint.config.input import InputSettings
from seaglint.data import EVENT, Events, Gap
from seaglint.drivers.events.decoders import repack
from seaglint.drivers.files import MAX_HEADER, EventFile
from seaglint.errors import SeaglintError

MAGIC = b"#!AER-DAT4.0\r\n"
STORED_EVENT = np.dtype({"names": list("txyp"), "formats": ["<i8", "<i2", "<i2", "u1"], "itemsize": 16})
MAX_PACKET = 1 << 28
_GATHERED_BYTES = 1 << 18


class Aedat4File(EventFile):
    def __init__(self, file: BinaryIO, settings: InputSettings) -> None:
        super().__init__(file, settings)
        file.seek(len(MAGIC))
        header = self.read_exactly(min(_number("<I", self.read_exactly(4), 0), MAX_HEADER))
        self.start = file.tell()
        compression, table, description = (_field(header, index) for index in range(3))
        self.compression = _number("<i", header, compression) if compression else 0
        self.end = _number("<q", header, table) if table else -1  # -1 until the recorder closes the file
        streams = [
            stream
            for stream in ElementTree.fromstring(bytes(_vector(header, description, 1))).iterfind(
                "*[@name='outInfo']/*"
            )
            if stream.findtext("attr[@key='typeIdentifier']") == "EVTS"
        ]
        if not streams:
            raise SeaglintError(f"{self.name} has no stream of events")
        first = min(streams, key=lambda stream: int(stream.attrib["name"]))
        if len(streams) > 1:
            self.notes.append(f"{self.name} has {len(streams)} streams of events; only the first is read")
        self.stream = int(first.attrib["name"])
        width, height = (int(first.findtext(f"*/attr[@key='size{axis}']", "0")) for axis in "XY")
        self.set_size((width, height))

    def batches(self) -> Iterator[Events | Gap]:
        waiting: list[memoryview] = []  # packets are often small, so many are converted at once
        size = 0
        try:
            for packet in self._packets():
                if not isinstance(packet, Gap):
                    waiting.append(packet)
                    size += len(packet)
                if isinstance(packet, Gap) or size >= _GATHERED_BYTES:
                    yield _events(waiting)
                    waiting, size = [], 0
                if isinstance(packet, Gap):
                    yield packet
        except EOFError:
            if waiting:
                yield _events(waiting)
            raise
        yield _events(waiting)

    def _packets(self) -> Iterator[memoryview | Gap]:
        position = self.file.seek(self.start)
        end = self.end if self.end >= self.start else self.size
        decompress = self._decompressor()
        while position != end:
            stream, length = struct.unpack("<iI", self.read_exactly(8))
            position += 8 + length
            if position > self.size or length > MAX_PACKET:
                raise EOFError("it ends within a packet")
            if stream != self.stream:
                self.file.seek(position)
                continue
            try:
                packet = memoryview(decompress(self.file.read(length)))[4:]
                if packet[4:8] != b"EVTS":
                    raise ValueError("not a packet of events")
                elements = _field(packet, 0)
                records = _vector(packet, elements, STORED_EVENT.itemsize) if elements else packet[:0]
            except Exception:  # each decompressor has errors of its own
                decompress = self._decompressor()
                self.skip_damaged("packets")
                yield Gap("a damaged packet")
            else:
                yield records

    def _decompressor(self) -> Callable[[bytes], bytes]:
        """A function that never unpacks more than `MAX_PACKET` bytes."""
        if self.compression == 0:
            return bytes
        if self.compression in (1, 2):
            return partial(_from_lz4, lz4.frame.create_decompression_context())
        import zstandard

        return partial(_from_zstd, zstandard.ZstdDecompressor())


def _from_lz4(context: Any, data: bytes) -> bytes:
    for ratio in (8, 256):  # the library allocates all that it is allowed, and LZ4 cannot exceed the second
        packet, _, whole = lz4.frame.decompress_chunk(context, data, min(ratio * len(data), MAX_PACKET))
        if whole:
            return packet
        lz4.frame.reset_decompression_context(context)
    raise ValueError("the packet does not end")


def _from_zstd(decompressor: Any, data: bytes) -> bytes:
    reader = decompressor.stream_reader(data)
    length = reader.read(4)
    return length + reader.read(min(_number("<I", length, 0), MAX_PACKET))


def _events(packets: list[memoryview]) -> Events:
    records = np.frombuffer(packets[0] if len(packets) == 1 else b"".join(packets), STORED_EVENT)
    events = np.empty(len(records), EVENT)
    repack(records, events)
    return events


def _number(layout: str, data: Any, position: int) -> int:
    return struct.unpack_from(layout, data, position)[0]


def _field(buffer: Any, index: int) -> int:
    """Where a field of a FlatBuffer's root table lies, or 0 if it has its default."""
    table = _number("<I", buffer, 0)
    offsets = table - _number("<i", buffer, table)
    offset = _number("<H", buffer, offsets + 4 + 2 * index) if 4 + 2 * index < _number("<H", buffer, offsets) else 0
    return offset and table + offset


def _vector(buffer: Any, field: int, item_size: int) -> memoryview:
    start = field + _number("<I", buffer, field) + 4
    end = start + _number("<I", buffer, start - 4) * item_size
    if end > len(buffer):
        raise ValueError("a list runs past its packet")
    return memoryview(buffer)[start:end]
