"""A worker's process, as the supervisor holds it. Nothing here waits on the worker."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import msgpack

from seaglint.messages import Map
from seaglint.service.link import Link
from seaglint.service.order import Order

MAX_UNSENT_BYTES = 1 << 20


class WorkerProcess:
    """A fresh interpreter. Settings go over the link, so that nothing is pickled and `ps` shows no password."""

    def __init__(self, order: Order, first_id: int, skip: int) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "seaglint.service.worker", str(theirs.fileno()), order.name],
                stdin=subprocess.DEVNULL,
                stdout=2,
                pass_fds=[theirs.fileno()],
                env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,  # Ctrl-C reaches the supervisor alone, which stops its workers in order
            )
        ours.setblocking(False)
        self._link = Link(ours)
        self._unsent = bytearray()
        self.send({"order": order.model_dump_json(exclude_unset=True), "first_id": first_id, "skip": skip})

    def fileno(self) -> int:
        return self._link.socket.fileno()

    def send(self, command: Map) -> None:
        if len(self._unsent) < MAX_UNSENT_BYTES:  # only a hung worker lets more pile up, and it is about to be killed
            self._unsent += msgpack.packb(command)
        self.flush()

    def flush(self) -> None:
        if self._unsent:
            with suppress(OSError):
                del self._unsent[: self._link.socket.send(self._unsent)]

    def receive(self) -> list[Map]:
        """What has arrived. Raises EOFError once the worker has gone."""
        try:
            return self._link.receive()
        except BlockingIOError:
            return []

    def end(self) -> str:
        """Kill the process and whatever it started, and say how it ended."""
        self._link.socket.close()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        try:
            code = self._process.wait(0.3)
        except subprocess.TimeoutExpired:  # stuck in the kernel; `subprocess` reaps it later
            return "stuck"
        return f"exit code {code}" if code >= 0 else (signal.strsignal(-code) or f"signal {-code}").lower()
