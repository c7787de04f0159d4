"""jAER's AEDAT 2, as cameras and v2e write it, and cAER's AEDAT 3."""

import re
import struct
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from seaglint.config.input import InputSettings
from seaglint.data import EVENT, Array, Events
from seaglint.drivers.events import decoders
from seaglint.drivers.files import BATCH, SIZE_OPTIONS, EventFile
from seaglint.errors import SeaglintError

_SIZE_BY_CHIP = {
    r"dvs128|tmpdiff128|davis128|edvs": (128, 128),
    r"davis240|sbret": (240, 180),
    r"davis346": (346, 260),
    r"davis208": (208, 192),
    r"davis640|dvs640|dvxplorer(?!.?lite)": (640, 480),
}
_PACKET = struct.Struct("<hhIIIIII")


def _size_of(chip: str) -> tuple[int, int] | None:
    return next((size for name, size in _SIZE_BY_CHIP.items() if re.search(name, chip)), None)


class Aedat2File(EventFile):
    """Pairs of an address and a time. The chip decides the address's layout."""

    def __init__(self, file: BinaryIO, settings: InputSettings) -> None:
        super().__init__(file, settings)
        lines = self.header_lines(b"#", last=(b"#End Of ASCII Header",))
        self.start = file.tell()
        if not lines or not lines[0].startswith("!AER-DAT2"):
            raise SeaglintError(f"{self.name} is in a version of AEDAT that cannot be read; 2, 3 and 4 can")
        chip = next((line.lower() for line in lines if line.startswith("AEChip:")), "")
        by_v2e = any(" in v2e" in line for line in lines[:3])
        self.flipped = False
        self.layout = self._layout(chip, by_v2e)
        stated = _size_of(chip)
        if by_v2e and not settings.width:  # v2e flips both axes, and writes only three sizes
            stated = self._v2e_size()
        self.set_size(stated)
        self.flipped = by_v2e

    def _layout(self, chip: str, by_v2e: bool) -> str:
        if re.search(r"dvs128|tmpdiff128|edvs", chip):
            return "dvs128"
        if "dvs640" in chip:
            return "dvs640"
        if re.search(r"davis|sbret|dvxplorer", chip):
            return "davis"
        if chip:
            raise SeaglintError(f"the addresses of {self.name} cannot be decoded for its chip ({chip})")
        data = self.file.read(1 << 16)
        addresses = np.frombuffer(data, ">u4", len(data) // 4)[::2]
        if by_v2e:
            return "dvs640" if (addresses & 0x3FF).any() else "davis"
        return "davis" if (addresses >> 16).any() else "dvs128"

    def _v2e_size(self) -> tuple[int, int]:
        if self.layout == "dvs640":
            return 640, 480
        width, height = self.extent()
        if width > 240 or height > 180:
            return 346, 260
        self.notes.append(f"{self.name} does not state its size; v2e's 240 × 180 is assumed ({SIZE_OPTIONS})")
        return 240, 180

    def batches(self) -> Iterator[Events]:
        state = {  # the tested bits mark frame samples, the IMU and triggers
            "davis": decoders.pair_state(False, x=(12, 10), y=(22, 9), p_bit=11, tested=1 << 31 | 1 << 10),
            "dvs128": decoders.pair_state(False, x=(1, 7), y=(8, 7), p_bit=0, tested=1 << 15),
            "dvs640": decoders.pair_state(False, x=(1, 10), y=(11, 10), p_bit=0),
        }[self.layout]
        for events in self.decode(self.start, ">u4", decoders.pairs, state):
            if self.flipped:
                events["x"], events["y"] = self.width - 1 - events["x"], self.height - 1 - events["y"]
            yield events


class Aedat3File(EventFile):
    """Packets of one type of event each. Only polarity events are read, from the first source that has them."""

    def __init__(self, file: BinaryIO, settings: InputSettings) -> None:
        super().__init__(file, settings)
        header = "\n".join(self.header_lines(b"#", last=(b"#!END-HEADER",))).lower()
        self.start = file.tell()
        if re.search(r"(?m)^format: (?!raw)", header):
            raise SeaglintError(f"{self.name} is a compressed AEDAT 3 file; only the RAW format can be read")
        self.set_size(_size_of(" ".join(re.findall(r"(?m)^-?source -?\d+: (.*)", header))))

    def batches(self) -> Iterator[Events]:
        waiting, epoch = bytearray(), 0
        try:
            for overflows, data in self._packets():
                if waiting and (overflows != epoch or len(waiting) >= 8 * BATCH):
                    yield _polarity_events(waiting, epoch)
                    waiting.clear()
                waiting += data
                epoch = overflows
        except EOFError:
            if len(waiting) >= 8:
                yield _polarity_events(waiting, epoch)
            raise
        yield _polarity_events(waiting, epoch)

    def _packets(self) -> Iterator[tuple[int, bytes]]:
        """Polarity events, at most a batch at a time, with the number of times that their 31-bit clock has wrapped."""
        position, chosen = self.file.seek(self.start), None
        while position < self.size:
            kind, source, size, time_offset, overflows, capacity, number, _ = _PACKET.unpack(self.read_exactly(28))
            if number > capacity or not time_offset < size or (kind == 1 and size != 8):
                raise EOFError("a packet's header makes no sense")
            position += 28 + size * capacity
            if kind == 1 and chosen in (None, source):
                chosen = source
                for first in range(0, min(number, self.size // 8), BATCH):
                    yield overflows, self.file.read(8 * min(BATCH, number - first))
            if position > self.size:
                raise EOFError("it ends within a packet")
            self.file.seek(position)


def _polarity_events(data: bytearray, overflows: int) -> Events:
    words: Array = np.frombuffer(data, "<u4", len(data) // 8 * 2)
    events = np.empty(len(words) // 2, EVENT)
    state = decoders.pair_state(False, x=(17, 15), y=(2, 15), p_bit=1, tested=1, expected=1)  # bit 0: valid
    events = events[: decoders.pairs(words, state, events)[1]]
    if overflows:
        events["t"] += overflows << 31
    return events
