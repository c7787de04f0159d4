"""A sensor's process: a driver thread, a pipeline thread, and a main thread that answers the supervisor."""

import gc
import os
import select
import socket
import sys
import threading
import time
import traceback
from contextlib import suppress

from seaglint import drivers
from seaglint.attachments import Tap
from seaglint.data import Gap, Sensor, count
from seaglint.drivers.source import Source
from seaglint.errors import SeaglintError, redact
from seaglint.lookout import Lookout
from seaglint.messages import Body, Map
from seaglint.service.feeder import Feeder
from seaglint.service.link import Link
from seaglint.service.linux import die_with_parent, reuse_free_memory
from seaglint.service.order import Order, Status
from seaglint.service.ring import Ring

STATUS_EVERY_S = 0.2
GATHER_S = 0.05  # a replay at full speed sends its messages together, since each waking of the supervisor slows it


class Worker:
    def __init__(self, link: Link, order: Order, first_id: int, skip: int) -> None:
        self._link, self._order, self._skip = link, order, skip
        self._status = Status(next_id=first_id)
        self._sending = threading.Lock()
        self._may_replay = threading.Event()
        self._stopping = False
        self._busy_since: float | None = None
        self._pipeline_losses: dict[str, int] = {}
        self._unsent: list[Body] = []
        self._gather_s = self._sent_at = 0.0
        self._taps: list[Tap] = []
        self._feed: tuple[Source, Ring, Feeder] | None = None

    def serve(self, commands: list[Map]) -> None:
        """Obey the supervisor and report to it, until it has gone or the work is done."""
        threading.Thread(target=self._work, name="pipeline", daemon=True).start()
        link = select.poll()  # `select` fails on a descriptor above 1023, as a supervisor with many clients gives
        link.register(self._link.socket, select.POLLIN)
        while True:
            for command in commands:
                self._obey(command)
            self._send()
            commands = self._link.receive() if link.poll(STATUS_EVERY_S * 1000) else []

    def _obey(self, command: Map) -> None:
        if command["do"] == "replay":
            self._may_replay.set()
        elif command["do"] == "ask":
            for tap in self._taps:
                tap.ask(command["request"])
        elif command["do"] == "stop" and self._feed:
            self._stopping = True
            self._feed[1].close()
        elif command["do"] == "stop":
            raise EOFError

    def _work(self) -> None:
        try:
            self._watch()
        except BaseException as error:
            self._note_failure(error)
        self._status.phase = "failed" if self._status.error else "ended"
        with suppress(OSError):
            self._send()
        os._exit(0)  # a driver's thread may be stuck in its library

    def _watch(self) -> None:
        settings, status = self._order.sensor, self._status
        source = drivers.open(settings.source, settings.input, reconnect_s=0)  # the supervisor retries, and says why
        status.live, status.phase = source.live, "preparing"
        lookout = Lookout(source.sensor, settings, status.next_id)
        self._taps = self._build_taps(source.sensor)
        lookout.taps += self._taps
        gc.freeze()  # or each full collection would hold up a frame while it walks through numba
        status.about, status.phase = lookout.about, "ready"
        self._send()
        if not source.live:
            self._may_replay.wait()
        ring = Ring(source.live)
        speed = None if source.live or settings.speed == "max" else settings.speed
        self._gather_s = 0.0 if source.live or speed else GATHER_S
        feeder = Feeder(source, ring, speed, self._skip)
        self._feed, status.phase = (source, ring, feeder), "running"
        feeder.start()
        try:
            self._detect(ring, lookout)
            if feeder.error:
                raise feeder.error
            if source.live and not self._stopping:
                raise SeaglintError("the source has stopped sending")
        except Exception as error:
            self._note_failure(error)  # at once, since finishing a clip may take a while
        finally:
            status.phase = "closing"
            lookout.close()
            ring.close()
            feeder.join(0.5)
            if not feeder.is_alive():
                source.close()

    def _note_failure(self, error: BaseException) -> None:
        if isinstance(error, SeaglintError | OSError):
            self._status.error = redact(str(error)) or type(error).__name__
        else:
            print(redact("".join(traceback.format_exception(error))), file=sys.stderr, flush=True)
            self._status.error = redact(f"internal error: {error!r}")

    def _detect(self, ring: Ring, lookout: Lookout) -> None:
        while (batch := ring.get()) is not None and not self._stopping:
            self._busy_since = time.monotonic()
            bodies = lookout.feed(batch)
            self._busy_since = None
            self._advance(lookout, bodies, 0 if isinstance(batch, Gap) else count(batch))
        if not self._stopping:
            self._advance(lookout, lookout.finish(), 0)

    def _advance(self, lookout: Lookout, bodies: list[Body], processed: int) -> None:
        """Counts change together with their messages, so that a restart repeats none and skips none."""
        status = self._status
        with self._sending:
            first = processed and not status.processed
            status.processed += processed
            status.t_us, status.blind, status.next_id = lookout.t_us, lookout.blind, lookout.pipeline.tracker.next_id
            self._unsent += bodies
            if bodies:
                self._pipeline_losses = lookout.pipeline.losses
            if first or (bodies and time.monotonic() - self._sent_at >= self._gather_s):
                self._link.send(self._message())

    def _build_taps(self, sensor: Sensor) -> list[Tap]:
        order, taps = self._order, list[Tap]()
        if order.preview:
            from seaglint.console.preview import Preview

            taps.append(Preview(sensor, order.sensor, self._reply))
        if order.evidence:
            from seaglint.bridge.evidence import Evidence

            taps.append(Evidence(order.name, sensor, order.evidence))
        return taps

    def _reply(self, reply: Map) -> None:
        with self._sending:
            self._link.send({"reply": reply})

    def _send(self) -> None:
        with self._sending:
            self._link.send(self._message())

    def _message(self) -> Map:
        bodies, self._unsent, self._sent_at = self._unsent, [], time.monotonic()
        status, busy_since = self._status, self._busy_since
        status.busy_s = 0.0 if busy_since is None else time.monotonic() - busy_since
        if self._feed:
            source, ring, feeder = self._feed
            status.received, status.dropped, lag_s = ring.counts()
            status.lag_s, status.starved_s = lag_s + feeder.behind_s, feeder.starved_s
            status.losses, status.notes = {**source.losses, **self._pipeline_losses}, source.notes[-3:]
            status.tap_losses = {cause: lost for tap in self._taps for cause, lost in dict(tap.losses).items()}
        return {"status": [getattr(status, name) for name in Status.__slots__], "bodies": bodies}


def main() -> None:
    die_with_parent()
    reuse_free_memory()
    sys.setswitchinterval(0.001)
    gc.set_threshold(700, 10, 100)  # no full collections while libraries load
    connection = socket.socket(fileno=int(sys.argv[1]))
    connection.set_inheritable(False)
    link = Link(connection)
    with suppress(EOFError, ConnectionError):
        commands: list[Map] = []
        while not commands:
            commands = link.receive()
        start, *commands = commands
        Worker(link, Order.model_validate_json(start["order"]), start["first_id"], start["skip"]).serve(commands)
    os._exit(0)


if __name__ == "__main__":
    main()
