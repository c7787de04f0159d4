"""The bounded queue between a sensor's driver thread and its pipeline thread."""

import threading
import time
from collections import deque

from seaglint.data import Batch, Frame, Gap, count

LIVE_BYTES = 384 << 20
LIVE_WAIT_S = 2.0
FILE_BYTES = 16 << 20
FILE_BATCHES = 32


class Ring:
    """A file waits for room. A live source cannot, so the oldest data is dropped, counted and replaced by a gap.

    Frames go one at a time. Events go all at once, since a window needs seconds without a gap.
    """

    def __init__(self, live: bool, max_bytes: int | None = None, max_wait_s: float = LIVE_WAIT_S) -> None:
        self._live = live
        self._max_bytes = max_bytes or (LIVE_BYTES if live else FILE_BYTES)
        self._max_wait_s = max_wait_s
        self._changed = threading.Condition()
        self._waiting: deque[tuple[Batch, float]] = deque()
        self._bytes = 0
        self._gap_is_next = False
        self._closed = False
        self._received = self._dropped = 0

    def put(self, batch: Batch) -> bool:
        """Add a batch, or return False if the ring is closed."""
        size = _bytes_of(batch)
        with self._changed:
            if self._live:
                while self._waiting and (self._bytes + size > self._max_bytes or self._lag_s() > self._max_wait_s):
                    for _ in range(1 if isinstance(batch, Frame) else len(self._waiting)):
                        self._dropped += _count_of(self._pop())
                    self._gap_is_next = True
            else:
                self._changed.wait_for(lambda: self._closed or self._has_room(size))
            if self._closed:
                return False
            self._waiting.append((batch, time.monotonic()))
            self._bytes += size
            self._received += _count_of(batch)
            self._changed.notify()
            return True

    def get(self) -> Batch | None:
        """The oldest batch, or None once the ring is closed and empty."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed)
            if self._gap_is_next:
                self._gap_is_next = False
                return Gap("detection fell behind")
            batch = self._pop() if self._waiting else None
            if len(self._waiting) < 2 or (len(self._waiting) < FILE_BATCHES // 4 and self._bytes < self._max_bytes / 4):
                self._changed.notify()  # no sooner, since a file's thread that wakes for each batch slows this one
            return batch

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def counts(self) -> tuple[int, int, float]:
        """Events or frames received and dropped, and how long the oldest live batch has waited."""
        with self._changed:
            return self._received, self._dropped, self._lag_s() if self._live else 0.0

    def _has_room(self, size: int) -> bool:
        return len(self._waiting) < 2 or (len(self._waiting) < FILE_BATCHES and self._bytes + size <= self._max_bytes)

    def _lag_s(self) -> float:
        return time.monotonic() - self._waiting[0][1] if self._waiting else 0.0

    def _pop(self) -> Batch:
        batch, _ = self._waiting.popleft()
        self._bytes -= _bytes_of(batch)
        return batch


def _bytes_of(batch: Batch) -> int:
    return 0 if isinstance(batch, Gap) else batch.pixels.nbytes if isinstance(batch, Frame) else batch.nbytes


def _count_of(batch: Batch) -> int:
    return 0 if isinstance(batch, Gap) else count(batch)
