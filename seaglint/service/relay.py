"""Joins several daemons into one endpoint. Each message's `daemon` and `boot` keep them apart."""

import logging
import signal
from contextlib import suppress
from pathlib import Path

import zmq

from seaglint.config.daemon import EndpointSettings, without_localhost
from seaglint.errors import SeaglintError
from seaglint.service.endpoint import QUEUE_MESSAGES, Endpoint
from seaglint.service.linux import notify_systemd
from seaglint.sockets import connect, open_socket

log = logging.getLogger(__name__)


def relay(daemons: list[str], daemon_keys: list[Path], settings: EndpointSettings) -> None:
    """Run until a signal. `daemon_keys` is empty, or holds a client's folder for each daemon."""
    if daemon_keys and len(daemon_keys) != len(daemons):
        raise SeaglintError(f"give --daemon-keys once for each of the {len(daemons)} daemons, in the same order")
    if settings.endpoint in map(without_localhost, daemons):
        raise SeaglintError(f"the relay cannot publish on {settings.endpoint} and also listen to it; set --endpoint")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    endpoint = Endpoint(settings, QUEUE_MESSAGES * len(daemons))
    upstream = open_socket(endpoint.context, zmq.XSUB)
    try:
        upstream.rcvhwm = QUEUE_MESSAGES
        for index, daemon in enumerate(daemons):
            connect(upstream, daemon, daemon_keys[index] if daemon_keys else None)
        with suppress(KeyboardInterrupt):
            log.info("relaying %s on %s", ", ".join(daemons), settings.endpoint)
            notify_systemd("READY=1")
            zmq.proxy(upstream, endpoint.socket)
    finally:
        upstream.close()
        endpoint.close()
