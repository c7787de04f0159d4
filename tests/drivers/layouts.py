"""Files built from each vendor's published layout, independently of Seaglint's readers and writers."""

import struct

import numpy as np

import seaglint
from seaglint.data import EVENT, Gap

WIDTH, HEIGHT = 346, 260


def random_events(count=3000, seed=0, start_us=1000, step_us=40, width=WIDTH, height=HEIGHT):
    """Sorted events that reach the sensor's far corner."""
    rng = np.random.default_rng(seed)
    events = np.empty(count, EVENT)
    events["t"] = start_us + np.cumsum(rng.integers(0, step_us, count))
    events["x"], events["y"], events["p"] = (rng.integers(0, limit, count) for limit in (width, height, 2))
    events["x"][0], events["y"][0] = width - 1, height - 1
    return events


def read(path, **options):
    """The closed source, and all its events or frames."""
    with seaglint.open(path, **options) as source:
        batches = [batch for batch in source.read() if not isinstance(batch, Gap)]
    return source, batches if source.kind == "frames" else np.concatenate([np.empty(0, EVENT), *batches])


def _fields(events):
    return (events[name].astype(np.int64) for name in "txyp")


def _raw_header(encoding):
    return f"% format {encoding};height={HEIGHT};width={WIDTH}\n% end\n".encode()


def _with_time_highs(rows, high, row_for):
    changes = np.flatnonzero(np.diff(high, prepend=-1))
    return np.insert(rows, changes, row_for(high[changes]), axis=0)


def _evt2_words(events):
    t, x, y, p = _fields(events)
    words = p << 28 | (t & 63) << 22 | x << 11 | y
    return _with_time_highs(words, t >> 6, lambda high: 8 << 28 | high & 0xFFFFFFF)


def evt2(events):
    return _raw_header("EVT2") + _evt2_words(events).astype("<u4").tobytes()


def evt21(events, legacy=False):
    words = _evt2_words(events)
    is_event = words >> 28 < 2
    mask = np.where(is_event, 1 << (words >> 11 & 31), 0)
    words = np.where(is_event, words & ~(31 << 11), words)
    halves = np.column_stack([words, mask] if legacy else [mask, words])
    return _raw_header("EVT21;endianness=legacy" if legacy else "EVT21") + halves.astype("<u4").tobytes()


def evt3(events):
    """A word of time or row is left out where it repeats, as a sensor does."""
    t, x, y, p = _fields(events)
    words = np.column_stack([8 << 12 | t >> 12 & 4095, 6 << 12 | t & 4095, y, 2 << 12 | p << 11 | x])
    needed = np.column_stack([np.diff(value, prepend=-1) != 0 for value in (t >> 12, t, y, np.arange(len(t)))])
    return _raw_header("EVT3") + words[needed].astype("<u2").tobytes()


def dat(events):
    t, x, y, p = _fields(events)
    header = f"% Data file containing CD events.\n% Version 2\n% Height {HEIGHT}\n% Width {WIDTH}\n".encode()
    return header + bytes([12, 8]) + np.column_stack([t, p << 28 | y << 14 | x]).astype("<u4").tobytes()


def aedat2(events):
    t, x, y, p = _fields(events)
    header = b"#!AER-DAT2.0\r\n# AEChip: eu.seebetter.ini.chips.davis.Davis346B\r\n"
    return header + np.column_stack([y << 22 | x << 12 | p << 11, t]).astype(">u4").tobytes()


def v2e_aedat(events, width=WIDTH, height=HEIGHT):
    t, x, y, p = _fields(events)
    x, y = width - 1 - x, height - 1 - y
    address = y << 11 | x << 1 | p if width == 640 else y << 22 | x << 12 | p << 11
    header = b"#!AER-DAT2.0\r\n# Made by AEDat2Output in v2e\r\n"
    return header + np.column_stack([address, t]).astype(">u4").tobytes()


def aedat3(events, per_packet=500):
    parts = [b"#!AER-DAT3.1\r\n#Format: RAW\r\n#Source 1: DAVIS346B\r\n#!END-HEADER\r\n"]
    starts = np.union1d(np.arange(0, len(events), per_packet), np.flatnonzero(np.diff(events["t"] >> 31)) + 1)
    for packet in np.split(events, starts[1:]):
        t, x, y, p = _fields(packet)
        parts.append(struct.pack("<hh6i", 1, 1, 8, 4, t[0] >> 31, *[len(t)] * 3))
        parts.append(np.column_stack([x << 17 | y << 2 | p << 1 | 1, t & 0x7FFFFFFF]).astype("<u4").tobytes())
        parts.append(struct.pack("<hh6i36x", 3, 1, 36, 4, 0, 1, 1, 1))  # an IMU sample
    return b"".join(parts)


def event_stream(events, atis=False):
    t, x, y, p = _fields(events)
    fillers, step = np.divmod(np.diff(t, prepend=0), 63 if atis else 127)
    y = HEIGHT - 1 - y
    records = np.column_stack([(step << 1 | p) << atis, x & 255, x >> 8, y & 255, y >> 8]).astype(np.uint8).ravel()
    data = np.insert(records, np.repeat(5 * np.arange(len(t)), fillers), 253 if atis else 255)
    return b"Event Stream" + struct.pack("<4BHH", 2, 0, 0, 1 + atis, WIDTH, HEIGHT) + data.tobytes()


def ecf_chunk(events):
    """The layout that packs y, x and p together, with one run for each event. Steps of time must be under 256 µs."""
    t, x, y, p = _fields(events)
    step = np.diff(t, prepend=t[0])
    long = step >= 15
    codes = np.column_stack([240 | step & 15, 240 | step >> 4, np.where(long, 1, step << 4 | 1)])
    times = codes[np.column_stack([long, long, np.ones_like(long)])]
    a, b, c, d = np.pad(y << 12 | x << 1 | p, (0, -len(t) % 4)).reshape(-1, 4).T
    places = np.column_stack([a << 8 | b & 255, b >> 8 << 16 | c & 65535, c >> 16 << 24 | d])
    return struct.pack("<Iq", len(t) << 2 | 2, t[0]) + times.astype("u1").tobytes() + places.astype("<u4").tobytes()


def metavision_hdf5(path, events, chunk=16384):
    import h5py

    stored = np.dtype({"names": list("xypt"), "formats": ["<u2", "<u2", "<i2", "<i8"], "offsets": [0, 2, 4, 8]})
    with h5py.File(path, "w") as file:
        file.attrs["geometry"] = f"{WIDTH}x{HEIGHT}"
        options = {"chunks": (chunk,), "maxshape": (None,), "compression": 0x8ECF, "allow_unknown_filter": True}
        dataset = file.create_dataset("CD/events", events.shape, stored, **options)
        for start in range(0, len(events), chunk):
            dataset.id.write_direct_chunk((start,), ecf_chunk(events[start : start + chunk]))


def v2e_hdf5(path, events):
    import h5py

    with h5py.File(path, "w") as file:
        file.create_dataset("events", data=np.column_stack(list(_fields(events))).astype("u4"), compression="gzip")


def flir(pictures, order="<"):
    """FFF frames one after another, 40 ms apart."""
    frames = []
    for index, picture in enumerate(pictures):
        camera = bytearray(2476)
        struct.pack_into(f"{order}H", camera, 0, 2)
        struct.pack_into(f"{order}II", camera, 0x384, 1_600_000_000 + index // 25, index % 25 * 40)
        record = struct.pack(f"{order}3H26x", 2, *picture.shape[::-1]) + picture.astype(f"{order}u2").tobytes()
        entries = (32, 128, len(camera)), (1, 128 + len(camera), len(record))
        frames += [b"FFF\0" + struct.pack(f"{order}16x3I32x", 100, 64, 2)]
        frames += [*(struct.pack(f"{order}H10xII12x", *entry) for entry in entries), camera, record]
    return b"".join(frames)


def random_pictures(count=12, dtype=np.uint16, shape=(24, 34), seed=0):
    return np.random.default_rng(seed).integers(0, np.iinfo(dtype).max, (count, *shape), dtype, endpoint=True)


def video(path, pictures, codec="ffv1", pix_fmt=None, rate=25, **options):
    import av

    stored = "gray" if pictures.dtype == np.uint8 else "gray16le"
    with av.open(str(path), "w", **options) as container:
        height, width = pictures.shape[1:]
        stream = container.add_stream(codec, rate=rate, width=width, height=height, pix_fmt=pix_fmt or stored)
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format=stored)))
        container.mux(stream.encode())
