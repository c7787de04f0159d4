"""The ZeroMQ options that every Seaglint socket needs."""

from pathlib import Path

import zmq

from seaglint.errors import SeaglintError
from seaglint.keys import present_keys
from seaglint.messages import DEFAULT_ENDPOINT, MAX_MESSAGE_BYTES


def open_socket(context: zmq.Context, kind: int) -> zmq.Socket:
    """A socket that closes at once, limits what it receives, and notices a peer that has vanished.

    TCP keep-alive does the noticing, since ZeroMQ's own heartbeats would disconnect a client that is merely slow.
    """
    socket = context.socket(kind)
    socket.linger = 0
    socket.maxmsgsize = MAX_MESSAGE_BYTES
    socket.tcp_keepalive, socket.tcp_keepalive_idle, socket.tcp_keepalive_intvl, socket.tcp_keepalive_cnt = 1, 5, 2, 5
    return socket


def connect(socket: zmq.Socket, endpoint: str, keys: str | Path | None) -> None:
    if keys:
        present_keys(socket, Path(keys))
    socket.ipv6 = "[" in endpoint
    try:
        socket.connect(endpoint)
    except zmq.ZMQError:
        raise SeaglintError(f"{endpoint!r} is not an endpoint; they are like {DEFAULT_ENDPOINT}") from None
