"""The console as an output of the daemon."""

import errno
import ipaddress
import selectors
import socket
import threading
from collections.abc import Callable

from seaglint.attachments import Output
from seaglint.config.console import DEFAULT_PORT, ConsoleSettings
from seaglint.config.sensor import SensorSettings
from seaglint.console.board import Board
from seaglint.errors import SeaglintError
from seaglint.messages import Map


class Console(Output):
    """Listens at `url`, and serves browsers from a thread of its own."""

    def __init__(
        self, settings: ConsoleSettings, sensors: dict[str, SensorSettings], ask: Callable[[str, Map], None]
    ) -> None:
        super().__init__()
        self._board = Board(self.losses)
        self._listener = _listen(settings)
        self.url = _url(self._listener)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._serve, args=(settings, sensors, ask), name="console", daemon=True)
        self._thread.start()

    def send(self, message: Map) -> None:
        self._board.post_message(message)

    def receive(self, sensor: str, reply: Map) -> None:
        if "preview" in reply:
            self._board.post_preview(sensor, reply)

    def close(self) -> None:
        self._closing.set()
        self._thread.join(5)
        self._listener.close()

    def _serve(
        self, settings: ConsoleSettings, sensors: dict[str, SensorSettings], ask: Callable[[str, Map], None]
    ) -> None:
        # The web server is slow to import, so it waits for the first browser.
        with selectors.DefaultSelector() as selector:
            selector.register(self._listener, selectors.EVENT_READ)
            while not selector.select(0.1):
                if self._closing.is_set():
                    return
        from seaglint.console import site, viewers

        audience = viewers.Audience(self._board, sensors, ask, self.losses)
        site.serve(self._listener, settings.token, audience, self._closing)


def _listen(settings: ConsoleSettings) -> socket.socket:
    def bind(port: int) -> socket.socket:
        family, *_, address = socket.getaddrinfo(settings.host, port, type=socket.SOCK_STREAM)[0]
        return socket.create_server(address, family=family)

    port = DEFAULT_PORT if settings.port is None else settings.port
    try:
        try:
            return bind(port)
        except OSError:
            if settings.port is not None:
                raise
            return bind(0)
    except (OSError, UnicodeError) as error:
        taken = getattr(error, "errno", None) == errno.EADDRINUSE
        cause = "it is in use. Set another console.port, or stop what uses it" if taken else error
        raise SeaglintError(f"The console cannot listen on port {port} of {settings.host}: {cause}") from error


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    address = ipaddress.ip_address(host)
    if address.version == 6:
        return f"http://[{'::1' if address.is_unspecified else host}]:{port}/"
    return f"http://{'127.0.0.1' if address.is_unspecified else host}:{port}/"
