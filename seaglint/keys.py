"""CURVE keys, as ZeroMQ certificates in a folder.

keys/server.key, server.key_secret      the daemon's pair
keys/client.key, client.key_secret      a client on the daemon's own machine
keys/clients/NAME/                      client.key, client.key_secret and server.key: copy it to that client
"""

import os
import re
import shutil
from pathlib import Path

import zmq
from zmq.auth import create_certificates, load_certificate

from seaglint.errors import SeaglintError


def make_keys(folder: Path, clients: list[str]) -> list[Path]:
    """Make the pairs that are missing, and return their secret files. No key is ever replaced."""
    for name in clients:
        if not re.fullmatch(r"\w[\w.-]{0,63}", name):
            raise SeaglintError(f"a client's name is made of letters, digits, '.', '_' and '-', unlike {name!r}")
    made = []
    pairs = [(folder, "server"), (folder, "client"), *((folder / "clients" / name, "client") for name in clients)]
    umask = os.umask(0o077)
    try:
        for home, role in pairs:
            home.mkdir(parents=True, exist_ok=True)
            if not any(home.glob(f"{role}.key*")):
                made.append(Path(create_certificates(home, role)[1]))
                if home != folder:
                    shutil.copy(folder / "server.key", home)
    finally:
        os.umask(umask)
    return made


def public_key(path: Path) -> bytes:
    return _certificate(path)[0]


def key_pair(path: Path) -> tuple[bytes, bytes]:
    public, secret = _certificate(path)
    if secret is None:
        raise SeaglintError(f"{path}: holds no secret key")
    return public, secret


def admitted_keys(folder: Path) -> set[bytes]:
    """The public keys of the clients in a folder. A damaged one shuts out only its own client."""
    keys = set()
    for path in [folder / "client.key", *folder.glob("clients/*/client.key")]:
        try:
            keys.add(public_key(path))
        except SeaglintError:
            continue
    return keys


def present_keys(socket: zmq.Socket, folder: Path) -> None:
    """Make a socket's next connection with a client's keys."""
    socket.curve_publickey, socket.curve_secretkey = key_pair(folder / "client.key_secret")
    socket.curve_serverkey = public_key(folder / "server.key")


def _certificate(path: Path) -> tuple[bytes, bytes | None]:
    try:
        public, secret = load_certificate(path)
    except (OSError, ValueError) as error:
        raise SeaglintError(f"cannot read the key {path}: {error}; `seaglint keys` makes keys") from None
    if not all(re.fullmatch(rb"[\w.\-:+=^!/*?&<>()\[\]{}@%$#]{40}", key) for key in (public, secret or public)):
        raise SeaglintError(f"{path}: not a CURVE key; `seaglint keys` makes keys")
    return public, secret
