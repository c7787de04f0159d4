"""The daemon's one loop: reads the workers, numbers and publishes their messages, and minds the clock."""

import logging
import os
import signal
import time
from collections import deque
from collections.abc import Callable

import zmq

from seaglint.config.daemon import Config
from seaglint.errors import SeaglintError
from seaglint.messages import Map
from seaglint.service.linux import notify_systemd, release_free_memory
from seaglint.service.logs import start_logging
from seaglint.service.order import Order
from seaglint.service.outputs import Outputs
from seaglint.service.publisher import Publisher
from seaglint.service.watch import DAEMON_STOPPED, Watch

TICK_S = 0.04
GREET_EVERY_S = 0.2  # the most often that new clients make the daemon repeat its state
LINGER_S = 1.0
PATIENT_LINGER_S = 30.0

log = logging.getLogger(__name__)


class Supervisor:
    """Run it on the main thread: it takes the signals, and Linux ends workers with the thread that started them."""

    def __init__(self, config: Config, reload: Callable[[], Config] | None = None) -> None:
        self._config, self._reload = config, reload
        self._watches: dict[str, Watch] = {}
        self._removed: dict[str, Watch] = {}  # so that a sensor that returns goes on with its ids and counts
        self._asked: deque[tuple[str, Map]] = deque(maxlen=1000)
        self.outputs = Outputs(lambda sensor, request: self._asked.append((sensor, request)))
        self._console_url: str | None = None
        self._subscribed: set[bytes] = set()
        self._tick_due = self._greeting_due = self._watchdog_due = 0.0
        self._stopping = self._reloading = self._announced = self._ready = self._replaying = False

    def run(self) -> bool:
        """Watch until a signal, or until every recording is over. False if one could not be replayed."""
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, self._take_signal)
        self._publisher = Publisher(self._config.publish)
        linger_s = 0.0
        try:
            self._arrange_sensors(time.monotonic())
            self.outputs.configure(self._config)
            while not self._stopping and not self._finished():
                self._turn()
            patient = self._config.publish.wait_for_subscribers and not self._stopping
            linger_s = PATIENT_LINGER_S if patient else LINGER_S
            return self._stopping or not any(watch.failed for watch in self._watches.values())
        finally:
            self._shut_down(linger_s)

    def stop(self) -> None:
        self._stopping = True

    def _finished(self) -> bool:
        return all(watch.finished for watch in self._watches.values()) and not self._publisher.blocked

    def _take_signal(self, number: int, frame: object) -> None:
        if number == signal.SIGHUP and self._reload:
            self._reloading = True
        else:
            self.stop()

    def _turn(self) -> None:
        self._read_workers()
        now = time.monotonic()
        if now < self._tick_due:
            return
        self._tick_due = now + TICK_S
        if self._reloading:
            self._reloading = False
            self._apply_new_configuration(now)
        self._publisher.be_patient(not any(watch.live for watch in self._watches.values()))
        self._greet_clients(now)
        while self._asked:
            sensor, request = self._asked.popleft()
            if sensor in self._watches:
                self._watches[sensor].tell({"do": "ask", "request": request})
        if not self._publisher.blocked:
            for name, watch in list(self._watches.items()):
                watch.tick(now)
                if watch.removed and watch.process is None:
                    self._removed[name] = self._watches.pop(name)
        self._report_progress(now)

    def _read_workers(self) -> None:
        """Wait for the workers' messages until the next tick. While a replay waits for a client, they wait too."""
        self._publisher.flush()
        reading = {watch.process.fileno(): watch for watch in self._watches.values() if watch.process}
        if self._publisher.blocked or not reading:
            time.sleep(0.002 if reading else TICK_S / 2)
            for watch in reading.values():
                watch.excuse(time.monotonic())
            return
        wait_ms = max(int((self._tick_due - time.monotonic()) * 1000) + 1, 0)
        for descriptor, _ in zmq.zmq_poll([(descriptor, zmq.POLLIN) for descriptor in reading], wait_ms):
            reading[descriptor].read(time.monotonic())

    def _emit(self, watch: Watch, family: str, body: Map) -> None:
        if family == "reply":
            self.outputs.call("receive", watch.name, body)
            return
        if family == "health":
            body["losses"] = dict(body["losses"] + self.outputs.losses)
        sent = self._replaying or watch.live  # so that an awaited client gets a recording's topics from `seq` 0
        message = self._publisher.numbering.stamp(family, watch.name, body, sent=sent)
        if family != "history":
            self.outputs.call("amend", message)
        if sent:
            self._publisher.send(message)
        if family != "history":
            self.outputs.call("send", message)

    def _greet_clients(self, now: float) -> None:
        """Start the replay once its clients are there, and give each new client the present state."""
        self._subscribed |= {topic[:8] for topic in self._publisher.subscriptions(now)}
        if not self._replaying and self._publisher.gathered(now):
            self._replaying = True
            self._greeting_due = now
            for watch in self._watches.values():
                watch.replay()
        if self._subscribed and now >= self._greeting_due and not self._publisher.blocked:
            for watch in self._watches.values():
                watch.repeat_state()
                if self._subscribed & {b"history", b"history/"}:
                    self._emit(watch, "history", watch.board.history())
            self._subscribed.clear()
            self._greeting_due = now + GREET_EVERY_S

    def _report_progress(self, now: float) -> None:
        watches = self._watches.values()
        if not self._announced and any(watch.live or watch.opened for watch in watches):
            self._announced = True  # not before, so that a bad file's error stands alone
            log.info("publishing on %s", self._config.publish.endpoint)
        if self._announced and self.outputs.console_url not in (None, self._console_url):
            self._console_url = self.outputs.console_url
            log.info("the console is at %s", self._console_url)
        if not self._ready and all(watch.opened or watch.state == "blind" for watch in watches):
            self._ready = True
            notify_systemd("READY=1")
        if now >= self._watchdog_due:
            self._watchdog_due = now + 0.5
            notify_systemd("WATCHDOG=1")
            release_free_memory()

    def _arrange_sensors(self, now: float) -> None:
        config = self._config
        for name, sensor in config.sensors.items():
            order = Order(name=name, sensor=sensor, evidence=config.evidence, preview=config.console.enabled)
            known = self._watches.get(name) or self._removed.pop(name, None)
            watch = self._watches[name] = known or Watch(order, self._emit, now)
            watch.may_replay = self._replaying
            if known is None:
                watch.start(now)
            elif watch.order != order or watch.removed:
                watch.replace(order, now)
        for name in self._watches.keys() - config.sensors.keys():
            self._watches[name].remove(now)

    def _apply_new_configuration(self, now: float) -> None:
        assert self._reload
        try:
            config = self._reload()
            if config.publish != self._config.publish:
                raise SeaglintError("[publish] changes only with a restart")
            self.outputs.configure(config)
        except Exception as error:  # whatever is wrong with the new file, the sensors must go on watching
            log.error("keeping the old configuration: %s", error)
            try:
                self.outputs.configure(self._config)
            except Exception as error:
                log.error("an output is off until the next reload: %s", error)
            return
        if config.log != self._config.log:
            start_logging(config.log.format)
        self._config = config
        self._arrange_sensors(now)
        log.info("reloaded the configuration")

    def _shut_down(self, linger_s: float) -> None:
        notify_systemd("STOPPING=1")
        self._publisher.be_patient(False)
        for watch in self._watches.values():
            if watch.finished:
                watch.stop(watch.state, watch.reason, time.monotonic())
            elif linger_s:
                watch.stop("blind", DAEMON_STOPPED, time.monotonic())
            else:
                watch.kill()
        while stopping := [watch for watch in self._watches.values() if watch.process]:
            self._tick_due = time.monotonic() + TICK_S
            self._read_workers()
            for watch in stopping:
                watch.tick(time.monotonic())
        self.outputs.close()
        for number in (signal.SIGINT, signal.SIGTERM):  # all is saved, so a signal may cut the linger short
            signal.signal(number, lambda *_: os._exit(0))
        self._publisher.close(linger_s)
