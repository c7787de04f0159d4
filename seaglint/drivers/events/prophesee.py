"""Prophesee's RAW (EVT2, EVT2.1 and EVT3) and DAT files. Both begin with lines of `% key value`."""

import re
from collections.abc import Iterator
from typing import BinaryIO

from seaglint.config.input import InputSettings
from seaglint.data import Events
from seaglint.drivers.events import decoders
from seaglint.drivers.files import EventFile
from seaglint.errors import SeaglintError

_SIZE_BY_PLUGIN = {
    r"gen4|imx63[67]|imx64[67]": (1280, 720),
    r"gen3": (640, 480),
    r"genx320": (320, 320),
}
_ENCODINGS = {"2": "evt2", "20": "evt2", "21": "evt21", "3": "evt3", "30": "evt3"}


class PropheseeFile(EventFile):
    def __init__(self, file: BinaryIO, settings: InputSettings) -> None:
        super().__init__(file, settings)
        lines = (line.lower().partition(" ") for line in self.header_lines(b"% ", last=(b"% end",)))
        header = {key: value.strip() for key, _, value in lines}
        encoding, *options = header.get("format", "").split(";")
        self.header = header | {key: value for key, _, value in (option.partition("=") for option in options)}
        self.encoding = encoding or header.get("evt")
        self.start = file.tell()
        self.t0 = int(header.get("t0", 0))
        if not (self.encoding or {"version", "data", "height"} & header.keys()):
            raise SeaglintError(f"the header of {self.name} does not name its encoding (such as '% evt 3.0')")
        self.set_size(self._stated_size())

    def _stated_size(self) -> tuple[int, int] | None:
        if "width" in self.header and "height" in self.header:
            return int(self.header["width"]), int(self.header["height"])
        if "geometry" in self.header:
            width, height = self.header["geometry"].split("x")
            return int(width), int(height)
        plugin = self.header.get("plugin_name", "")
        return next((size for name, size in _SIZE_BY_PLUGIN.items() if re.search(name, plugin)), None)

    def batches(self) -> Iterator[Events]:
        for events in self._raw(self.encoding) if self.encoding else self._dat():
            if self.t0:
                events["t"] += self.t0
            yield events

    def _raw(self, encoding: str) -> Iterator[Events]:
        name = _ENCODINGS.get(encoding.removeprefix("evt").replace(".", ""))
        if name is None:
            raise SeaglintError(f"{self.name} is encoded as '{encoding}'; only EVT2, EVT2.1 and EVT3 can be read")
        state = decoders.raw_state()
        if name == "evt21":
            state[decoders.X] = self.header.get("endianness") == "legacy"
        try:
            yield from self.decode(self.start, "<u2" if name == "evt3" else "<u4", getattr(decoders, name), state)
        finally:
            if state[decoders.UNTIMED]:
                self.losses["events_mistimed"] += int(state[decoders.UNTIMED])

    def _dat(self) -> Iterator[Events]:
        self.file.seek(self.start)
        kind, size = self.read_exactly(2)
        if kind not in (0, 12) or size != 8:
            raise SeaglintError(f"{self.name} holds no camera events (its records are of type {kind} and {size} bytes)")
        if self.header.get("version", "1") == "1":
            state = decoders.pair_state(time_first=True, x=(0, 9), y=(9, 8), p_bit=17)
        else:
            state = decoders.pair_state(time_first=True, x=(0, 14), y=(14, 14), p_bit=28)
        return self.decode(self.start + 2, "<u4", decoders.pairs, state)
