"""What the daemon asks of Linux and systemd. Elsewhere, these do nothing."""

import ctypes
import os
import signal
import socket
from contextlib import suppress

_LIBC = ctypes.CDLL(None)
_PR_SET_PDEATHSIG = 1
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def notify_systemd(text: str) -> None:
    """As sd_notify(3) describes."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.setblocking(False)
            sender.sendto(text.encode(), "\0" + address[1:] if address.startswith("@") else address)


def die_with_parent() -> None:
    """Even a process that is stopped, or stuck in a library, is killed when its parent dies."""
    if hasattr(_LIBC, "prctl"):
        _LIBC.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def reuse_free_memory() -> None:
    """Keep the pages of a pipeline's temporary arrays, which glibc would give back and fault in again at each frame."""
    if hasattr(_LIBC, "mallopt"):
        _LIBC.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        _LIBC.mallopt(_M_TRIM_THRESHOLD, 64 << 20)


def release_free_memory() -> None:
    """Give back the pages that departed clients used, which glibc would keep."""
    if hasattr(_LIBC, "malloc_trim"):
        _LIBC.malloc_trim(0)
