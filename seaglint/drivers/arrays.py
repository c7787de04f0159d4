"""NumPy's .npy and .npz files, of events or frames. They are read piece by piece, and never unpickled."""

import math
import struct
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy

from seaglint.config.input import InputSettings
from seaglint.data import Array
from seaglint.drivers.checked import check_size
from seaglint.drivers.frames.stills import Stills
from seaglint.drivers.source import Source
from seaglint.errors import SeaglintError

_MAX_SLICE = 1 << 28
_LOCAL_HEADER = struct.Struct("<8xH16xHH")


def open_arrays(file: BinaryIO, settings: InputSettings) -> Source:
    cut = False
    if file.read(2) != b"PK":
        arrays = {"array": StoredArray(partial(_Cursor, file))}
    else:
        try:
            archive = zipfile.ZipFile(file)
            members: dict[str, Any] = {name: partial(archive.open, name) for name in archive.namelist()[:100]}
        except zipfile.BadZipFile:
            members, cut = dict([_first_member(file)]), True
        arrays = {name[:-4]: StoredArray(member) for name, member in members.items() if name.endswith(".npy")}
    source = _open(file, settings, arrays)
    if cut:
        source.cut_short("the archive has no index")
    return source


def _open(file: BinaryIO, settings: InputSettings, arrays: dict[str, Any]) -> Any:
    tables = [
        array for array in arrays.values() if array.dtype.names or (len(array.shape) == 2 and array.shape[1] <= 8)
    ]
    pictures = [array for array in arrays.values() if len(array.shape) in (2, 3, 4) and min(array.shape[1:3]) > 1]
    if not tables and len(pictures) == 1 and "x" not in arrays:
        return FrameArray(file, settings, pictures[0])
    if arrays and all(array.dtype.hasobject for array in arrays.values()):
        raise SeaglintError(f"{file.name} holds pickled Python objects, which are never loaded; save plain arrays")
    from seaglint.drivers.events.table import EventTable

    return EventTable(file, settings, {name: array for name, array in arrays.items() if not array.dtype.hasobject})


def _first_member(file: BinaryIO) -> tuple[str, Callable[[], Any]]:
    """An archive's index comes last, so of one that is cut short only the first member can be found."""
    file.seek(0)
    compression, name_length, extra_length = _LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))
    member = zipfile.ZipInfo(file.read(name_length).decode())
    member.compress_type, member.compress_size, member.file_size, member.CRC = compression, 2**62, 2**62, 0
    start = _LOCAL_HEADER.size + name_length + extra_length
    return member.filename, lambda: zipfile.ZipExtFile(_Cursor(file, start), "r", member)  # type: ignore[call-overload]


class _Cursor:
    """A place of its own in a shared file."""

    def __init__(self, file: BinaryIO, position: int = 0) -> None:
        self.file, self.position = file, position

    def read(self, length: int) -> bytes:
        self.file.seek(self.position)
        data = self.file.read(length)
        self.position += len(data)
        return data

    read1 = read

    def seek(self, position: int) -> None:
        self.position = position

    def tell(self) -> int:
        return self.position

    def seekable(self) -> bool:
        return True


class StoredArray:
    """An array in .npy form that can be sliced along its first axis. A slice past a cut comes back short."""

    def __init__(self, open_stream: Callable[[], Any]) -> None:
        stream = open_stream()
        read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
        self.shape, self.by_column, self.dtype = read_header(stream)
        self.start, self.streams = stream.tell(), [stream]
        if len(self.shape) == 2 and self.shape[0] == 4 and self.shape[1] > 8:  # a row for each of t, x, y and p
            self.shape, self.by_column = self.shape[::-1], not self.by_column
        if self.by_column and len(self.shape) == 2 and self.shape[1] <= 8:
            self.streams += [open_stream() for _ in range(self.shape[1] - 1)]

    def __getitem__(self, rows: slice | tuple[()]) -> Array:
        if not isinstance(rows, slice):
            whole = self._read(self.streams[0], 0, math.prod(self.shape), 1)
            return whole.reshape(self.shape, order="F" if self.by_column else "C")
        start, stop, _ = rows.indices(self.shape[0])
        if len(self.streams) > 1:
            parts = [
                self._read(stream, column * self.shape[0] + start, stop - start, 1)
                for column, stream in enumerate(self.streams)
            ]
            return np.stack([part[: len(parts[-1])] for part in parts], axis=1)
        row = math.prod(self.shape[1:])
        return self._read(self.streams[0], start * row, stop - start, row).reshape(-1, *self.shape[1:])

    def _read(self, stream: Any, first_item: int, rows: int, row_items: int) -> Array:
        row_bytes = row_items * self.dtype.itemsize
        if rows * row_bytes > _MAX_SLICE:
            raise ValueError("its records are too large")
        data = bytearray()
        for step in (_MAX_SLICE, 64):  # a cut archive gives up the last of its data only in small steps
            with suppress(EOFError):
                stream.seek(self.start + first_item * self.dtype.itemsize + len(data))
                while (missing := rows * row_bytes - len(data)) and (part := stream.read1(min(missing, step))):
                    data += part
        return np.frombuffer(data, self.dtype, len(data) // row_bytes * row_items)


class FrameArray(Stills):
    """One picture, or a stack of them along the first axis."""

    def __init__(self, file: BinaryIO, settings: InputSettings, array: StoredArray) -> None:
        super().__init__(file, settings)
        self.array = array
        self.single = len(array.shape) == 2
        height, width = array.shape if self.single else array.shape[1:3]
        check_size(f"each frame of {self.name}", width, height)
        if array.by_column and not self.single:
            raise SeaglintError(f"{self.name} is in Fortran order; save np.ascontiguousarray(frames) instead")
        self.describe_by_first(1 if self.single else array.shape[0])

    def pictures(self) -> Iterator[Array]:
        for index in range(self.length):
            pictures = self.array[()][None] if self.single else self.array[index : index + 1]
            if not len(pictures):
                raise EOFError(f"it holds {index} of its {self.length} frames")
            yield pictures[0]
