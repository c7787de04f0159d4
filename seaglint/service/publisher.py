"""Puts messages on the wire, and knows who is listening."""

import socket
from collections import deque

import msgpack
import zmq

from seaglint.config.daemon import PublishSettings
from seaglint.messages import Map, Numbering
from seaglint.service.endpoint import QUEUE_MESSAGES, Endpoint

PATIENT_QUEUE_MESSAGES = 100_000
SETTLE_S = 0.2  # a client sends its subscriptions one at a time


class Publisher:
    """Drops what a client is too slow to take, unless `patient`: then the caller must wait while it is `blocked`."""

    def __init__(self, settings: PublishSettings) -> None:
        self._awaited = settings.wait_for_subscribers
        self._endpoint = Endpoint(settings, PATIENT_QUEUE_MESSAGES if self._awaited else QUEUE_MESSAGES)
        self.socket = self._endpoint.socket
        self.numbering = Numbering(settings.name or f"{socket.gethostname()}:{settings.endpoint.rpartition(':')[2]}")
        self._subscribers: set[int] = set()
        self._gathered_at: float | None = None if self._awaited else float("-inf")
        self._unsent: deque[tuple[bytes, bytes]] = deque()
        self._patient = False

    @property
    def blocked(self) -> bool:
        return bool(self._unsent)

    def be_patient(self, patient: bool) -> None:
        """Only a replay that was asked to wait for its clients ever does."""
        patient = patient and self._awaited > 0
        if patient != self._patient:
            self._patient = self.socket.xpub_nodrop = patient

    def gathered(self, now: float) -> bool:
        """Whether the awaited clients have subscribed."""
        return self._gathered_at is not None and now >= self._gathered_at + SETTLE_S

    def subscriptions(self, now: float) -> set[bytes]:
        """The topics subscribed to since the last call."""
        topics = set()
        for _ in range(1000):
            try:
                frame = self.socket.recv(zmq.NOBLOCK, copy=False)
            except zmq.Again:
                break
            if frame.bytes.startswith(b"\x01"):
                topics.add(frame.bytes[1:])
                if self._gathered_at is None:
                    self._subscribers.add(frame.get(zmq.SRCFD))  # type: ignore[arg-type]
                    self._gathered_at = now if len(self._subscribers) >= self._awaited else None
        return topics

    def send(self, message: Map) -> None:
        fields = message.copy()
        self._unsent.append((fields.pop("topic").encode(), msgpack.packb(fields)))
        self.flush()

    def flush(self) -> None:
        while self._unsent:
            topic, packed = self._unsent[0]
            try:
                self.socket.send(topic, _FIRST_FRAME)
            except zmq.Again:
                return
            self.socket.send(packed)
            self._unsent.popleft()

    def close(self, linger_s: float) -> None:
        self.be_patient(False)
        self.flush()
        self._endpoint.close(linger_s)


_FIRST_FRAME = int(zmq.NOBLOCK | zmq.SNDMORE)
