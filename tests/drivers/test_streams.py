"""Streams from real servers on loopback: MediaMTX for RTSP, and small ones of our own for the rest."""

import json
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
import traceback
from contextlib import contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer

import av
import cv2
import numpy as np
import psutil
import pytest

import seaglint
from seaglint import SeaglintError
from seaglint.data import Frame, Gap
from tests.drivers import layouts
from tests.drivers.layouts import read
from tests.service.rig import free_port

PASSWORD = "hunter2secret"
PICTURE = np.broadcast_to(np.linspace(20, 230, 64).astype(np.uint8), (48, 64)).copy()


def free_port_pair():
    """RTP also uses the next port."""
    while True:
        with suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as rtp, socket.socket(type=rtp.type) as rtcp:
            rtp.bind(("127.0.0.1", 0))
            rtcp.bind(("127.0.0.1", rtp.getsockname()[1] + 1))
            return rtp.getsockname()[1]


@contextmanager
def camera(url, container_format, **options):
    """Sends 25 frames a second to the URL, and connects again whenever it must."""
    stop = threading.Event()

    def send():
        with av.open(url, "w", format=container_format, options=options, timeout=2) as output:
            stream = output.add_stream("libx264", 25, {"g": "5", "tune": "zerolatency"}, width=64, height=48)
            while not stop.wait(0.04):
                output.mux(stream.encode(av.VideoFrame.from_ndarray(PICTURE, format="gray")))

    def keep_sending():
        while not stop.wait(0.1):
            with suppress(av.FFmpegError, OSError):
                send()

    thread = threading.Thread(target=keep_sending, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(10)


class RtspServer:
    def __init__(self, folder):
        self.port, self.settings = free_port(), folder / "mediamtx.yml"
        self.url = f"rtsp://watch:{PASSWORD}@127.0.0.1:{self.port}/bow"
        user = {"user": "watch", "pass": PASSWORD, "permissions": [{"action": "read"}, {"action": "publish"}]}
        settings = dict.fromkeys(["rtmp", "hls", "webrtc", "srt", "api", "metrics", "pprof", "playback"], False)
        settings |= {"rtspAddress": f"127.0.0.1:{self.port}", "rtspTransports": ["tcp"], "logLevel": "error"}
        self.settings.write_text(json.dumps(settings | {"authInternalUsers": [user], "paths": {"bow": {}}}))

    def start(self):
        self.process = psutil.Popen(["mediamtx", self.settings], stdout=subprocess.DEVNULL, cwd=self.settings.parent)
        while not (sockets := self.process.net_connections()):
            assert self.process.poll() is None
            time.sleep(0.05)
        assert {found.laddr for found in sockets} == {("127.0.0.1", self.port)}

    def kill(self):
        with suppress(psutil.NoSuchProcess):
            self.process.kill()
        self.process.wait()


def when_ready(url, **options):
    for _ in range(50):
        with suppress(SeaglintError):
            return seaglint.open(url, **options)
        time.sleep(0.1)
    return seaglint.open(url, **options)


@pytest.fixture
def rtsp(tmp_path):
    if not shutil.which("mediamtx"):
        pytest.skip("needs the RTSP server mediamtx on PATH (conda-forge has it)")
    server = RtspServer(tmp_path)
    try:
        server.start()
        with camera(server.url, "rtsp", rtsp_transport="tcp"):
            when_ready(server.url).close()
            yield server
            server.kill()
    finally:
        server.kill()


def until(kind, batches):
    return next(batch for batch in batches if isinstance(batch, kind))


def test_rtsp_outlasts_a_stall_and_a_restart(rtsp, capfd):
    with when_ready(rtsp.url, timeout_s=2) as source:
        assert source.live and (source.width, source.height, source.sensor.fps) == (64, 48, 25)
        batches = source.read()
        frames = [until(Frame, batches) for _ in range(5)]
        assert set(np.diff([frame.t_us for frame in frames])) == {40_000}
        assert np.abs(frames[-1].pixels - PICTURE.astype(int)).mean() < 3
        rtsp.process.suspend()
        gaps = [until(Gap, batches)]
        assert "nothing came for 2 s" in gaps[0].reason
        rtsp.process.resume()
        frames.append(until(Frame, batches))
        rtsp.kill()
        gaps += [until(Gap, batches), until(Gap, batches)]
        assert "refused" in gaps[-1].reason
        rtsp.start()
        frames.append(until(Frame, batches))
    assert frames[-3].t_us + 2_000_000 < frames[-2].t_us < frames[-1].t_us and source.losses["disconnections"] >= 2
    assert PASSWORD not in f"{gaps} {capfd.readouterr()}"


def test_a_lost_stream_ends_in_an_error(rtsp):
    with when_ready(rtsp.url, reconnect_s=0) as source, pytest.raises(SeaglintError, match=r"watch:\*\*\*@"):
        for _ in source:
            rtsp.kill()


def test_a_wrong_password_is_named_and_not_shown(rtsp, cli, tmp_path):
    result = cli("record", rtsp.url.replace(PASSWORD, "wrong" + PASSWORD), tmp_path / "a.mkv")
    assert result.returncode == 1 and "401" in result.stderr and PASSWORD not in result.stdout + result.stderr
    assert not (tmp_path / "a.mkv").exists()


def test_record_goes_on_through_a_restart(rtsp, tmp_path):
    path = tmp_path / "a.mkv"

    def wait_for_growth():
        size = path.stat().st_size if path.exists() else 0
        while not path.exists() or path.stat().st_size < size + 4000:
            assert process.poll() is None
            time.sleep(0.05)

    command = [sys.executable, "-m", "seaglint", "record", rtsp.url, path]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_for_growth()
            rtsp.kill()
            said = process.stderr.readline() + process.stderr.readline()
            rtsp.start()
            wait_for_growth()
        finally:
            process.send_signal(signal.SIGINT)
        said += process.stderr.read()
    account = (tmp_path / "a.mkv.json").read_text()
    source, frames = read(path)
    assert process.returncode == 0 and PASSWORD not in said + account and "disconnections 1" in said
    assert len(frames) == json.loads(account)["count"] and "truncated" not in source.losses
    assert np.diff([frame.t_us for frame in frames]).max() > 400_000


@contextmanager
def serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.stop = threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"watch:{PASSWORD}@127.0.0.1:{server.server_port}"
        finally:
            server.stop.set()
            server.shutdown()


class Mute(BaseHTTPRequestHandler):
    def handle(self):
        self.server.stop.wait()


class PoliteButMute(BaseHTTPRequestHandler):
    """Agrees to every RTSP request, and never sends a picture."""

    def handle(self):
        with suppress(OSError):
            while request := self.rfile.readline():
                headers = dict(line.decode().split(": ", 1) for line in iter(self.rfile.readline, b"\r\n"))
                body = "v=0\r\ns=bow\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n" * (b"DESCRIBE" in request)
                self.wfile.write(
                    f"RTSP/1.0 200 OK\r\nCSeq: {headers['CSeq']}Session: 1\r\nContent-Length: {len(body)}\r\n"
                    f"Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n\r\n{body}".encode()
                )


@pytest.mark.parametrize("scheme, handler", [("rtsp", Mute), ("rtsp", PoliteButMute), ("http", Mute)])
def test_a_server_that_answers_and_never_sends(scheme, handler, capfd):
    with serving(handler) as host, pytest.raises(SeaglintError, match=r"nothing came for 0\.5 s") as caught:
        seaglint.open(f"{scheme}://{host}/bow?password={PASSWORD}", timeout_s=0.5)
    assert PASSWORD not in f"{traceback.format_exception(caught.value)} {capfd.readouterr()}"


class MotionJpeg(BaseHTTPRequestHandler):
    def do_GET(self):
        picture = cv2.imencode(".jpg", PICTURE)[1].tobytes()
        part = b"--b\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(picture), picture)
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=b\r\n\r\n")
        with suppress(OSError):
            while not self.server.stop.wait(0.125):
                self.wfile.write(part)


def test_motion_jpeg_is_timed_by_arrival():
    with serving(MotionJpeg) as host, seaglint.open(f"http://{host}/video", timeout_s=20) as source:
        assert source.live and source.sensor.fps < 16  # and not the 25 that FFmpeg makes up
        assert np.abs(next(iter(source)).pixels - PICTURE.astype(int)).mean() < 3


def test_mpeg_ts_over_rtp():
    url = f"rtp://127.0.0.1:{free_port_pair()}?localaddr=127.0.0.1"
    with camera(url, "rtp_mpegts"), seaglint.open(url, timeout_s=20) as source:
        assert source.live and (source.width, source.sensor.fps) == (64, 25)
        assert np.abs(next(iter(source)).pixels - PICTURE.astype(int)).mean() < 3


def test_rtp_described_by_an_sdp_file(tmp_path):
    port = free_port_pair()
    (tmp_path / "bow").write_text(f"v=0\nc=IN IP4 127.0.0.1\nm=video {port} RTP/AVP 96\na=rtpmap:96 H264/90000\n")
    sender = camera(f"rtp://127.0.0.1:{port}?localaddr=127.0.0.1", "rtp")
    with sender, seaglint.open(tmp_path / "bow", timeout_s=20) as source:
        assert source.live and np.abs(next(iter(source)).pixels - PICTURE.astype(int)).mean() < 3


def test_a_file_on_a_web_server_is_read_once(tmp_path):
    pictures = layouts.random_pictures()
    layouts.video(tmp_path / "a.mkv", pictures)
    with serving(partial(SimpleHTTPRequestHandler, directory=tmp_path)) as host:
        source, frames = read(f"http://{host}/a.mkv")
    assert not source.live and np.array_equal([frame.pixels for frame in frames], pictures)
