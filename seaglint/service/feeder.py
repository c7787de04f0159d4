"""The driver thread: reads a source into its ring, and paces a recording."""

import threading
import time
from collections.abc import Iterator

from seaglint.data import Batch, Events, Frame, Gap, count, span_us
from seaglint.drivers.source import Source
from seaglint.service.ring import Ring

SLICE_S = 0.05  # a paced recording's events arrive in slices no longer than this, as a camera's do
MAX_BEHIND_S = 2.0  # a replay that falls further behind does not try to catch up


class Feeder(threading.Thread):
    def __init__(self, source: Source, ring: Ring, speed: float | None = None, skip: int = 0) -> None:
        """`speed` is None for no pacing. The first `skip` events or frames were processed before a restart."""
        super().__init__(name="driver", daemon=True)
        self.error: Exception | None = None
        self.behind_s = 0.0
        self._source, self._ring, self._speed, self._skip = source, ring, speed, skip
        self._asked: float | None = None
        self._origin: tuple[float, int] | None = None

    @property
    def starved_s(self) -> float:
        """How long the source's next data is overdue."""
        asked = self._asked
        period_s = 1 / self._source.sensor.fps if self._source.sensor.fps else 0.0
        return 0.0 if asked is None else max(time.monotonic() - asked - period_s, 0.0)

    def run(self) -> None:
        try:
            self._asked = time.monotonic()
            for batch in self._source.read():
                asked, self._asked = self._asked, None
                if not all(self._ring.put(part) for part in self._parts(batch)):
                    break
                self._asked = asked if isinstance(batch, Gap) else time.monotonic()
        except Exception as error:
            self.error = error
        finally:
            self._asked = None
            self._ring.close()

    def _parts(self, batch: Batch) -> Iterator[Batch]:
        if isinstance(batch, Gap):
            self._origin = None
            yield batch
            return
        skipped = min(self._skip, count(batch))
        self._skip -= skipped
        if skipped == count(batch):
            return
        batch = batch if isinstance(batch, Frame) else batch[skipped:]
        if self._speed is None:
            yield batch
            return
        for part in [batch] if isinstance(batch, Frame) else _slices(batch, max(int(SLICE_S * self._speed * 1e6), 1)):
            self._wait_for(*span_us(part), self._speed)
            yield part

    def _wait_for(self, first_us: int, last_us: int, speed: float) -> None:
        now = time.monotonic()
        start, start_us = self._origin = self._origin or (now, first_us)
        early_s = start + (last_us - start_us) / 1e6 / speed - now
        self.behind_s = max(-early_s, 0.0)
        if self.behind_s > MAX_BEHIND_S:
            self._origin = start + self.behind_s - MAX_BEHIND_S, start_us
        time.sleep(max(early_s, 0.0))


def _slices(events: Events, length_us: int) -> Iterator[Events]:
    times = events["t"].copy()  # contiguous, or each search would copy them
    start = 0
    while start < len(events):
        stop = int(times.searchsorted(times[start] + length_us))
        yield events[start:stop]
        start = stop
