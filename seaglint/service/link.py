"""The private socket between the supervisor and one worker, which carries msgpack maps."""

import socket

import msgpack

from seaglint.messages import Map


class Link:
    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self._unpacker = msgpack.Unpacker(max_buffer_size=256 << 20)

    def send(self, message: Map) -> None:
        self.socket.sendall(msgpack.packb(message))

    def receive(self) -> list[Map]:
        """The messages that one read completes. Raises EOFError once the other side has gone."""
        try:
            data = self.socket.recv(1 << 16)
        except ConnectionError:
            data = b""
        if not data:
            raise EOFError
        self._unpacker.feed(data)
        return list(self._unpacker)
