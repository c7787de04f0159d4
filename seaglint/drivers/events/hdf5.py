"""Events in HDF5, as Metavision, v2e and the common data sets lay them out."""

import os
import re
from contextlib import suppress
from typing import Any, BinaryIO

import numpy as np

from seaglint.config.input import InputSettings
from seaglint.data import EVENT, Events
from seaglint.drivers.events import ecf
from seaglint.drivers.events.table import EventTable
from seaglint.errors import SeaglintError, require

_SIZE = rb"(\d{1,4})x(\d{1,4})"
_HEAP_WITHIN = 1 << 20
_MAX_NODES = 1000
_MAX_CHUNK = 1 << 28


class Hdf5File(EventTable):
    def __init__(self, file: BinaryIO, settings: InputSettings) -> None:
        h5py = require("h5py", "hdf5", f"{file.name} is an HDF5 file, and reading it")
        with suppress(ImportError):
            import hdf5plugin  # noqa: F401  (adds Blosc and Zstandard where it is installed)
        self.hdf5 = h5py.File(file.name, "r", locking=False)
        arrays: dict[str, Any] = {}

        def collect(name: str, node: Any) -> bool | None:
            if isinstance(node, h5py.Dataset) and node.shape is not None and not node.dtype.hasobject:
                arrays[name] = node
            return len(arrays) >= _MAX_NODES or None

        try:
            self.hdf5.visititems(collect)
            if "CD/events" in arrays:
                events = arrays["CD/events"]
                arrays = {"CD/events": _EcfEvents(events) if str(ecf.FILTER) in events._filters else events}
            super().__init__(file, settings, arrays, _stated_size(self.hdf5.attrs, file))
        except BaseException:
            self.hdf5.close()
            raise

    def _find(self, arrays: Any) -> tuple[list[Any], list[Any], str]:
        found = super()._find(arrays)
        for array in found[0]:
            if not isinstance(array, _EcfEvents):
                self._check_stored(array)
        return found

    def _check_stored(self, array: Any) -> None:
        """HDF5 makes up zeros for what was never written, so a damaged length would be read without end."""
        chunk_bytes = array.dtype.itemsize * np.prod(array.chunks or 1, dtype=float)
        stored = array.id.get_num_chunks() * chunk_bytes if array.chunks else array.id.get_storage_size()
        if array.nbytes > stored or chunk_bytes > _MAX_CHUNK:
            raise SeaglintError(f"{self.name} is damaged: it does not hold all of '{array.name}'")

    def close(self) -> None:
        self.hdf5.close()
        super().close()


def _stated_size(attributes: Any, file: BinaryIO) -> tuple[int, int] | None:
    """HDF5 can hang, or allocate gigabytes, on a damaged value of variable length, so it is never asked for one."""
    fixed = {
        name: attributes[name]
        for name in ("geometry", "width", "height")
        if name in attributes and not attributes.get_id(name).dtype.hasobject
    }
    size = None
    if "width" in fixed and "height" in fixed:
        return int(np.ravel(fixed["width"])[0]), int(np.ravel(fixed["height"])[0])
    if "geometry" in fixed:
        size = re.search(_SIZE, np.asarray(fixed["geometry"]).tobytes())
    elif "geometry" in attributes:  # the text lies in a heap near one end of the file, after its eight-byte length
        ends = file.read(_HEAP_WITHIN)
        file.seek(max(file.tell(), file.seek(0, os.SEEK_END) - _HEAP_WITHIN))
        size = re.search(rb"[\3-\x09]\0{7}" + _SIZE, (ends + file.read()).partition(b"GCOL")[2])
    return (int(size[1]), int(size[2])) if size else None


class _EcfEvents:
    """Slices of a dataset whose chunks are unpacked here and not by HDF5."""

    dtype = EVENT

    def __init__(self, dataset: Any) -> None:
        self.dataset, self.shape, self.chunk = dataset, dataset.shape, dataset.chunks[0]

    def __getitem__(self, rows: slice) -> Events:
        start, stop, _ = rows.indices(self.shape[0])
        events, done = np.empty(stop - start, EVENT), 0
        with suppress(ValueError, OSError, RuntimeError):  # a damaged chunk makes the slice short, which is noticed
            for first in range(start - start % self.chunk, stop, self.chunk):
                unpacked = ecf.unpack(self.dataset.id.read_direct_chunk((first,))[1])
                part = unpacked[max(start - first, 0) : min(stop - first, self.chunk)]
                events[done : done + len(part)].view(np.uint8)[:] = part.view(np.uint8)
                done += len(part)
        return events[:done]
