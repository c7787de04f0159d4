"""Every part at once, in the real daemon, with a gateway and a plotter on real sockets."""

import json
import math
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import pynmea2
import pytest

from tests.service.rig import eventually, free_port

CONFIG = """
publish.endpoint = "tcp://127.0.0.1:{publish}"
console.enabled = false
navigation = {{ source = "udp://127.0.0.1:{navigation}", heading_stale_s = 60, position_stale_s = 60 }}
nmea = {{ endpoint = "udp://127.0.0.1:{plotter}", tll = true }}
evidence.folder = "evidence"
journal.path = "journal.jsonl"
metrics.port = {metrics}

[sensors."bow, port*"]
source = "sim:sea?seed=3&width=160&height=128&fps=10&tile=128&targets=2&range_m=300,300&radius_m=1,1"
speed = 3.0
mount = {{ height_m = 10, fov_deg = 4.58, direction_deg = -30 }}
zones = [
    {{ name = "left", kind = "ignore", polygon = [[0, 0], [80, 0], [80, 127], [0, 127]] }},
    {{ name = "right", kind = "alarm", polygon = [[80, 0], [159, 0], [159, 127], [80, 127]] }},
]
"""
INSTRUMENTS = (
    pynmea2.HDT("HE", "HDT", ("120.0", "T")),
    pynmea2.GLL("GP", "GLL", ("5430.0", "N", "01015.0", "E", "120000", "A")),
)


def udp(stack):
    link = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    link.bind(("127.0.0.1", 0))
    link.settimeout(200)
    return link


def feed(gateway, port, done):
    while not done.wait(0.1):
        gateway.sendto("".join(f"{sentence}\r\n" for sentence in INSTRUMENTS).encode(), ("127.0.0.1", port))


def scrape(port):
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("GET", "/metrics")
        return connection.getresponse().read().decode()


def test_a_floating_object_reaches_the_plotter_the_records_and_a_replay(tmp_path, cli):
    with ExitStack() as stack:
        plotter, gateway, done = udp(stack), udp(stack), threading.Event()
        ports = {"publish": free_port(), "metrics": free_port(), "navigation": free_port(socket.SOCK_DGRAM)}
        (tmp_path / "ship.toml").write_text(CONFIG.format(plotter=plotter.getsockname()[1], **ports))
        command = [sys.executable, "-m", "seaglint", "run", tmp_path / "ship.toml"]
        daemon = stack.enter_context(subprocess.Popen(command, env=os.environ | {"NOTIFY_SOCKET": ""}))
        stack.callback(daemon.kill)
        feeder = threading.Thread(target=feed, args=(gateway, ports["navigation"], done))
        feeder.start()
        stack.callback(feeder.join)
        stack.callback(done.set)

        heard = (pynmea2.parse(plotter.recv(200).decode(), check=True) for _ in range(1000))
        ttm, tll = next(heard), next(heard)
        eventually(lambda: 'seaglint_alarms{sensor="bow, port*"} 1.0' in scrape(ports["metrics"]))
        daemon.send_signal(signal.SIGTERM)
        assert daemon.wait(100) == 0
        assert any(sentence.sentence_type == "TTM" and sentence.status == "L" for sentence in heard)

    assert (ttm.target_number, ttm.status, ttm.brg_ref) == (50, "T", "T")
    assert float(ttm.distance) * 1852 == pytest.approx(300, rel=0.15)
    assert 90 < ttm.bearing < 92.3
    east_miles = (tll.longitude - 10.25) * 60 * math.cos(math.radians(54.5))
    assert (tll.latitude, east_miles) == pytest.approx((54.5, float(ttm.distance)), abs=1e-3)

    records = [json.loads(line) for line in (tmp_path / "journal.jsonl").read_text().splitlines()]
    tracks = [record for record in records if record["event"] == "track"]
    states = [record["state"] for record in records if record["event"] == "sensor"]
    assert "watching" in states
    assert states[-1] == "blind"
    assert {track["zone"] for track in tracks} == {"right"}
    first = tracks[0]
    assert (ttm.name, first["alarm"]) == (f"bow_ port_ {first['id']}", True)
    assert first["true_bearing_deg"] == pytest.approx(float(ttm.bearing), abs=0.06)

    (clip,) = tmp_path.glob("evidence/*/*.mkv")
    assert json.loads(clip.with_suffix(".json").read_text())["complete"]
    replayed = [json.loads(line) for line in cli("detect", clip, "--json", check=True).stdout.splitlines()]
    assert any(
        track["state"] == "confirmed" and math.dist((track["x"], track["y"]), (first["x"], first["y"])) < 3
        for message in replayed
        for track in message.get("tracks", ())
    )
