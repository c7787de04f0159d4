import re
import shutil
from contextlib import ExitStack, closing
from types import SimpleNamespace

import numpy as np
import pytest

from seaglint.config.console import ConsoleSettings
from seaglint.config.sensor import SensorSettings
from seaglint.console.server import Console
from seaglint.data import EVENT
from seaglint.messages import Numbering
from tests.service.rig import PATIENCE_S, Daemon, eventually

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

# Counts the looping sounds that are playing.
LISTEN = """
window.loops = new Set();
const { start, stop } = AudioBufferSourceNode.prototype;
AudioBufferSourceNode.prototype.start = function () { if (this.loop) loops.add(this); start.call(this); };
AudioBufferSourceNode.prototype.stop = function () { loops.delete(this); stop.call(this); };
window.audible = () => [...loops].some((loop) => loop.context.state === "running");
"""


@pytest.fixture
def flickering():
    """ON events at one pixel, whose rate is `rate` × (1 + sin), among noise."""

    def make(x, y, hz, *, seconds=5.0, start_us=0, rate=400, size=(40, 30), noise=3000):
        t = np.arange(0, seconds, 1e-5)
        total = rate * (t + (1 - np.cos(2 * np.pi * hz * t)) / (2 * np.pi * hz))
        times = (t[1:][np.diff(np.floor(total)) > 0] * 1e6).astype(np.int64)
        random = np.random.default_rng(1)
        events = np.zeros(len(times) + noise, EVENT)
        events["t"] = start_us + np.r_[times, random.integers(0, seconds * 1e6, noise)]
        events["x"] = np.r_[np.full(len(times), x), random.integers(0, size[0], noise)]
        events["y"] = np.r_[np.full(len(times), y), random.integers(0, size[1], noise)]
        events["p"] = np.r_[np.ones(len(times)), random.integers(0, 2, noise)]
        return events[np.argsort(events["t"], kind="stable")]

    return make


@pytest.fixture
def serve():
    """Starts a console without a daemon. `tell` publishes a message to it, and `asked` lists its requests."""
    with ExitStack() as stack:

        def start(sensors=None, **settings):
            asked, numbering = [], Numbering("test")
            sensors = {
                name: SensorSettings(source="sim:sea", **more) for name, more in (sensors or {"bow": {}}).items()
            }
            console = Console(
                ConsoleSettings(**{"port": 0} | settings), sensors, lambda *request: asked.append(request)
            )
            stack.enter_context(closing(console))

            def tell(family, sensor="bow", **body):
                console.send(numbering.stamp(family, sensor, {"t_us": 0} | body))

            return SimpleNamespace(console=console, url=console.url, asked=asked, tell=tell)

        yield start


@pytest.fixture
def run_daemon(tmp_path):
    """Starts `seaglint run` on these tables, and gives its process and its console's address."""
    daemons = []

    def start(tables, **options):
        daemons.append(daemon := Daemon(tmp_path, tables, **options))
        eventually(lambda: "http://" in daemon.log or daemon.process.poll() is not None)
        assert "http://" in daemon.log, daemon.log
        return daemon.process, re.search(r"http://\S+", daemon.log)[0]

    yield start
    for daemon in daemons:
        daemon.process.kill()
        daemon.wait()


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs chromium on PATH")
    playwright = pytest.importorskip("playwright.sync_api")
    playwright.expect.set_options(timeout=PATIENCE_S * 1000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET, timeout=PATIENCE_S * 1000)


@pytest.fixture
def visit(browser):
    """Opens a page. The test fails if the page throws, breaks its security policy or fetches from elsewhere."""
    contexts, faults = [], []

    def open_page(url, width=1280, height=800):
        contexts.append(browser.new_context(viewport={"width": width, "height": height}))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_S * 1000)
        page.add_init_script(LISTEN)
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda request: request.url.startswith((url, "data:")) or faults.append(request.url))
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
