"""Network addresses as the configuration spells them."""

import socket
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import urlsplit


class Address(NamedTuple):
    scheme: str
    host: str
    port: int


def split_address(text: str, *schemes: str) -> Address:
    """Take `scheme://host:port` apart. Raises ValueError."""
    try:
        parts = urlsplit(text.strip())
        if parts.scheme in schemes and parts.hostname and parts.port and parts.path in ("", "/"):
            parts.hostname.encode("idna")  # what a socket would refuse later
            return Address(parts.scheme, parts.hostname, parts.port)
    except ValueError:
        pass
    forms = " or ".join(f"{scheme}://HOST:PORT" for scheme in schemes)
    raise ValueError(f"{text!r} is not of the form {forms}, with a port from 1 to 65535")


def is_loopback(host: str) -> bool:
    """Whether only this machine can be meant."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def address_family(host: str) -> socket.AddressFamily:
    """IPv6 for an IPv6 address, else IPv4."""
    return socket.AF_INET6 if ":" in host else socket.AF_INET
