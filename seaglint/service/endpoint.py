"""The XPUB socket of a daemon or a relay, with its guard."""

import socket as system_socket
from pathlib import Path

import zmq

from seaglint.config.daemon import EndpointSettings
from seaglint.errors import SeaglintError
from seaglint.keys import admitted_keys, key_pair
from seaglint.sockets import open_socket

QUEUE_MESSAGES = 5_000  # for each client; one that falls further behind misses messages, and can count them
MAX_SUBSCRIPTION_BYTES = 1024


class _Doorman:
    """Reads the folder at each handshake, so that clients can be added and removed while the daemon runs."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def callback(self, domain: str, key: bytes) -> bool:
        return key in admitted_keys(self._folder)


class Endpoint:
    def __init__(self, settings: EndpointSettings, queue_messages: int = QUEUE_MESSAGES) -> None:
        self.context = zmq.Context()
        self.socket = open_socket(self.context, zmq.XPUB)
        self._authenticator = None
        try:
            self.socket.maxmsgsize = MAX_SUBSCRIPTION_BYTES
            self.socket.sndhwm = queue_messages
            self.socket.rcvhwm = 1000
            self.socket.xpub_verbose = True  # report every client's subscriptions, not only the first one's
            self.socket.ipv6 = "[" in settings.endpoint
            if settings.keys:
                from zmq.auth.thread import ThreadAuthenticator

                self.socket.curve_publickey, self.socket.curve_secretkey = key_pair(settings.keys / "server.key_secret")
                self.socket.curve_server = True
                self.socket.zap_domain = b"seaglint"
                self.socket.zap_enforce_domain = True  # or any key would be admitted
                self._authenticator = ThreadAuthenticator(self.context)
                self._authenticator.start()
                self._authenticator.configure_curve_callback("seaglint", _Doorman(settings.keys))
            self._bind(settings.endpoint)
        except BaseException:
            self.close()
            raise

    def close(self, linger_s: float = 0) -> None:
        """Wait at most this long for clients to take what is queued."""
        if self._authenticator:
            self._authenticator.stop()
        self.socket.close(linger=int(linger_s * 1000))
        self.context.term()

    def _bind(self, endpoint: str) -> None:
        try:
            if endpoint.startswith("ipc://"):  # ZeroMQ would take the path from a running daemon
                with system_socket.socket(system_socket.AF_UNIX) as probe:
                    if probe.connect_ex(endpoint.removeprefix("ipc://")) == 0:
                        raise zmq.ZMQError(zmq.EADDRINUSE)
            self.socket.bind(endpoint)
        except zmq.ZMQError as error:
            advice = "; stop what is using it, or choose another endpoint" if error.errno == zmq.EADDRINUSE else ""
            raise SeaglintError(
                f"cannot publish on {endpoint}: {zmq.strerror(error.errno or 0).lower()}{advice}"
            ) from None
