"""Fills the cache of the readers' kernels ahead of time, for installations that cannot write it later."""

import numpy as np

from seaglint.data import EVENT
from seaglint.drivers.events import decoders, ecf
from seaglint.drivers.events.aedat4 import STORED_EVENT
from seaglint.drivers.events.ordering import sift
from seaglint.drivers.events.plain_rows import parse_plain


def compile_kernels() -> None:
    events, data = np.zeros(64, EVENT), bytes(64)
    sift(events, 1, 1, 0, 0, 0)
    decoders.repack(np.frombuffer(data, STORED_EVENT), events)
    decoders.event_stream(np.frombuffer(data, "u1"), np.zeros(3, np.int64), events)
    for decoder, word in ((decoders.evt2, "u4"), (decoders.evt21, "u4"), (decoders.evt3, "u2")):
        decoder(np.frombuffer(data, word), decoders.raw_state(), events)
    for words in (np.frombuffer(data, "u4"), np.zeros(2, "u4")):  # read-only and writable arrays differ to numba
        decoders.pairs(words, decoders.pair_state(True, (0, 1), (1, 1), 2), events)
    parse_plain("\n", ",", [0, 1, 2, 3], "us")
    for flags in range(3):
        ecf.unpack(bytes([flags]) + data)
