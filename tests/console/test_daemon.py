"""The page in Chromium, against the real daemon and its real detectors."""

import re
import signal
from urllib.parse import urlsplit

import av
import psutil
import pytest

from seaglint.client import Client
from tests.service.rig import free_endpoint

expect = pytest.importorskip("playwright.sync_api").expect

LIGHT = "sim:glare?width=96&height=64&targets=1&target_hz=8&power=1"
SENSOR = f'[sensors.mast]\nsource = "{LIGHT}"\nthreads = 1\n'
BRIGHTEST = """(canvas) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return data.reduce((most, value, n) => (n % 4 ? most : Math.max(most, value)), 0);
}"""


def acknowledge(page, cause):
    expect(page.locator("#alarm.sounding")).to_contain_text(cause)
    page.wait_for_function("() => audible()")
    page.click("#acknowledge")
    expect(page.locator("#alarm")).not_to_contain_text(cause)


def test_a_light_is_seen_heard_and_analysed(run_daemon, visit):
    _, url = run_daemon(f"[console]\nport = 0\n{SENSOR}speed = 3\nmount = {{ height_m = 10, fov_deg = 30 }}")
    page = visit(url)
    page.click("#sound")
    acknowledge(page, "on mast")
    expect(page.locator(".track .more").first).to_contain_text("8.0 Hz")
    expect(page.locator("#plan .mark")).not_to_have_count(0)
    for canvas in (".camera canvas", ".track canvas"):
        page.wait_for_function(f"() => ({BRIGHTEST})(document.querySelector('{canvas}')) > 200")

    box = page.locator(".camera .mark.alarm rect").first.bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    expect(page.locator("#spectrum .peak")).to_have_text("8.0 Hz")
    page.click(".stage")
    expect(page.locator("#spectrum-note")).to_have_text(re.compile("mast, pixel 4[78], 3[12]"))


def test_a_sensors_death_and_the_daemons_cannot_be_missed(run_daemon, visit):
    tables = f"[console]\nport = {urlsplit(free_endpoint()).port}\n" + SENSOR.replace("targets=1", "targets=0")
    daemon, url = run_daemon(tables)
    page = visit(url)
    page.click("#sound")

    def recovers():
        expect(page.locator("#status")).to_have_text("Watching")
        expect(page.locator(".veil")).to_be_hidden()

    recovers()
    [worker] = psutil.Process(daemon.pid).children()
    worker.suspend()
    expect(page.locator(".veil strong")).to_have_text("Blind")
    worker.kill()
    recovers()
    acknowledge(page, "mast went blind")  # still sounding, although the sensor is back

    for fault, cure in (
        (signal.SIGSTOP, lambda: daemon.send_signal(signal.SIGCONT)),
        (signal.SIGKILL, lambda: run_daemon(tables)),
    ):
        daemon.send_signal(fault)
        expect(page.locator(".veil strong")).to_have_text("No connection")
        expect(page.locator(".veil")).to_be_visible()
        expect(page.locator("#status")).to_contain_text("NOT WATCHING")
        acknowledge(page, "Connection to the daemon lost")
        cure()
        recovers()


def test_the_end_of_a_replay_is_told_and_is_no_alarm(run_daemon, visit):
    tables = "[console]\nport = 0\n" + SENSOR.replace("targets=1", "targets=0&seconds=2")
    daemon, url = run_daemon(tables, publish="wait_for_subscribers = 1", endpoint=(endpoint := free_endpoint()))
    page = visit(url)
    expect(page.locator(".veil p")).to_have_text("waiting for subscribers")
    with Client(endpoint):  # the replay starts only now that the page is there
        expect(page.locator("#status")).to_have_text("Ended")
        assert daemon.wait() == 0
    page.wait_for_timeout(600)
    expect(page.locator(".veil strong")).to_have_text("Ended")
    expect(page.locator("#acknowledge")).to_be_disabled()


def test_detect_writes_a_video_and_a_report(cli, tmp_path):
    video, report = tmp_path / "out.mp4", tmp_path / "out.html"
    result = cli("detect", f"{LIGHT}&seconds=10", "--video", video, "--report", report)
    assert result.returncode == 0, result.stderr
    with av.open(video) as container:
        assert container.duration / av.time_base == pytest.approx(12, abs=0.1)
    assert "<dd>8.0 Hz</dd>" in report.read_text(encoding="utf-8")
