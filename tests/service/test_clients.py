"""Clients that are late, slow, dead or unknown, and daemons that fall silent."""

import asyncio
import json
import os
import random
import shutil
import signal
import socket
import subprocess

import msgpack
import pytest
import zmq

from seaglint import Client, SeaglintError
from seaglint.client import SILENT
from seaglint.config.daemon import PublishSettings
from seaglint.messages import Health, Numbering, Tracks
from seaglint.service.publisher import Publisher
from tests.service.rig import COMMAND, camera, eventually, free_endpoint, state, track, until


def test_gaps_restarts_and_rubbish_are_counted(listen):
    generator, endpoint = random.Random(1), free_endpoint()
    with zmq.Context() as context, context.socket(zmq.XPUB) as publisher:
        publisher.linger = 0
        publisher.bind(endpoint)
        client = listen(endpoint, sensors=["bow"], topics=["tracks"])
        publisher.recv(), publisher.recv()
        sent = withheld = 0
        for _ in range(2):
            numbering = Numbering("ship")
            for index in range(100):
                for sensor in ("bow2", "bow"):
                    message = numbering.stamp("tracks", sensor, {"t_us": index, "tracks": [], "from_the_future": 1})
                    if sensor == "bow" and 0 < index < 99 and generator.random() < 0.2:
                        withheld += 1
                        continue
                    publisher.send_multipart([message.pop("topic").encode(), msgpack.packb(message)])
                    sent += sensor == "bow"
                if index == 50:
                    publisher.send_multipart([b"tracks/bow", generator.randbytes(40)])
        assert {client.receive(30).sensor for _ in range(sent)} == {"bow"}
        assert (client.missed, client.restarts, client.invalid) == (withheld, 1, 2)


def test_a_dead_client_costs_another_nothing(listen):
    endpoint = free_endpoint()
    publisher = Publisher(PublishSettings(endpoint=endpoint))
    dead, alive = listen(endpoint), listen(endpoint)

    def publish():
        message = publisher.numbering.stamp("health", "bow", {"t_us": 0, "state": "watching", "reason": "x" * 1000})
        publisher.send(message)
        return message["seq"]

    for client in (dead, alive):
        eventually(lambda client=client: publish() and client.receive(0.2))
    for _ in range(40):
        last = max(publish() for _ in range(1000))
        until(alive, lambda message, last=last: message.seq == last)
    assert alive.missed == 0 and not publisher.blocked
    while dead.receive(1):
        pass
    eventually(lambda: publish() and dead.receive(0.2))
    assert dead.missed > 10_000
    publisher.close(0)


def test_a_late_client_gets_the_state_and_the_history(tmp_path, cli, start, listen):
    daemon = start(camera(tmp_path, "bow"))
    early = listen(daemon.endpoint)
    [seen] = until(early, track("bow")).tracks
    (tmp_path / "bow").write_text("empty")
    until(early, lambda message: isinstance(message, Tracks) and not message.tracks)

    late = listen(daemon.endpoint)
    assert {"tracks/bow", "health/bow"} <= {message.topic for message in late.snapshot(30)}
    [history] = late.history(30)
    [past] = history.history
    assert (past.id, past.x, past.y, past.state) == (seen.id, 30, 20, "confirmed")
    assert f"track {seen.id} at (30.0, 20.0)" in cli("listen", daemon.endpoint, "--history").stdout


def test_silence_looks_blind_and_a_restart_is_noticed(tmp_path, start, listen):
    daemon = start(camera(tmp_path, "bow"))
    client = listen(daemon.endpoint, silence_s=2)
    boot = until(client, state("bow", "watching")).boot
    daemon.process.kill()
    assert until(client, state("bow", "blind")).reason == SILENT and client.silent
    start(camera(tmp_path, "bow"), endpoint=daemon.endpoint)
    assert until(client, state("bow", "watching")).boot != boot
    assert (client.restarts, client.silent) == (1, False)


def test_async_iteration(tmp_path, start):
    async def first_track(endpoint):
        async with Client(endpoint) as client:
            async for message in client:
                if track("bow")(message):
                    return message.tracks[0]

    assert asyncio.run(first_track(start(camera(tmp_path, "bow")).endpoint)).x == 30


def test_listen_prints_json_and_exits_when_the_daemon_hangs(tmp_path, start, listen):
    daemon = start(camera(tmp_path, "bow"))
    until(listen(daemon.endpoint), state("bow", "watching"))
    command = [*COMMAND, "listen", daemon.endpoint, "--json", "--exit-on-silence"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as listener:
        assert {"topic", "schema", "boot", "seq", "sensor", "t_us", "utc"} <= json.loads(
            listener.stdout.readline()
        ).keys()
        daemon.process.send_signal(signal.SIGSTOP)
        _, warnings = listener.communicate(timeout=60)
    assert listener.returncode == 3 and "silent" in warnings


def test_status_has_an_exit_code_for_each_state(tmp_path, cli, start, listen):
    assert cli("status", free_endpoint(), "--timeout", 0.2).returncode == 3
    daemon = start(camera(tmp_path, "bow"))
    client = listen(daemon.endpoint)
    for mood, word, code in [("", "watching", 0), ("flood", "degraded", 1), ("unplugged", "blind", 2)]:
        (tmp_path / "bow").write_text(mood)
        until(client, state("bow", word))
        status = cli("status", daemon.endpoint, "--timeout", 30)
        assert (status.returncode, status.stdout.split()[1].strip(":")) == (code, word)


def test_only_known_keys_are_admitted(tmp_path, cli, start, listen):
    keys, others = tmp_path / "keys", tmp_path / "others"
    assert cli("keys", keys, "--client", "bridge", "--client", "revoked").returncode == 0
    assert cli("keys", others).returncode == 0
    secret = (keys / "server.key_secret").read_text()
    assert cli("keys", keys).returncode == 0 and (keys / "server.key_secret").read_text() == secret
    assert (keys / "server.key_secret").stat().st_mode & 0o077 == 0
    shutil.copy(keys / "server.key", others)  # a stranger may well know the daemon's public key

    daemon = start(camera(tmp_path, "bow"), publish='keys = "keys"')
    bridge = listen(daemon.endpoint, keys=keys / "clients/bridge")
    until(bridge, state("bow", "watching"))
    revoked = shutil.move(keys / "clients/revoked", tmp_path)
    strangers = [listen(daemon.endpoint, keys=folder) for folder in (None, others, revoked)]
    for _ in range(3):
        until(bridge, lambda message: isinstance(message, Health))
    assert [stranger.receive(0.2) for stranger in strangers] == [None] * 3
    assert cli("status", daemon.endpoint, "--keys", keys, "--timeout", 30).returncode == 0
    with pytest.raises(SeaglintError, match="seaglint keys"):
        Client(daemon.endpoint, keys=tmp_path)


def test_an_oversized_subscription_is_refused(tmp_path, start, listen):
    daemon = start(camera(tmp_path, "bow"))
    client = listen(daemon.endpoint)
    until(client, state("bow", "watching"))
    with zmq.Context() as context, context.socket(zmq.SUB) as greedy:
        greedy.linger = 0
        with greedy.get_monitor_socket(zmq.EVENT_DISCONNECTED) as monitor:
            greedy.subscribe("x" * 5000)
            greedy.connect(daemon.endpoint)
            assert monitor.poll(30_000)
            greedy.disable_monitor()
    until(client, state("bow", "watching"))


def test_a_relay_keeps_daemons_apart(tmp_path, start, listen):
    daemons = [start(camera(tmp_path, "bow"), publish=f'name = "{name}"') for name in ("fore", "aft")]
    endpoint = free_endpoint()
    with subprocess.Popen([*COMMAND, "relay", *(d.endpoint for d in daemons), "--endpoint", endpoint]) as relay:
        try:
            client = listen(endpoint, silence_s=3)
            for name in ("fore", "aft"):
                until(client, lambda message, name=name: message.daemon == name and track("bow")(message))
            assert [history.daemon for history in client.history(30)] == ["aft", "fore"]
            daemons[0].process.kill()
            assert until(client, state("bow", "blind")).daemon == "fore"
            assert until(client, state("bow", "watching")).daemon == "aft"
            assert (client.missed, client.restarts) == (0, 0)
        finally:
            relay.terminate()
    assert relay.returncode == 0


def test_a_misspelt_sensor_is_not_taken_for_an_empty_sea(tmp_path, start, listen, caplog):
    client = listen(start(camera(tmp_path, "bow")).endpoint, sensors=["bwo", "bow"], topics=["tracks"])
    until(client, lambda _: "reports no sensor" in caplog.text)
    until(client, lambda message: isinstance(message, Tracks))
    [warning] = caplog.messages
    assert "no sensor 'bwo'; did you mean 'bow'?" in warning


def test_listen_prints_detections_when_asked_for_them(tmp_path, start):
    command = [*COMMAND, "listen", start(camera(tmp_path, "bow")).endpoint, "--topic", "detections"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as listener:
        try:
            assert "detection at (30.0, 20.0)" in listener.stdout.readline()
        finally:
            listener.terminate()


def test_a_relay_does_not_listen_to_itself(cli):
    endpoint = free_endpoint()
    refused = cli("relay", endpoint.replace("127.0.0.1", "localhost"), "--endpoint", endpoint, timeout=60)
    assert refused.returncode == 1 and "also listen to it" in refused.stderr


def test_a_demo_that_cannot_start_gives_the_cursor_back():
    terminal, screen = os.openpty()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [*COMMAND, "demo", "--endpoint", f"tcp://127.0.0.1:{taken.getsockname()[1]}"]
        assert subprocess.run(command, stdout=screen, env=os.environ | {"TERM": "xterm"}).returncode == 1
    shown = os.read(terminal, 1 << 16)
    os.close(terminal), os.close(screen)
    assert shown.rfind(b"\x1b[?25h") > shown.rfind(b"\x1b[?25l") >= 0
