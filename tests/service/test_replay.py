"""Recordings through the daemon."""

import json
import signal
import socket
import time
from collections import defaultdict

import msgpack
import numpy as np
import pytest
import zmq

from seaglint.messages import Detections, Health, json_schema, to_map
from tests.service.rig import eventually, gone, state, until, write_video


def ended(client, sensors):
    seen = []
    waiting = set(sensors)
    while waiting:
        waiting.remove(until(client, lambda m: any(state(name, "ended")(m) for name in waiting), seen).sensor)
    return seen


def detections(messages, sensor):
    return [(m["t_us"], m["detections"]) for m in messages if m["topic"] == f"detections/{sensor}"]


def spot_video(path, frames, crash_at=None):
    pictures = np.zeros((frames, 16, 16), np.uint8)
    pictures[:, 8, 8] = 255
    if crash_at:
        pictures[crash_at, 0, 0] = 3
    return write_video(path, pictures)


@pytest.mark.parametrize("speed", ['"max"', "5"])
def test_the_daemon_says_what_detect_says(tmp_path, cli, start, listen, speed):
    files = {"mast": tmp_path / "mast.aedat4", "bow": tmp_path / "bow.mkv"}
    assert cli("convert", "sim:glare?seconds=8&width=160&height=120", files["mast"]).returncode == 0
    assert cli("convert", "sim:sea?seconds=10&width=160&height=128", files["bow"]).returncode == 0
    tables = "".join(f'[sensors.{name}]\nsource = "{file.name}"\nspeed = {speed}\n' for name, file in files.items())
    daemon = start(tables, publish="wait_for_subscribers = 1")
    client = listen(daemon.endpoint)
    messages = [to_map(message) for message in ended(client, files)]
    assert daemon.wait() == 0

    numbers = defaultdict(list)
    for message in messages:
        numbers[message["topic"]].append(message["seq"])
    assert len(numbers) == 6 and all(seqs == list(range(len(seqs))) for seqs in numbers.values())
    validator = pytest.importorskip("jsonschema").Draft202012Validator(json_schema())
    for message in messages[::10]:
        validator.validate(message)
    for name, file in files.items():
        offline = [json.loads(line) for line in cli("detect", file, "--json").stdout.splitlines()]
        assert any(found for _, found in detections(offline, name))
        assert detections(messages, name) == detections(offline, name)


def test_real_recordings_of_both_kinds_at_once(recordings, start, listen):
    events, water = recordings / "events/bright_point_evk4_evt3.raw", recordings / "frames/canoe.mkv"
    tables = (
        f'[sensors.mast]\nsource = "{events}"\nspeed = "max"\n[sensors.bow]\nsource = "{water}"\nspeed = "max"\n'
        "[console]\n"
    )
    daemon = start(tables, publish="wait_for_subscribers = 1")
    client = listen(daemon.endpoint)
    seen = ended(client, ["mast", "bow"])
    last = {message.sensor: message for message in seen if isinstance(message, Health)}
    assert last["mast"].processed == last["mast"].received == 1218618
    assert last["bow"].processed == sum(message.topic == "detections/bow" for message in seen)
    assert any(t.state == "confirmed" for m in seen if m.topic == "tracks/bow" for t in m.tracks)
    assert (daemon.wait(), client.missed) == (0, 0)


def test_awaited_clients_miss_nothing_however_slow(tmp_path, start):
    np.save(tmp_path / "long.npy", np.zeros((110_000, 2, 2), np.uint8))  # more messages than any queue holds
    tables = '[sensors.bow]\nsource = "long.npy"\nspeed = "max"\ndetector = "spots"\ninput.fps = 25\n'
    daemon = start(tables, publish="wait_for_subscribers = 2")
    with zmq.Context() as context, context.socket(zmq.SUB) as slow, context.socket(zmq.SUB) as quick:
        slow.rcvbuf = 4096
        for subscriber in (slow, quick):
            subscriber.linger = 0
            subscriber.connect(daemon.endpoint)
            subscriber.subscribe("detections/")
            subscriber.subscribe("tracks/")
            assert subscriber is quick or not slow.poll(3000), "one client with two subscriptions is not two"
        numbers = {slow: [], quick: []}

        def read(subscriber):
            topic, packed = subscriber.recv_multipart()
            if topic == b"detections/bow":
                numbers[subscriber].append(msgpack.unpackb(packed)["seq"])

        while quick.poll(2000 if numbers[quick] else 60_000):
            read(quick)
        for subscriber in (slow, quick):
            while len(numbers[subscriber]) < 110_000 and subscriber.poll(20_000):
                read(subscriber)
    assert numbers[slow] == numbers[quick] == list(range(110_000))
    assert daemon.wait() == 0


def test_a_killed_replay_goes_on_where_it_was(tmp_path, start, listen):
    spot_video(tmp_path / "spot.mkv", 75)
    daemon = start('[sensors.bow]\nsource = "spot.mkv"\ndetector = "spots"\n', publish="wait_for_subscribers = 1")
    client, seen = listen(daemon.endpoint), []
    until(client, lambda message: isinstance(message, Detections) and message.seq == 10, seen)
    daemon.workers()["bow"].kill()
    last = until(client, state("bow", "ended"), seen)
    assert [m.t_us for m in seen if isinstance(m, Detections)] == list(range(0, 3_000_000, 40_000))
    assert (last.received, last.processed, last.restarts) == (75, 75, 1)


def test_a_recording_that_always_crashes_is_given_up(tmp_path, start):
    spot_video(tmp_path / "spot.mkv", 20, crash_at=10)
    daemon = start('[sensors.bow]\nsource = "spot.mkv"\ndetector = "spots"\nspeed = "max"\n')
    assert daemon.wait() == 1
    assert "process died (killed)" in daemon.log


@pytest.mark.parametrize(
    ("content", "detector", "cause"),
    [(None, "vibe", "no such file"), (b"", "vibe", "is empty"), ("video", "pcbs", "does not take frames")],
)
def test_a_bad_file_gives_one_message(tmp_path, start, content, detector, cause):
    if content == "video":
        spot_video(tmp_path / "bad.mkv", 3)
    elif content is not None:
        (tmp_path / "bad.mkv").write_bytes(content)
    daemon = start(f'[sensors.bow]\nsource = "bad.mkv"\ndetector = "{detector}"\n', publish="wait_for_subscribers = 1")
    assert daemon.wait() == 1
    [line] = daemon.log.splitlines()
    assert cause in line


def test_a_bad_file_disturbs_no_other_sensor(tmp_path, start, listen):
    spot_video(tmp_path / "good.mkv", 50)
    tables = '[sensors.bad]\nsource = "absent.mkv"\n[sensors.good]\nsource = "good.mkv"\ndetector = "spots"\n'
    daemon = start(tables, publish="wait_for_subscribers = 1")
    seen = ended(listen(daemon.endpoint), ["good"])
    assert any(map(state("bad", "blind"), seen)) and seen[-1].processed == 50
    assert daemon.wait() == 1


def test_a_truncated_recording_says_so(tmp_path, cli, start, listen):
    file = tmp_path / "cut.aedat4"
    assert cli("convert", "sim:glare?seconds=3&width=160&height=120", file).returncode == 0
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    daemon = start('[sensors.mast]\nsource = "cut.aedat4"\nspeed = "max"\n', publish="wait_for_subscribers = 1")
    last = ended(listen(daemon.endpoint), ["mast"])[-1]
    assert last.processed > 0 and last.losses["truncated"] == 1
    assert daemon.wait() == 0 and "cut" in daemon.log.replace("cut.aedat4", "")
    offline = cli("detect", file)
    assert offline.returncode == 0 and "truncated 1" in offline.stderr


def test_a_port_in_use_gives_one_message(start):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        daemon = start('[sensors.bow]\nsource = "sim:sea"\n', endpoint=f"tcp://127.0.0.1:{taken.getsockname()[1]}")
        assert daemon.wait() == 1
    [line] = daemon.log.splitlines()
    assert "already in use" in line and daemon.endpoint in line


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("running", [False, True])
def test_a_signal_leaves_no_process(tmp_path, start, listen, number, running):
    spot_video(tmp_path / "spot.mkv", 50)
    daemon = start('[sensors.bow]\nsource = "spot.mkv"\ndetector = "spots"\nspeed = 0.01\n')
    eventually(daemon.workers)
    if running:
        until(listen(daemon.endpoint), state("bow", "watching"))
    workers = daemon.workers().values()
    daemon.process.send_signal(number)
    assert daemon.wait() == 0 and gone(workers)
    assert "Traceback" not in daemon.log


def test_iteration_ends_with_the_replay(tmp_path, start, listen):
    spot_video(tmp_path / "spot.mkv", 25)
    tables = '[sensors.bow]\nsource = "spot.mkv"\ndetector = "spots"\n'
    daemon = start(tables, publish="wait_for_subscribers = 1")
    began = time.monotonic()
    messages = list(listen(daemon.endpoint, silence_s=2, topics=["detections"]))
    assert sum(isinstance(message, Detections) for message in messages) == 25
    assert time.monotonic() - began > 0.96, "a replay is never faster than its speed"
