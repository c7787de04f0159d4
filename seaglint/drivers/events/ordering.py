"""Puts a driver's events inside the sensor and in order of time, with a gap wherever the clock jumps."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from seaglint.data import EVENT, Events, Gap
from seaglint.drivers.checked import DISORDER_US, SILENCE_US, Checked
from seaglint.drivers.events.columns import as_events
from seaglint.kernels import kernel

MAX_BATCH = 1 << 18
_NO_TIME = -(2**63)
_BYTES = np.dtype((np.void, EVENT.itemsize))  # NumPy moves these several times faster than records


def in_order(batches: Iterable[Any], source: Checked) -> Iterator[Events | Gap]:
    """A file's batch is held until the next is seen, so that the two can be sorted together. A camera's is not."""
    held: Events | None = None
    released = _NO_TIME
    for batch in _runs(batches, source):
        if isinstance(batch, Gap):
            if held is not None:
                yield held
            held, released = None, _NO_TIME
            yield batch
            continue
        if batch["t"][0] < released:  # too late to take their place: they get the time already reached
            late = np.searchsorted(batch["t"], released)
            batch["t"][:late] = released
            source.losses["times_held"] += int(late)
        if held is not None and batch["t"][0] < held["t"][-1]:
            both = _sorted(np.concatenate([held.view(_BYTES), batch.view(_BYTES)]).view(EVENT))
            held, batch = both[: len(held)], both[len(held) :]
        ready, held = (batch, None) if source.live else (held, batch)
        if ready is not None:
            released = int(ready["t"][-1])
            yield ready
    if held is not None:
        yield held


def _runs(batches: Iterable[Any], source: Checked) -> Iterator[Events | Gap]:
    """Bounded, sorted runs of events inside the sensor."""
    newest, seen = _NO_TIME, 0
    for batch in batches:
        if isinstance(batch, Gap):
            newest = _NO_TIME
            yield batch
            continue
        if batch.dtype != EVENT:
            batch = as_events(batch["t"], batch["x"], batch["y"], batch["p"])
        rest = np.require(batch, requirements=["C", "W", "E"]).view(EVENT)
        while len(rest):
            part = rest[:MAX_BATCH]
            used, kept, mistimed, newest, unordered = sift(
                part, source.width, source.height, newest, DISORDER_US, SILENCE_US
            )
            if used > kept + mistimed:
                source.losses["events_outside"] += used - kept - mistimed
            if mistimed:
                source.losses["events_mistimed"] += mistimed
            seen += kept
            if kept:
                yield _sorted(part[:kept]) if unordered else part[:kept]
            if used < len(part):
                yield source.clock_jump(int(part["t"][used]) - newest, seen)
                newest = _NO_TIME
            rest = rest[used:]


def _sorted(events: Events) -> Events:
    return events.view(_BYTES).take(np.argsort(events["t"], kind="stable")).view(EVENT)


@kernel()
def sift(
    events: Any, width: int, height: int, newest: int, back_us: int, forward_us: int
) -> tuple[int, int, int, int, bool]:
    """Move the good events to the front, as far as the first jump of the clock.

    Returns how many were looked at, kept and mistimed, the newest time, and whether time stepped back.
    """
    kept = mistimed = 0
    unordered = False
    if newest == _NO_TIME and events[0].x < width and events[0].y < height and -(2**62) < events[0].t < 2**62:
        newest = events[0].t
    for event in events[: len(events) if newest != _NO_TIME else 0]:  # most need nothing done
        jump = np.uint64(event.t - newest) > np.uint64(forward_us)
        if jump | (event.x >= width) | (event.y >= height) | (event.p > 1):
            break
        kept, newest = kept + 1, event.t
    for index in range(kept, len(events)):
        event = events[index]
        if event.x >= width or event.y >= height:
            continue
        if not -(2**62) < event.t < 2**62:
            mistimed += 1
            continue
        if newest != _NO_TIME and not -back_us <= event.t - newest <= forward_us:
            return index, kept, mistimed, newest, unordered
        unordered |= event.t < newest
        newest = max(newest, event.t)
        if event.p > 1:
            event.p = 1
        if kept != index:
            events[kept] = event
        kept += 1
    return len(events), kept, mistimed, newest, unordered
