"""What every camera and stream shares: a thread that captures, a deadline on silence, and reconnection."""

import dataclasses
import threading
import time
from abc import abstractmethod
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import Any, TypeAlias

import numpy as np

from seaglint.config.input import InputSettings
from seaglint.data import EVENT, Batch, Frame, Gap, Sensor, count, span_us
from seaglint.drivers.source import Source
from seaglint.errors import SeaglintError, redact

Capture: TypeAlias = Generator[Sensor | Batch | None, None, None]

NOTHING = np.empty(0, EVENT)
"""For a poll that found nothing: no sign of life, but a chance to be stopped."""

MAX_WAITING_BYTES = 1 << 27
_TIMEOUTS_WITHOUT_DATA = 6  # signs of life put the deadline off only so far
_RETRY_S = 0.5


class LiveSource(Source):
    """Libraries have hung past their own timeouts, so each connection has a thread that can be left behind."""

    live = True

    def __init__(self, address: str, settings: InputSettings) -> None:
        self.address, self.settings = address, settings
        self.name = redact(address.replace(" ", "%20"))
        self.facts: dict[str, Any] = {}
        self._closed = False
        super().__init__(Sensor("frames", 0, 0))
        self.sensor = self._connect()

    @abstractmethod
    def capture(self) -> Capture:
        """Connect, yield the `Sensor`, then yield its data. `None` is a sign of life. Any error ends the connection."""

    def describe(self) -> dict[str, Any]:
        return self.facts

    def read(self) -> Iterator[Batch]:
        """Time runs on across a reconnection, by the length of the outage."""
        shift_us: int | None = 0
        last_us, last_seen = 0, time.monotonic()
        lost_since = None
        while not self._closed:
            try:
                if self._connection.stopped:
                    self._reconnect()
                batch = self._next()
            except _Final:
                raise
            except SeaglintError as error:
                if lost_since is None:
                    self.losses["disconnections"] += 1
                    lost_since, shift_us = time.monotonic(), None
                if self._closed:
                    return
                if time.monotonic() - lost_since >= self.settings.reconnect_s:
                    raise
                yield Gap(str(error))
                time.sleep(_RETRY_S)
                continue
            if batch is None:
                return
            if not isinstance(batch, Gap):
                if shift_us is None:
                    shift_us = last_us + round((time.monotonic() - last_seen) * 1e6) - span_us(batch)[0]
                if isinstance(batch, Frame):
                    batch = Frame(batch.t_us + shift_us, batch.pixels)
                elif shift_us:
                    batch["t"] += shift_us
                last_us, last_seen, lost_since = span_us(batch)[1], time.monotonic(), None
            yield batch

    def close(self) -> None:
        self._closed = True
        self._connection.stop()

    def _connect(self) -> Sensor:
        self._connection = _Connection(self)
        try:
            return self._next()
        except BaseException:
            self._connection.stop()
            raise

    def _reconnect(self) -> None:
        sensor = self._connect()
        if sensor and dataclasses.replace(sensor, fps=self.sensor.fps) != self.sensor:
            self._connection.stop()
            raise _Final(f"{self.name} has come back with another size or bit depth")

    def _next(self) -> Any:
        """The next thing captured, or None at the end of a source that has one."""
        connection, timeout_s, asked = self._connection, self.settings.timeout_s, time.monotonic()
        while not self._closed:
            ended = not connection.is_alive()
            if (item := connection.take()) is not None:
                return item
            if ended and connection.error is None and not self.live:
                return None
            now = time.monotonic()
            if ended:
                reason = connection.error or "it has stopped sending"
            elif now - max(asked, connection.heard) > timeout_s:
                reason = f"nothing came for {timeout_s:g} s"
            elif now - asked > _TIMEOUTS_WITHOUT_DATA * timeout_s:
                reason = "it sends nothing that can be decoded"
            else:
                continue
            connection.stop()
            if not self.live:  # trying again would repeat its start
                raise _Final(f"{self.name}: {reason}")
            raise SeaglintError(f"{self.name}: {reason}")
        return None


class _Final(SeaglintError):
    """Reconnecting would not continue the same data."""


class _Connection(threading.Thread):
    """Runs one `capture`. If the reader falls behind a live source, the oldest data is dropped and counted."""

    def __init__(self, source: LiveSource) -> None:
        super().__init__(name="capture", daemon=True)
        self.source = source
        self.error: str | None = None
        self.heard = time.monotonic()
        self.stopped = False
        self._waiting: deque[Any] = deque()
        self._bytes = 0
        self._dropped = False
        self._changed = threading.Condition()
        self.start()

    def run(self) -> None:
        try:
            with closing(self.source.capture()) as capture:
                for item in capture:
                    if self.stopped:
                        return
                    if item is not NOTHING:
                        self.heard = time.monotonic()
                    if isinstance(item, Sensor | Gap) or (item is not None and count(item)):
                        self._put(item)
        except Exception as error:  # only the text goes on, since FFmpeg's errors carry the URL with its password
            text = str(getattr(error, "strerror", None) or error) or type(error).__name__
            self.error = redact(text.replace(self.source.address, self.source.name))
        finally:
            with self._changed:
                self._changed.notify_all()

    def _put(self, item: Any) -> None:
        with self._changed:
            while self._bytes > MAX_WAITING_BYTES and not self.stopped:
                if not self.source.live:
                    self._changed.wait(0.1)
                elif size := _bytes(oldest := self._waiting.popleft()):
                    self._bytes -= size
                    self.source.losses[f"{self.source.kind}_overrun"] += count(oldest)
                    self._dropped = True
            self._waiting.append(item)
            self._bytes += _bytes(item)
            self._changed.notify_all()

    def take(self) -> Any:
        """The oldest thing captured, or None after a short wait."""
        with self._changed:
            if self._dropped:
                self._dropped = False
                return Gap("the reader fell behind")
            if not self._waiting and self.is_alive():
                self._changed.wait(0.05)
            if not self._waiting:
                return None
            self._bytes -= _bytes(self._waiting[0])
            return self._waiting.popleft()

    def stop(self) -> None:
        self.stopped = True
        self.join(0.5)  # time to release a device, unless its library is stuck


def _bytes(item: Any) -> int:
    return item.pixels.nbytes if isinstance(item, Frame) else getattr(item, "nbytes", 0)
