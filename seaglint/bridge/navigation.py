"""Reads the ship's NMEA 0183, and gives tracks their true bearing, latitude and longitude."""

import logging
import socket
import threading
import time

from seaglint.attachments import Output
from seaglint.bridge import sentences
from seaglint.bridge.own_ship import OwnShip, destination
from seaglint.config.addresses import address_family, split_address
from seaglint.config.bridge import NavigationSettings
from seaglint.errors import SeaglintError
from seaglint.messages import Map

log = logging.getLogger(__name__)

POLL_S = 0.1  # how soon the reader notices that it is closed
RETRY_S = 1.0
SILENT_S = 10.0  # a quiet TCP connection is made anew, since a gateway that lost power never closes it
BYTES_A_SECOND = 500_000  # a hundred serial lines at full speed; beyond it, reading pauses to spare the supervisor


class Navigation(Output):
    def __init__(self, settings: NavigationSettings) -> None:
        super().__init__()
        # Every key exists from the start, so that the reader never resizes the counter under the supervisor.
        self.losses.update(navigation_bad_sentences=0, navigation_invalid_fixes=0, navigation_link_failures=0)
        self._source = settings.source
        self._ship = OwnShip(settings)
        self._closed = threading.Event()
        scheme, host, port = split_address(settings.source, "udp", "tcp")
        if scheme == "udp":
            self._thread = threading.Thread(target=self._listen, args=(self._bind(host, port),))
        else:
            self._thread = threading.Thread(target=self._connect, args=(host, port))
        self._thread.name, self._thread.daemon = "navigation", True
        self._thread.start()

    def amend(self, message: Map) -> None:
        tracks = [track for track in message.get("tracks", ()) if "bearing_deg" in track]
        if not tracks:
            return
        now = time.monotonic()
        heading, position = self._ship.heading(now), self._ship.position(now)
        if heading is None:
            self.losses["navigation_no_heading"] += 1
            return
        if position is None:
            self.losses["navigation_no_position"] += 1
        for track in tracks:
            bearing = track["true_bearing_deg"] = round((heading + track["bearing_deg"]) % 360, 2) % 360
            if position is not None and "range_m" in track:
                latitude, longitude = destination(position, bearing, track["range_m"])
                track["latitude"], track["longitude"] = round(latitude, 6), round(longitude, 6)

    def close(self) -> None:
        self._closed.set()
        self._thread.join(1.0)  # only an attempt to connect takes longer, and that ends by itself

    def _bind(self, host: str, port: int) -> socket.socket:
        link = socket.socket(address_family(host), socket.SOCK_DGRAM)
        try:
            link.bind((host, port))
        except OSError as error:
            link.close()
            raise SeaglintError(f"cannot listen for navigation on {self._source}: {error.strerror}") from error
        return link

    def _listen(self, link: socket.socket) -> None:
        with link:
            while not self._closed.is_set():
                try:
                    self._read(link)
                except OSError:
                    self.losses["navigation_link_failures"] += 1
                    self._closed.wait(RETRY_S)

    def _connect(self, host: str, port: int) -> None:
        told = False
        while not self._closed.is_set():
            try:
                with socket.create_connection((host, port), timeout=3) as link:
                    told = False
                    self._read(link)
            except OSError as error:
                self.losses["navigation_link_failures"] += 1
                if not told:
                    log.warning("no navigation from %s (%s); trying again until there is", self._source, error)
                told = True
                self._closed.wait(RETRY_S)

    def _read(self, link: socket.socket) -> None:
        """Until closed. Raises OSError when a connection ends."""
        link.settimeout(POLL_S)
        splitter, heard, stream = sentences.Splitter(), time.monotonic(), link.type == socket.SOCK_STREAM
        while not self._closed.is_set():
            try:
                data = link.recv(65536)
            except TimeoutError:
                if stream and time.monotonic() - heard > SILENT_S:
                    raise
                continue
            if stream and not data:
                raise ConnectionError("closed at the other end")
            heard = time.monotonic()
            for line in splitter.feed(data):
                self._take(line, heard)
            self._closed.wait(len(data) / BYTES_A_SECOND)

    def _take(self, line: bytes, now: float) -> None:
        fields = sentences.fields(line)
        if fields is None:
            self.losses["navigation_bad_sentences"] += 1
            return
        try:
            self._ship.take(fields, now)
        except ValueError:
            self.losses["navigation_invalid_fixes"] += 1
