import pytest

from seaglint import Client
from tests.service.rig import Daemon


@pytest.fixture
def start(tmp_path):
    """Starts a daemon from the tables of its configuration."""
    daemons = []

    def start(tables, **options):
        daemons.append(Daemon(tmp_path, tables, **options))
        return daemons[-1]

    yield start
    for daemon in daemons:
        daemon.process.kill()
        daemon.process.wait()
        print(daemon.log)


@pytest.fixture
def listen():
    """Connects a client. By default it is slow to blame a daemon, since the machine may be busy."""
    clients = []

    def listen(endpoint, **options):
        clients.append(Client(endpoint, **{"silence_s": 30} | options))
        return clients[-1]

    yield listen
    for client in clients:
        client.close()
