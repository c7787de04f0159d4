"""Sensors that crash, hang, flood or go missing."""

import json
import resource
import signal
import socket
import time
from dataclasses import astuple

import pytest

from seaglint.config.sensor import SensorSettings
from seaglint.messages import Detections, Health, Tracks
from seaglint.service.order import Order, Status
from seaglint.service.verdict import judge
from seaglint.service.watch import Watch
from tests.service.rig import ENVIRONMENT, balanced, camera, eventually, gone, state, track, until


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("segfault", "died (segmentation fault)"),
        ("unplugged", "rtsp://user:***@camera/stream is unplugged"),
        ("hung", "no data from the source"),
        ("stuck", "the detector is stalled"),
        ("stopped", "does not answer"),
    ],
)
def test_a_failed_sensor_is_blind_and_comes_back_alone(tmp_path, start, listen, fault, reason):
    daemon = start(camera(tmp_path, "bow") + camera(tmp_path, "aft"))
    client, seen = listen(daemon.endpoint), []
    until(client, track("aft"))
    first_id = until(client, track("bow")).tracks[0].id
    workers = daemon.workers()
    if fault == "stopped":
        workers["bow"].suspend()
    else:
        (tmp_path / "bow").write_text(fault)
    assert reason in until(client, state("bow", "blind"), seen).reason
    until(client, track("bow", "lost"), seen)
    (tmp_path / "bow").write_text("")
    back = until(client, state("bow", "watching"), seen)

    assert back.restarts >= 1 and gone([workers["bow"]])
    assert until(client, track("bow")).tracks[0].id > first_id
    assert daemon.workers()["aft"].pid == workers["aft"].pid
    assert all(balanced(message) for message in seen if isinstance(message, Health))
    assert not any(map(state("bow", "starting"), seen))
    assert client.missed == 0 and "hunter2" not in daemon.log + repr(seen)


@pytest.mark.parametrize("fault", [{"silent_s": 2.5}, {"starved_s": 2.5}, {"busy_s": 2.5}])
def test_blindness_is_declared_with_time_to_spare(fault):
    silent_s = fault.pop("silent_s", 0.0)
    status = Status(phase="running", live=True, processed=1, **fault)
    assert judge(status, silent_s=silent_s, phase_s=100, paced=True, losing=[]).state == "blind"


def test_a_camera_that_is_absent_at_the_start_is_tried_until_it_comes(tmp_path, start, listen):
    (tmp_path / "bow").write_text("unplugged")
    daemon = start(camera(tmp_path, "bow").replace("standin:", "STANDIN:"))
    client = listen(daemon.endpoint)
    until(client, lambda message: state("bow", "blind")(message) and message.restarts >= 3)
    (tmp_path / "bow").write_text("")
    until(client, state("bow", "watching"))
    assert daemon.log.count("unplugged") == 1


def test_workers_die_with_the_supervisor_even_when_stopped(tmp_path, start, listen):
    daemon = start(camera(tmp_path, "bow") + camera(tmp_path, "aft"))
    client = listen(daemon.endpoint)
    until(client, state("bow", "watching"))
    workers = daemon.workers()
    workers["bow"].suspend()
    daemon.process.kill()
    eventually(lambda: gone(workers.values()))
    assert len(workers) == 2


def test_overload_is_bounded_counted_and_passes(tmp_path, start, listen):
    (tmp_path / "bow").write_text("slow")
    daemon = start(camera(tmp_path, "bow"))
    client, seen = listen(daemon.endpoint), []
    degraded = until(client, lambda m: isinstance(m, Health) and m.losses.get("frames_overflow", 0) > 50, seen)
    assert degraded.state == "degraded" and "frames_overflow" in degraded.reason
    (tmp_path / "bow").write_text("")
    until(client, state("bow", "watching"), seen)
    health = [message for message in seen if isinstance(message, Health)]
    assert all(balanced(message) and message.queued <= 55 for message in health)


def test_a_flood_is_capped_strongest_first(tmp_path, start, listen):
    (tmp_path / "bow").write_text("flood")
    daemon = start(camera(tmp_path, "bow", "max_detections = 10"))
    client = listen(daemon.endpoint)
    found = until(client, lambda message: isinstance(message, Detections)).detections
    assert len(found) == 10 and min(detection.score for detection in found) >= 248
    health = until(client, state("bow", "degraded"))
    assert health.losses["detections_capped"] == 1014 * health.processed


def test_an_empty_sea_still_has_a_track_list(tmp_path, start, listen):
    (tmp_path / "bow").write_text("unplugged")
    client = listen(start(camera(tmp_path, "bow")).endpoint)
    assert until(client, lambda message: isinstance(message, Tracks) and message.seq >= 3).tracks == []


def test_setting_the_wall_clock_changes_only_utc(tmp_path, start, listen):
    clock = tmp_path / "clock"
    clock.symlink_to("0")  # a link, since it is replaced in one step
    (tmp_path / "sitecustomize.py").write_text(
        f"import os, time\nreal = time.time\ntime.time = lambda: real() + 86400 * int(os.readlink('{clock}'))\n"
    )
    environment = {"PYTHONPATH": f"{tmp_path}:{ENVIRONMENT['PYTHONPATH']}"}
    client = listen(start(camera(tmp_path, "bow"), environment=environment).endpoint)
    first_id = until(client, track("bow")).tracks[0].id
    for days in (-400, 400):
        (tmp_path / "next").symlink_to(str(days))
        (tmp_path / "next").replace(clock)
        until(client, lambda message, days=days: abs(message.utc - time.time() - days * 86400) < 3600)
        for _ in range(2):
            assert until(client, state("bow", "watching")).restarts == 0
        assert until(client, track("bow")).tracks[0].id == first_id


def test_a_reload_restarts_only_what_changed(tmp_path, start, listen):
    daemon = start(camera(tmp_path, "same") + camera(tmp_path, "changed") + camera(tmp_path, "removed"))
    client = listen(daemon.endpoint)
    until(client, track("same"))
    first_id = until(client, track("changed")).tracks[0].id
    before = daemon.workers()

    daemon.write(camera(tmp_path, "same", "sped = 2"))
    daemon.process.send_signal(signal.SIGHUP)
    eventually(lambda: "keeping the old configuration" in daemon.log)
    assert "did you mean 'speed'" in daemon.log and daemon.workers() == before

    daemon.write(camera(tmp_path, "same") + camera(tmp_path, "changed", "threads = 1") + camera(tmp_path, "added"))
    daemon.process.send_signal(signal.SIGHUP)
    until(client, state("removed", "ended"))
    until(client, track("added"))
    until(client, lambda message: track("changed")(message) and message.tracks[0].id > first_id)
    after = daemon.workers()
    assert after.keys() == {"same", "changed", "added"} and after["same"] == before["same"]
    assert after["changed"] != before["changed"] and client.missed == 0


def test_systemd_hears_ready_and_the_watchdog(tmp_path, start, listen):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{tmp_path.name}{time.monotonic_ns()}")
        systemd.settimeout(60)
        address = "@" + systemd.getsockname()[1:].decode()
        daemon = start(camera(tmp_path, "bow"), environment={"NOTIFY_SOCKET": address})
        while systemd.recv(100) != b"READY=1":
            pass
        assert listen(daemon.endpoint, topics=["health"]).receive(60).detector == "spots"
        assert systemd.recv(100) == b"WATCHDOG=1"


def test_the_log_can_be_json(tmp_path, start, listen):
    daemon = start('[log]\nformat = "json"\n' + camera(tmp_path, "bow"))
    until(listen(daemon.endpoint), state("bow", "watching"))
    records = [json.loads(line) for line in daemon.log.splitlines()]
    assert {"sensor": "bow", "state": "watching", "level": "info"}.items() <= next(
        record for record in records if "sensor" in record
    ).items()


def test_a_removed_sensor_leaves_no_track_and_returns_with_new_ids(tmp_path, start, listen):
    both = camera(tmp_path, "bow") + camera(tmp_path, "aft")
    daemon = start(both)
    client = listen(daemon.endpoint)
    first_id = until(client, track("aft")).tracks[0].id
    daemon.write(camera(tmp_path, "bow"))
    daemon.process.send_signal(signal.SIGHUP)
    last = until(client, state("aft", "ended"))
    assert until(client, lambda message: message.topic == "tracks/aft").tracks == []
    until(client, state("bow", "watching"))

    daemon.write(both)
    daemon.process.send_signal(signal.SIGHUP)
    assert until(client, track("aft")).tracks[0].id > first_id
    assert until(client, state("aft", "watching")).processed > last.processed


def test_no_fault_in_a_reload_ends_the_daemon(tmp_path, start, listen):
    daemon = start(camera(tmp_path, "bow"))
    until(listen(daemon.endpoint), state("bow", "watching"))
    daemon.write(camera(tmp_path, "bow") + '[journal]\npath = "/"\n')
    daemon.process.send_signal(signal.SIGHUP)
    eventually(lambda: "keeping the old configuration" in daemon.log or daemon.process.poll() is not None)
    assert daemon.process.poll() is None and "Traceback" not in daemon.log
    assert until(listen(daemon.endpoint), state("bow", "watching")).restarts == 0


@pytest.mark.parametrize("source", ["/dev/absent-thermal-camera", "absent.SDP"])
def test_a_camera_that_is_named_by_a_path_is_waited_for(start, listen, source):
    daemon = start(f'[sensors.bow]\nsource = "{source}"\n')
    eventually(lambda: "blind" in daemon.log)
    until(listen(daemon.endpoint), lambda message: state("bow", "blind")(message) and message.restarts >= 2)


def test_a_supervisor_with_many_open_sockets_can_start_a_sensor(tmp_path, start, listen):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 2000:
        pytest.skip("needs 2,000 file descriptors")
    (tmp_path / "sitecustomize.py").write_text(
        "import os, resource, sys\nresource.setrlimit(resource.RLIMIT_NOFILE, (2000, 2000))\n"
        "if 'run' in sys.orig_argv:\n    held = [os.dup(2) for _ in range(1100)]\n"
    )
    environment = {"PYTHONPATH": f"{tmp_path}:{ENVIRONMENT['PYTHONPATH']}"}
    client = listen(start(camera(tmp_path, "bow"), environment=environment).endpoint)
    until(client, track("bow"))
    assert until(client, state("bow", "watching")).restarts == 0


def test_a_worker_that_fails_after_a_long_run_may_finish_its_clip():
    order = Order(name="bow", sensor=SensorSettings(source="sim:sea"), evidence=None, preview=False)
    watch = Watch(order, lambda *_: None, 0)
    watch.start(0)
    try:
        for now, error in [(0, ""), (1000, "unplugged")]:
            status = Status(phase="running", live=True, processed=1, error=error)
            watch.process.receive = lambda status=status: [{"status": astuple(status), "bodies": []}]
            watch.read(now)
            watch.tick(now)
        assert (watch.state, watch.reason) == ("blind", "unplugged") and watch.process
    finally:
        watch.kill()
