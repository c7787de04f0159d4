"""What the supervisor remembers of a sensor's tracks, for clients that come late."""

import time

from seaglint.messages import Map

HISTORY_TRACKS = 1000
KEEP_LOST_S = 30.0


class TrackBoard:
    def __init__(self) -> None:
        self._latest: Map = {"t_us": 0, "tracks": []}
        self._updated = 0.0
        self._history: dict[int, tuple[Map, int, float]] = {}

    def update(self, body: Map, now: float) -> None:
        self._latest, self._updated = body, now
        for track in body["tracks"]:
            if track["state"] == "confirmed":
                self._history.pop(track["id"], None)
                self._history[track["id"]] = track, body["t_us"], time.time()
        while len(self._history) > HISTORY_TRACKS:
            del self._history[next(iter(self._history))]

    def tracks(self, seeing: bool, now: float) -> Map:
        """The latest list. While the sensor sees nothing, its tracks are `lost`, and then they are dropped."""
        tracks = self._latest["tracks"]
        if not seeing:
            recent = now - self._updated < KEEP_LOST_S
            tracks = [{**track, "state": "lost"} for track in tracks if recent and track["state"] != "tentative"]
            self._latest = {**self._latest, "tracks": tracks}
        return {"t_us": self._latest["t_us"], "tracks": [dict(track) for track in tracks]}

    def history(self) -> Map:
        past = [{**track, "last_us": t_us, "last_utc": utc} for track, t_us, utc in self._history.values()]
        return {"t_us": self._latest["t_us"], "history": past}
