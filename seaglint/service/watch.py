"""One sensor, as the supervisor sees it: keeps a worker running, and always has a state to publish."""

import logging
from collections import Counter
from collections.abc import Callable

from seaglint.config.sensor import is_address, is_device
from seaglint.messages import Map, SensorState
from seaglint.service.board import TrackBoard
from seaglint.service.ledger import Ledger, losses_of
from seaglint.service.order import Order, Status
from seaglint.service.process import WorkerProcess
from seaglint.service.verdict import CLOSING_S, judge

HEALTH_EVERY_S = 1.0
TRACKS_EVERY_S = 0.8  # so that no second passes without them
BACK_OFF_S = (0.25, 0.5, 1.0, 2.0, 4.0, 8.0)
SETTLED_S = 30.0  # a worker that ran this long starts the back-off afresh
DEGRADED_FOR_S = 3.0
STOP_WITHIN_S = 3.0
MAX_FRUITLESS_CRASHES = 3  # of a recording, at one place
DAEMON_STOPPED = "the daemon has stopped"

log = logging.getLogger(__name__)


class Watch:
    def __init__(self, order: Order, emit: Callable[["Watch", str, Map], None], now: float) -> None:
        """`emit` takes a topic's family and a body, or "reply" and what a tap sent."""
        self.name = order.name
        self.state: SensorState = "starting"
        self.reason = "opening the source"
        self.board = TrackBoard()
        self.process: WorkerProcess | None = None
        self.may_replay = False
        self._emit = emit
        self._ledger = Ledger()
        self._status = Status()
        self._about: Map = {}
        self._t_us, self._next_id = 0, 1
        self._health_due = self._tracks_due = now
        self._stop_by: float | None = None
        self._take_order(order, now)

    def _take_order(self, order: Order, now: float) -> None:
        self.order = order
        self.live = is_device(order.sensor.source)
        self.opened = self.removed = False
        self.failed = False
        """A recording that cannot be replayed to its end."""
        self._start_at: float | None = now
        self._failures = self._position = 0
        self._notes: list[str] = []

    @property
    def finished(self) -> bool:
        """Whether nothing more is to be expected of a recording."""
        return self.failed or (self.state == "ended" and self.process is None and self._start_at is None)

    def replace(self, order: Order, now: float) -> None:
        self.removed = False
        self.stop("starting", "the configuration has changed", now)
        self._take_order(order, now)

    def remove(self, now: float) -> None:
        self.removed = True
        self.stop("ended", "removed from the configuration", now)

    def kill(self) -> None:
        if self.process:
            self.process.end()
        self.process = self._start_at = None

    def stop(self, state: SensorState, reason: str, now: float) -> None:
        """Let the worker finish its clips, and kill it if it takes too long."""
        self._start_at, self._after_stop = None, (state, reason)
        if self.process is None:
            self._become(state, reason, now)
        elif self._stop_by is None:
            self._stop_by = now + STOP_WITHIN_S
            self.process.send({"do": "stop"})

    def replay(self) -> None:
        self.may_replay = True
        self.tell({"do": "replay"})

    def tell(self, command: Map) -> None:
        if self.process:
            self.process.send(command)

    def excuse(self, now: float) -> None:
        """The supervisor is not reading, so the worker's silence means nothing."""
        self._heard = now

    def repeat_state(self) -> None:
        self._health_due = self._tracks_due = 0.0

    def read(self, now: float) -> None:
        assert self.process
        try:
            messages = self.process.receive()
        except EOFError:
            self._bury(None, now)
            return
        self._heard = now
        for message in messages:
            if "reply" in message:
                self._emit(self, "reply", message["reply"])
                continue
            self._take_status(Status(*message["status"]), now)
            for family, body in message["bodies"]:
                self._emit(self, family, body)
                if family == "tracks":
                    self.board.update(body, now)
                    self._tracks_due = now + TRACKS_EVERY_S

    def tick(self, now: float) -> None:
        if self.process is None and self._start_at is not None and now >= self._start_at:
            self.start(now)
        elif self.process:
            self.process.flush()
            if self._stop_by is None:
                self._judge(now)
            elif now > self._stop_by + (CLOSING_S - STOP_WITHIN_S) * (self._status.phase == "closing"):
                self._bury(None, now)
        if now >= self._health_due:
            self._publish_health(now)
        if now >= self._tracks_due:
            self._repeat_tracks(now)

    def start(self, now: float) -> None:
        self._start_at = None
        self._started = self._heard = self._phase_since = now
        self._grown: dict[str, float] = {}
        self._losses: Counter[str] = Counter()
        try:
            self.process = WorkerProcess(self.order, self._next_id, self._position)
        except OSError as error:
            self._retry(f"cannot start the sensor's process: {error.strerror}", now)
        if self.may_replay:
            self.tell({"do": "replay"})

    def _take_status(self, status: Status, now: float) -> None:
        old, self._status = self._status, status
        self._next_id = status.next_id
        if status.phase != old.phase or status.error != old.error:
            self._phase_since = now
        if status.processed:
            self._t_us = status.t_us
        if status.about and self._stop_by is None:
            self._about, self.live, self.opened = status.about, bool(status.live), True
        if status.losses != old.losses or status.dropped != old.dropped:
            losses = losses_of(status)
            self._grown |= dict.fromkeys(losses - self._losses, now)
            self._losses = losses
        if status.notes != old.notes:
            for note in status.notes:
                if note not in self._notes:
                    log.warning(note, extra={"sensor": self.name})
            self._notes = status.notes
        if status.processed and not old.processed and self._stop_by is None:
            self.failed = False
            self._judge(now)  # so that `watching` comes before the first detections, however short the recording

    def _judge(self, now: float) -> None:
        verdict = judge(
            self._status,
            silent_s=now - self._heard,
            phase_s=now - self._phase_since,
            paced=self.order.sensor.speed != "max",
            losing=sorted(cause for cause, when in self._grown.items() if now - when < DEGRADED_FOR_S),
        )
        if verdict.restart:
            self._bury(verdict.reason, now)
        elif not (verdict.state == "starting" and self.state == "blind"):  # a blind sensor stays so until it sees
            self._become(verdict.state, verdict.reason, now)

    def _bury(self, hang: str | None, now: float) -> None:
        """The worker has gone, or must go."""
        assert self.process
        ending, self.process = self.process.end(), None
        status, self._status = self._status, Status()
        self._ledger.close_worker(status)
        if self._stop_by is not None:
            self._stop_by = None
            self._become(*self._after_stop, now)
        elif status.phase == "ended":
            self._become("ended", " ".join(["the recording has ended.", *self._notes]).rstrip("."), now)
        else:
            if now - self._started > SETTLED_S if self.live else status.processed:
                self._failures = 0
            if not self.live and not is_address(self.order.sensor.source):
                self._position += status.processed
            self.failed = not self.live and (bool(status.error) or self._failures >= MAX_FRUITLESS_CRASHES)
            self._retry(status.error or hang or f"the sensor's process died ({ending})", now)

    def _retry(self, reason: str, now: float) -> None:
        if not (self.failed and self.opened):  # a file that would not open may yet appear
            self._start_at = now + BACK_OFF_S[min(self._failures, len(BACK_OFF_S) - 1)]
            self._failures += 1
            self._ledger.restarts += 1
        self._become("blind", reason, now)

    def _become(self, state: SensorState, reason: str, now: float) -> None:
        if (state, reason) == (self.state, self.reason):
            return
        if state != "starting" and reason != DAEMON_STOPPED:
            level = {"blind": logging.ERROR, "degraded": logging.WARNING}.get(state, logging.INFO)
            log.log(level, f"{state}: {reason}" if reason else state, extra={"sensor": self.name, "state": state})
        self.state, self.reason = state, reason
        self._publish_health(now)
        if self.removed:  # its last list, so no client is left with a track that never ends
            self.board.update({"t_us": self._t_us, "tracks": []}, now)
        if state == "blind" or self.removed:
            self._repeat_tracks(now)

    def _repeat_tracks(self, now: float) -> None:
        self._tracks_due = now + TRACKS_EVERY_S
        self._emit(self, "tracks", self.board.tracks(self.state in ("watching", "degraded"), now))

    def _publish_health(self, now: float) -> None:
        self._health_due = now + HEALTH_EVERY_S - 0.05
        health = {"t_us": self._t_us, "state": self.state, "reason": self.reason, **self._about}
        self._emit(self, "health", health | self._ledger.counts(self._status, now))
