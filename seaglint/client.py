"""Receives a daemon's messages, and notices what it does not receive."""

import dataclasses
import logging
import time
from collections import deque
from collections.abc import AsyncIterator, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import msgpack
import zmq

from seaglint.errors import SeaglintError, suggest
from seaglint.messages import DEFAULT_ENDPOINT, MESSAGES, SCHEMA, TOPICS, Health, History, Message, from_map
from seaglint.sockets import connect, open_socket

QUEUE_MESSAGES = 10_000
SILENT = "the daemon is silent"
_POLL_MS = 100
_ROLL_CALL_S = 2.0  # by then a daemon has sent every sensor's health

log = logging.getLogger(__name__)


@dataclass
class _Daemon:
    boot: str
    heard: float = 0.0
    silent: bool = False
    next_seq: dict[str, int] = field(default_factory=dict)
    health: dict[str, Health] = field(default_factory=dict)


class Client:
    """Iterate over it, with `for` or `async for`, to get typed messages.

    If a daemon says nothing for `silence_s`, the client itself makes a `blind` health message for each of its sensors,
    with the reason `SILENT`, and goes on listening. Iteration stops only after every sensor's recording has ended.
    """

    def __init__(
        self,
        endpoint: str = DEFAULT_ENDPOINT,
        *,
        topics: Iterable[str] = TOPICS,
        sensors: Iterable[str] | None = None,
        keys: str | Path | None = None,
        silence_s: float = 3.0,
    ) -> None:
        self.endpoint = endpoint
        self.missed = 0
        """Messages that were sent and never arrived, counted from gaps in `seq`."""
        self.invalid = 0
        """Messages that could not be read."""
        self.restarts = 0
        """Times that a daemon came back with a new `boot`."""
        self._topics = _names(topics)
        self._sensors = None if sensors is None else _names(sensors)
        for topic in self._topics - MESSAGES.keys():
            raise SeaglintError(f"there is no topic {topic!r}; {suggest(topic, MESSAGES)}")
        self._keys, self._silence_s = keys, silence_s
        self._daemons: dict[str, _Daemon] = {}
        self._notices: deque[Health] = deque()
        self._opened = time.monotonic()
        self._never_answered = False
        self._roll_call_due = float("inf")
        self._context = zmq.Context()
        self._socket = open_socket(self._context, zmq.SUB)
        self._socket.rcvhwm = QUEUE_MESSAGES
        try:
            connect(self._socket, endpoint, keys)
        except SeaglintError:
            self.close()
            raise
        for topic in sorted(self._topics - {"health"}):
            for sensor in self._sensors or [""]:
                self._socket.subscribe(f"{topic}/{sensor}")
        self._socket.subscribe("health/")  # always, since it shows that the daemon is alive

    @property
    def silent(self) -> bool:
        """Whether a daemon has gone quiet, or none has answered, as of the latest wait for a message."""
        return any(daemon.silent for daemon in self._daemons.values()) if self._daemons else self._never_answered

    @property
    def ended(self) -> bool:
        """Whether every daemon has replayed all its recordings and gone."""
        return bool(self._daemons) and all(daemon.silent and _ended(daemon) for daemon in self._daemons.values())

    def receive(self, timeout_s: float | None = None) -> Message | None:
        """The next message, or None once the time is up or the replay has `ended`."""
        deadline = time.monotonic() + (float("inf") if timeout_s is None else timeout_s)
        while (message := self._take()) is None and not self.ended and (left := deadline - time.monotonic()) > 0:
            self._socket.poll(int(min(_POLL_MS, left * 1000 + 1)))
        return message

    def history(self, timeout_s: float = 3.0) -> list[History]:
        """Ask for each sensor's latest confirmed tracks, such as after a gap."""
        with Client(self.endpoint, topics=["history"], sensors=self._sensors, keys=self._keys) as asker:
            return [message for message in asker.snapshot(timeout_s) if isinstance(message, History)]

    def snapshot(self, timeout_s: float = 3.0) -> list[Message]:
        """The latest message of each topic. A daemon sends its whole state to each new client at once."""
        latest = {}
        message = self.receive(timeout_s)
        if message is None:
            raise SeaglintError(f"no answer from {self.endpoint} in {timeout_s:g} s")
        deadline = time.monotonic() + 0.4
        while message is not None:
            latest[message.daemon, message.topic] = message
            message = self.receive(left) if (left := deadline - time.monotonic()) > 0 else None
        return [latest[key] for key in sorted(latest)]

    def close(self) -> None:
        self._context.destroy(linger=0)

    def __iter__(self) -> Iterator[Message]:
        return iter(self.receive, None)

    async def __aiter__(self) -> AsyncIterator[Message]:
        import asyncio

        import zmq.asyncio

        poller = zmq.asyncio.Poller()
        poller.register(self._socket, zmq.POLLIN)
        while (message := self._take()) is not None or not self.ended:
            if message is None:
                await poller.poll(_POLL_MS)
            else:
                yield message
                await asyncio.sleep(0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        self.close()

    def _take(self) -> Message | None:
        """The next wanted message that has already arrived."""
        while not self._notices:
            try:
                message = self._decode(self._socket.recv_multipart(zmq.NOBLOCK))
            except zmq.Again:
                self._notice_silence()  # only with nothing left to read, lest a slow caller blame the daemon
                self._notice_unknown_sensors()
                break
            if message and self._account(message):
                return message
        return self._notices.popleft() if self._notices else None

    def _decode(self, frames: list[bytes]) -> Message | None:
        try:
            topic, packed = frames
            fields = msgpack.unpackb(packed)
            if fields["schema"] != SCHEMA:
                raise SeaglintError(f"{self.endpoint} sends schema {fields['schema']}, and this client reads {SCHEMA}")
            return from_map({**fields, "topic": topic.decode()})
        except (ValueError, TypeError, LookupError, AttributeError):
            self.invalid += 1
            return None

    def _account(self, message: Message) -> bool:
        """Note gaps and restarts, and say whether the caller wants this message."""
        if not self._daemons:
            self._roll_call_due = time.monotonic() + _ROLL_CALL_S
        daemon = self._daemons.get(message.daemon)
        if daemon is None or daemon.boot != message.boot:
            self.restarts += daemon is not None
            daemon = self._daemons[message.daemon] = _Daemon(message.boot)
        daemon.heard, daemon.silent = time.monotonic(), False
        if isinstance(message, Health):
            daemon.health[message.sensor] = message
        if not self._wants(message):
            return False
        self.missed += max(message.seq - daemon.next_seq.get(message.topic, message.seq), 0)
        daemon.next_seq[message.topic] = message.seq + 1
        return True

    def _wants(self, message: Message) -> bool:
        wanted_sensor = self._sensors is None or message.sensor in self._sensors  # `bow` also matches `bow2`
        return wanted_sensor and message.topic.partition("/")[0] in self._topics

    def _notice_unknown_sensors(self) -> None:
        """A misspelt name would otherwise look like a sensor that never sees anything."""
        if self._sensors and time.monotonic() > self._roll_call_due:
            self._roll_call_due = float("inf")
            known = sorted({sensor for daemon in self._daemons.values() for sensor in daemon.health})
            for sensor in sorted(self._sensors.difference(known)):
                log.warning("%s reports no sensor %r; %s", self.endpoint, sensor, suggest(sensor, known))

    def _notice_silence(self) -> None:
        since = time.monotonic() - self._silence_s
        if not self._daemons and not self._never_answered and self._opened < since:
            self._never_answered = True
            log.warning("no answer from %s: no daemon is there, or it needs other keys", self.endpoint)
        for name, daemon in self._daemons.items():
            if daemon.silent or daemon.heard > since:
                continue
            daemon.silent = True
            if not _ended(daemon):
                log.warning("the daemon %r has gone silent: nothing is being watched", name)
            self._notices.extend(
                dataclasses.replace(health, state="blind", reason=SILENT, rate=0.0, utc=time.time())
                for health in daemon.health.values()
                if health.state != "ended" and (self._sensors is None or health.sensor in self._sensors)
            )


def _ended(daemon: _Daemon) -> bool:
    return bool(daemon.health) and all(health.state == "ended" for health in daemon.health.values())


def _names(names: Iterable[str]) -> set[str]:
    return {names} if isinstance(names, str) else set(names)
