"""Works out which columns of a table hold t, x, y and p, and the unit of t. Text, NumPy and HDF5 files share it."""

import re
from collections.abc import Sequence

import numpy as np

from seaglint.config.input import InputSettings
from seaglint.data import EVENT, Array, Events
from seaglint.errors import SeaglintError

US_PER_TICK = {"s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3}

_NAMES = {
    "t": r"t|ts|t(ime)? ?stamps?|times?",
    "x": r"xs?|col(umn)?",
    "y": r"ys?|row",
    "p": r"ps?|pols?|polarity|polarities|on( ?off)?|sign",
}
_UNITS = {
    "s": r"s|secs?|seconds?",
    "ms": r"ms|msecs?|milliseconds?",
    "us": r"[uµμ]s|usecs?|microseconds?",
    "ns": r"ns|nsecs?|nanoseconds?",
}


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def order_by_name(names: Sequence[str]) -> list[int] | None:
    """Where t, x, y and p are among names such as "Timestamp [us]" or "x@320", if each is there once."""
    order = []
    for pattern in _NAMES.values():
        matching = [
            index
            for index, name in enumerate(names)
            if re.fullmatch(rf"((event|pixel|pos|addr|address) )?({pattern})( .*)?", " ".join(_words(name)))
        ]
        exact = [index for index in matching if len(_words(names[index])) == 1]
        if len(exact or matching) != 1:
            return None
        order += exact or matching
    return order if len(set(order)) == 4 else None


def order_by_values(sample: Array, settings: InputSettings, file: str) -> list[int]:
    """The order that the user gave, else the one that the first rows leave: time rises, and polarity has two values."""
    if settings.columns:
        if len(settings.columns.rstrip("_")) > sample.shape[1]:
            raise SeaglintError(f"input.columns is '{settings.columns}', but {file} has {sample.shape[1]} columns")
        return [settings.columns.index(letter) for letter in "txyp"]
    sample = sample.astype(float)

    def fits(t: Array, x: Array, y: Array, p: Array) -> bool:
        places = np.stack([x, y])
        return bool(
            _rises(t)
            and np.count_nonzero((places == np.rint(places)) & (places >= 0) & (places < 65536)) >= 0.8 * places.size
            and (np.isin(p, (0, 1, -1)).all() or np.isin(p, (0, 255)).all())
        )

    usual = ["txyp", "xypt", "xytp", "tpxy", "pxyt", "ptxy"] if sample.shape[1] >= 4 else []
    orders = [[name.index(letter) for letter in "txyp"] for name in usual]
    fitting = [order for order in orders if fits(*sample.T[order])]
    if len(fitting) > 1 and len(sample):  # a pixel that stands still or sweeps along also rises, but time goes further
        reach = [np.ptp(sample[:, order[0]]) if _whole(sample[:, order[0]]) else np.inf for order in fitting]
        fitting = [order for order, far in zip(fitting, reach, strict=True) if far == max(reach)]
    if (len(fitting) > 1 and orders[0] not in fitting) or not fitting:
        raise SeaglintError(
            f"cannot tell which columns of {file} hold the time, x, y and polarity of events sorted by time; "
            "give their order, as in --set input.columns=xypt"
        )
    return fitting[0]


def _rises(times: Array) -> bool:
    """Whether times rise on the whole, even if neighbours are out of order or the clock jumps."""
    spaced = times[:: max(1, len(times) // 50)]
    return bool(np.count_nonzero(np.diff(spaced) < 0) <= len(spaced) // 6)


def _whole(values: Array) -> bool:
    return bool(np.all((np.abs(values - np.rint(values)) < 1e-7) | np.isnan(values)))


def unit_by_name(name: str) -> str | None:
    words = _words(name)[1:]
    return next((unit for unit, pattern in _UNITS.items() if any(re.fullmatch(pattern, word) for word in words)), None)


def unit_by_values(times: Array, file: str, notes: list[str], finer_than_ms: bool = False) -> str:
    """Whole numbers are microseconds and fractions are seconds, unless their size shows a date in another unit."""
    times = times[np.isfinite(times)].astype(float)
    typical = np.median(times) if len(times) else 0
    if typical > 1e17:
        return "ns"
    if _whole(times):
        return "us"
    if typical > 1e11:
        return "us" if typical > 1e14 else "ms"
    if typical < 1e9 and not finer_than_ms and _whole(times * 1000) and (len(times) > 1000 or times.max() > 60):
        raise SeaglintError(
            f"the times in {file}, such as {times[-1]:.3f}, may be seconds or milliseconds; "
            "say which with --set input.time_unit=s or --set input.time_unit=ms"
        )
    notes.append(f"the times in {file} are read as seconds (to change that: --set input.time_unit=ms, us or ns)")
    return "s"


def as_events(t: Array, x: Array, y: Array, p: Array, unit: str = "us") -> Events:
    """Places and times that fit no event become ones that `ordering` counts and leaves out."""
    events = np.empty(len(t), EVENT)
    if t.dtype.kind == "f" or unit in ("s", "ms"):
        with np.errstate(all="ignore"):
            t = np.rint(t.astype(float) * US_PER_TICK[unit])
        t = np.where(np.abs(t) < 2.0**62, t, 2.0**62)
    elif unit == "ns":
        t = (t.astype(np.int64) + 500) // 1000
    events["t"] = t
    for name, place in (("x", x), ("y", y)):
        if place.dtype.kind == "f":
            place = np.rint(place)
        if place.dtype != np.uint16 and len(place) and not (place.min() >= 0 and place.max() < 65536):
            place = np.where((place >= 0) & (place <= 65535), place, np.uint16(65535))
        events[name] = place
    events["p"] = (p.view(np.int32) if p.dtype == np.uint32 else p) > 0  # old v2e stored -1 without its sign
    return events
