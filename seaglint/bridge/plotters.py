"""The two ways to reach chart plotters. Neither ever waits for one."""

import socket
from collections import Counter
from contextlib import suppress

from seaglint.config.addresses import address_family, split_address
from seaglint.errors import SeaglintError

MOST_PLOTTERS = 32
BACKLOG_BYTES = 32_768  # a plotter this far behind would be shown old targets, so it is cut off


class UdpPlotters:
    """One datagram for each sentence, to one machine or a broadcast address."""

    def __init__(self, host: str, port: int, losses: Counter[str]) -> None:
        self._losses = losses
        found = socket.getaddrinfo(host, port, address_family(host), socket.SOCK_DGRAM)
        self._address = found[0][4]
        self._socket = socket.socket(address_family(host), socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        self._socket.setblocking(False)

    def send(self, sentences: list[bytes]) -> None:
        for sentence in sentences:
            try:
                self._socket.sendto(sentence, self._address)
            except OSError:
                self._losses["nmea_unsent"] += 1

    def close(self) -> None:
        self._socket.close()


class TcpPlotters:
    """A server. Each `send`, even of nothing, also admits new plotters and forgets those that left."""

    def __init__(self, host: str, port: int, losses: Counter[str]) -> None:
        self._losses = losses
        self._plotters: list[socket.socket] = []
        self._server = socket.create_server((host, port), family=address_family(host))
        self._server.setblocking(False)

    def send(self, sentences: list[bytes]) -> None:
        data = b"".join(sentences)
        for plotter in [plotter for plotter in self._plotters if _has_left(plotter)]:
            self._drop(plotter)
        self._admit()
        for plotter in list(self._plotters) if data else ():
            sent = 0
            with suppress(OSError):
                sent = plotter.send(data)
            if sent < len(data):
                self._losses["nmea_unsent"] += data.count(b"\n", sent)
                self._drop(plotter)

    def close(self) -> None:
        for plotter in list(self._plotters):
            self._drop(plotter)
        self._server.close()

    def _admit(self) -> None:
        with suppress(OSError):  # nobody is waiting
            for _ in range(MOST_PLOTTERS):
                plotter = self._server.accept()[0]
                self._plotters.append(plotter)
                plotter.setblocking(False)
                plotter.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, BACKLOG_BYTES)
                if len(self._plotters) > MOST_PLOTTERS:  # the oldest is the likeliest to have lost power
                    self._losses["nmea_plotters_over_limit"] += 1
                    self._drop(self._plotters[0])

    def _drop(self, plotter: socket.socket) -> None:
        self._plotters.remove(plotter)
        plotter.close()


def open_plotters(endpoint: str, losses: Counter[str]) -> UdpPlotters | TcpPlotters:
    scheme, host, port = split_address(endpoint, "udp", "tcp")
    try:
        return (UdpPlotters if scheme == "udp" else TcpPlotters)(host, port, losses)
    except OSError as error:
        raise SeaglintError(f"cannot send NMEA on {endpoint}: {error.strerror}") from error


def _has_left(plotter: socket.socket) -> bool:
    """Also discards what the plotter says, so that it never stalls on us."""
    try:
        return not plotter.recv(65536)
    except BlockingIOError:
        return False
    except OSError:
        return True
