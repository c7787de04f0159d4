"""Every topic and message. On the wire: two ZeroMQ frames, the topic and a msgpack map.

A field that is `None` here is left out of the map.
"""

import os
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

SCHEMA = 1
DEFAULT_ENDPOINT = "tcp://127.0.0.1:5556"
MAX_MESSAGE_BYTES = 4 << 20
TOPICS = ("detections", "tracks", "health")

TrackState: TypeAlias = Literal["tentative", "confirmed", "lost"]
SensorState: TypeAlias = Literal["starting", "watching", "degraded", "blind", "ended"]
Map: TypeAlias = dict[str, Any]
Body: TypeAlias = tuple[str, Map]  # a topic's family, such as "tracks", and a message without its envelope


@dataclass(slots=True)
class Detection:
    """One object in one window or frame, in the sensor's own pixels. (0, 0) is the top left pixel's centre."""

    x: float
    y: float
    width: float
    height: float
    score: float
    hz: float | None = None


@dataclass(slots=True, kw_only=True)
class Track(Detection):
    """One object over time. `lost` was confirmed and is now unseen: it may come back with the same id."""

    id: int
    state: TrackState
    first_us: int
    alarm: bool = False
    zone: str | None = None
    range_m: float | None = None
    range_error_m: float | None = None
    bearing_deg: float | None = None
    bearing_error_deg: float | None = None
    true_bearing_deg: float | None = None
    latitude: float | None = None
    longitude: float | None = None


@dataclass(slots=True, kw_only=True)
class PastTrack(Track):
    """A track as it was when last confirmed."""

    last_us: int
    last_utc: float


@dataclass(slots=True, kw_only=True)
class Message:
    topic: str
    schema: int
    daemon: str  # tells daemons apart behind a relay
    boot: str  # new at each start
    seq: int  # per topic, from 0, without gaps
    sensor: str
    t_us: int  # sensor time at the end of the data covered; 0 before any data
    utc: float  # seconds since 1970, when the message was sent


@dataclass(slots=True, kw_only=True)
class Detections(Message):
    """Topic `detections/SENSOR`: what one window or frame showed."""

    detections: list[Detection]


@dataclass(slots=True, kw_only=True)
class Tracks(Message):
    """Topic `tracks/SENSOR`: the whole current list, at least once a second."""

    tracks: list[Track]


@dataclass(slots=True, kw_only=True)
class Health(Message):
    """Topic `health/SENSOR`: once a second, and at each change of state. Counts run from the boot."""

    state: SensorState
    reason: str
    kind: Literal["events", "frames"] | None = None
    width: int | None = None
    height: int | None = None
    detector: str | None = None
    rate: float = 0.0  # events or frames a second
    lag_s: float = 0.0
    received: int = 0  # events or frames
    processed: int = 0
    queued: int = 0
    restarts: int = 0
    losses: dict[str, int] = field(default_factory=dict)


@dataclass(slots=True, kw_only=True)
class History(Message):
    """Topic `history/SENSOR`: the latest confirmed tracks, sent when a client subscribes to `history/`."""

    history: list[PastTrack]


MESSAGES: dict[str, type[Message]] = {"detections": Detections, "tracks": Tracks, "health": Health, "history": History}
_ITEMS: dict[str, type[Detection]] = {"detections": Detection, "tracks": Track, "history": PastTrack}


def to_map(item: Detection | Message) -> Map:
    """A detection, track or message as it is published."""
    return {
        name: list(map(to_map, value)) if name in _ITEMS else value
        for name in item.__dataclass_fields__
        if (value := getattr(item, name)) is not None
    }


def from_map(message: Map) -> Message:
    """The typed form of a map that holds its `topic`. Fields that a later version adds are left out."""

    def known(kind: Any, fields: Map) -> Map:
        return {name: value for name, value in fields.items() if name in kind.__dataclass_fields__}

    family = message["topic"].partition("/")[0]
    fields = known(MESSAGES[family], message)
    if item := _ITEMS.get(family):
        fields[family] = [item(**known(item, entry)) for entry in message[family]]
    return MESSAGES[family](**fields)


def json_schema() -> Map:
    """The JSON Schema of what `--json` prints: any message, with its `topic`."""
    from pydantic import TypeAdapter

    return TypeAdapter(Detections | Tracks | Health | History).json_schema()


class Numbering:
    """Gives each message of one boot its envelope."""

    def __init__(self, daemon: str) -> None:
        self.daemon = daemon
        self.boot = os.urandom(8).hex()
        self._sent: Counter[str] = Counter()

    def stamp(self, family: str, sensor: str, body: Map, *, sent: bool = True) -> Map:
        """Wrap a body, which holds `t_us`. A message that will not be sent uses up no number."""
        topic = f"{family}/{sensor}"
        seq = self._sent[topic]
        self._sent[topic] += sent
        envelope = {"topic": topic, "schema": SCHEMA, "daemon": self.daemon, "boot": self.boot, "seq": seq}
        return {**envelope, "sensor": sensor, "utc": time.time(), **body}
