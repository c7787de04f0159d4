"""What must be acknowledged. It is kept here, so that an alarm waits for a browser and one answer serves all."""

from collections import Counter, defaultdict

from seaglint.messages import Map

MAX_PENDING = 100


class Alarms:
    """Raises one alarm when a track's `alarm` comes on, and one when a sensor goes blind."""

    def __init__(self, losses: Counter[str]) -> None:
        self.pending: list[Map] = []
        """Oldest first. The list is replaced at each change, never altered."""
        self._losses = losses
        self._raised = 0
        self._alarming: defaultdict[str, set[int]] = defaultdict(set)
        self._blind: set[str] = set()

    def see(self, message: Map) -> None:
        sensor = message["sensor"]
        if "tracks" in message:
            alarming = {track["id"]: track for track in message["tracks"] if track.get("alarm")}
            for track_id, track in alarming.items():
                if track_id not in self._alarming[sensor]:
                    self._raise(message, {"track": track})
            self._alarming[sensor] = set(alarming)
        elif message["state"] == "blind" and sensor not in self._blind:
            self._blind.add(sensor)
            self._raise(message, {"reason": message.get("reason")})
        elif message["state"] in ("watching", "degraded"):  # a restart that fails again is not news
            self._blind.discard(sensor)

    def acknowledge(self, number: int) -> None:
        """Up to the last one that the person saw, so that a newer one goes on sounding."""
        self.pending = [alarm for alarm in self.pending if alarm["number"] > number]

    def _raise(self, message: Map, cause: Map) -> None:
        self._raised += 1
        if len(self.pending) == MAX_PENDING:
            self._losses["console_alarms_dropped"] += 1
        alarm = {"number": self._raised, "sensor": message["sensor"], "utc": message["utc"]} | cause
        self.pending = [*self.pending[1 - MAX_PENDING :], alarm]
