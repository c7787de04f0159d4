"""Camera drivers against stand-ins that follow each vendor's source. None of this has met hardware."""

import dataclasses
import enum
import json
import sys
import threading
from types import SimpleNamespace as Stub

import av
import numpy as np
import pytest
from typer.testing import CliRunner

import seaglint
from seaglint import SeaglintError
from seaglint.cli import app
from seaglint.config.input import InputSettings
from seaglint.data import Gap, Sensor
from seaglint.drivers.live import base, doctor
from tests.drivers import layouts
from tests.drivers.layouts import HEIGHT, WIDTH, random_events

EVENTS = random_events()


def as_vendors(names, formats, offsets=None):
    """`EVENTS` in three packets. `names` are the vendor's for t, x, y and p."""
    dtype = {"names": names, "formats": formats} | ({"offsets": offsets, "itemsize": 16} if offsets else {})
    return np.split(EVENTS.astype(np.dtype(dtype)), 3)


def first_events(source):
    batches = iter(source)
    found = next(batches)
    while len(found) < len(EVENTS):
        found = np.concatenate([found, next(batches)])
    return found


@pytest.fixture(autouse=True)
def no_real_libraries(monkeypatch):
    for name in ("metavision_hal", "metavision_sdk_base", "neuromorphic_drivers", "dv_processing"):
        monkeypatch.setitem(sys.modules, name, None)


class Switch:
    def __init__(self, on):
        self.on = on

    def enable(self, on):
        self.on = on
        return True

    def set_cd_event_rate(self, value):
        self.value = value
        return True

    set_window = set_cd_event_rate


class HalDevice:
    """OpenEB 5.1's `hal/python/bindings`: setters return a success; `poll_buffer` gives -1 once stopped."""

    def __init__(self):
        self.biases, self.running, self.unplugged = {"bias_diff_on": 0, "bias_fo": 0}, False, False
        self.anti_flicker, self.rate_control, self.roi = Switch(True), Switch(True), Switch(False)
        self.get_i_ll_biases = self.get_i_events_stream = self.get_i_events_stream_decoder = lambda: self
        self.get_i_event_cd_decoder = lambda: self
        self.get_i_geometry = lambda: Stub(get_width=lambda: WIDTH, get_height=lambda: HEIGHT)
        self.get_i_antiflicker_module = lambda: self.anti_flicker
        self.get_i_erc_module, self.get_i_roi = lambda: self.rate_control, lambda: self.roi
        self.get_i_hw_identification = lambda: Stub(get_serial=lambda: "7", get_sensor_info=lambda: Stub(name="IMX636"))

    def get_all_biases(self):
        return dict(self.biases)

    def set(self, name, value):
        self.biases[name] = value
        return abs(value) < 140

    def add_event_buffer_callback(self, callback):
        self.decode = callback

    def start(self):
        self.running, self.buffers = True, as_vendors(list("txyp"), ["<i8", "<u2", "<u2", "<i2"], [8, 0, 2, 4])

    def stop(self):
        self.running = False

    def poll_buffer(self):
        if self.unplugged:
            self.unplugged = False
            raise RuntimeError("LibUSB connection error")
        return int(bool(self.buffers)) if self.running else -1

    def get_latest_raw_data(self):
        return self.buffers.pop(0)


@pytest.fixture
def metavision(monkeypatch):
    device = HalDevice()
    discovery = Stub(open=lambda serial: device if serial in ("", "7") else None, list=lambda: ["7"])
    monkeypatch.setitem(sys.modules, "metavision_sdk_base", Stub())
    monkeypatch.setitem(sys.modules, "metavision_hal", Stub(DeviceDiscovery=discovery, I_ROI=Stub(Window=lambda *a: a)))
    return device


def test_metavision_turns_its_filters_off(metavision):
    with seaglint.open("metavision:") as source:
        assert source.live and np.array_equal(first_events(source), EVENTS)
    assert not (metavision.anti_flicker.on or metavision.rate_control.on or metavision.roi.on or metavision.running)


def test_metavision_takes_its_settings(metavision):
    settings = {"biases": {"bias_fo": 20}, "roi": (1, 2, 30, 40), "max_event_rate": 10**7}
    with seaglint.open("metavision:7", **settings) as source:
        assert source.describe() == {"model": "IMX636", "serial": "7", "biases": {"bias_diff_on": 0, "bias_fo": 20}}
    assert vars(metavision.roi) == {"on": True, "value": (1, 2, 30, 40)}
    assert vars(metavision.rate_control) == {"on": True, "value": 10**7}


@pytest.mark.parametrize(
    "address, settings, cause",
    [
        ("metavision:8", {}, "seaglint doctor"),
        ("metavision:", {"biases": {"bias_dif_on": 1}}, "did you mean 'bias_diff_on'"),
        ("metavision:", {"biases": {"bias_fo": 999}}, "refuses 999"),
        ("metavision:", {"roi": (300, 0, 100, 10)}, "does not fit"),
        ("metavision:", {"max_event_rate": 1}, "no rate control"),
        ("neuromorphic:", {}, "'cameras' extra"),
        ("inivation:", {}, "'cameras' extra"),
    ],
)
def test_what_a_camera_cannot_do_is_refused(metavision, address, settings, cause):
    metavision.anti_flicker = metavision.rate_control = None
    with pytest.raises(SeaglintError, match=cause):
        seaglint.open(address, **settings)


def test_an_unplugged_camera_comes_back_with_time_running_on(metavision):
    with seaglint.open("metavision:") as source:
        batches = source.read()
        before = [next(batches) for _ in range(3)]
        metavision.unplugged = True
        assert next(batches) == Gap("metavision: LibUSB connection error")
        after = next(batches)
    assert after["t"][0] > before[-1]["t"][-1] and np.array_equal(np.diff(after["t"]), np.diff(before[0]["t"]))
    assert source.losses == {"disconnections": 1}


def test_neuromorphic_drivers(monkeypatch):
    """After neuromorphic-drivers 0.18: a module of dataclasses for each model, and packets of None at a timeout."""
    name = enum.Enum("Name", {"PROPHESEE_EVK4": "Prophesee EVK4"}).PROPHESEE_EVK4
    biases = dataclasses.make_dataclass("Biases", [("diff_on", int, 0), ("fo", int, 0)])
    first, second, third = as_vendors(["t", "x", "y", "on"], ["<u8", "<u2", "<u2", "?"])
    opened = {}

    class Mask:
        def __init__(self, width, height, set):
            assert set

        def clear_rectangle(self, x, y, width, height):
            self.x_mask, self.y_mask = lambda: (x, width), lambda: (y, height)

    class Device:
        def __init__(self, configuration, serial, iterator_timeout):
            opened.update(vars(configuration), serial=serial)

        def __enter__(self):
            yield None, None
            for events, overflows in ((first, None), (None, None), (second, np.array([400], np.uint64)), (third, None)):
                yield None, Stub(polarity_events=events, polarity_events_overflow_indices=overflows)

        def __exit__(self, *error):
            opened["closed"] = True

    model = Stub(
        Configuration=lambda: Stub(biases=biases(), x_mask=None, y_mask=None, rate_limiter=None),
        Properties=lambda: Stub(width=WIDTH, height=HEIGHT),
        RateLimiter=lambda reference_period_us, maximum_events_per_period: (
            maximum_events_per_period / reference_period_us
        ),
    )
    listed = [Stub(name=name, serial=serial, error=None) for serial in ("1", "2")]
    library = Stub(list_devices=lambda: listed, prophesee_evk4=model, RowColumnMask=Mask, open=Device)
    monkeypatch.setitem(sys.modules, "neuromorphic_drivers", library)
    with seaglint.open("neuromorphic:2", biases={"fo": 9}, roi=(1, 2, 30, 40), max_event_rate=20_000_000) as source:
        assert np.array_equal(first_events(source), EVENTS)
    assert source.losses == {"usb_overflows": 1}
    expected = {"biases": biases(fo=9), "x_mask": (1, 30), "y_mask": (2, 40), "rate_limiter": 20, "serial": "2"}
    assert opened == expected | {"closed": True}


def test_dv_processing(monkeypatch):
    """After dv-processing 2.1: `getNextEventBatch` gives None or a store with `numpy()`."""
    packets = as_vendors(["timestamp", "x", "y", "polarity"], ["<i8", "<i2", "<i2", "i1"], [0, 8, 10, 12])
    stores, asked = iter([None, *(Stub(numpy=packet.copy) for packet in packets)]), []
    camera = Stub(
        getEventResolution=lambda: (WIDTH, HEIGHT),
        getCameraName=lambda: "DAVIS346_1",
        getSerialNumber=lambda: "1",
        setCropArea=asked.append,
        setDavis346BiasCoarseFine=lambda bias, coarse, fine: asked.append((bias.name, coarse, fine)),
        isRunning=lambda: True,
        getNextEventBatch=lambda: next(stores, None),
    )
    davis = Stub(Davis346BiasCF=enum.Enum("Davis346BiasCF", ["On", "Off"]))
    cameras = Stub(discover=lambda: [Stub(serialNumber="1")], open=lambda descriptor: camera, DAVIS=davis)
    monkeypatch.setitem(sys.modules, "dv_processing", Stub(io=Stub(camera=cameras)))
    with seaglint.open("inivation:", biases={"On": 6 * 256 + 63}, roi=(1, 2, 30, 40)) as source:
        assert np.array_equal(first_events(source), EVENTS)
    assert asked == [("On", 6, 63), (1, 2, 30, 40)]


@pytest.mark.parametrize(
    "width, height, top, bottom",
    [
        (160, 120, 0, 2),
        (80, 60, 0, 3),
        (640, 512, 2, 0),
        (64, 50, 0, 0),
    ],
)
def test_v4l2_asks_for_16_bits_and_drops_telemetry(tmp_path, monkeypatch, width, height, top, bottom):
    """The stand-in is FFmpeg's own raw demuxer, which gives the packets that its V4L2 input does."""
    pictures = 22_000 + layouts.random_pictures(3, shape=(height, width)) // 256
    np.pad(pictures, ((0, 0), (top, bottom), (0, 0))).tofile(tmp_path / "camera")
    real_open = av.open

    def open_device(device, format, options):
        assert (device, format) == ("/dev/video3", "v4l2")
        size = f"{width}x{top + height + bottom}"
        options = {"pixel_format": options["input_format"], "video_size": size, "framerate": "9"}
        return real_open(str(tmp_path / "camera"), format="rawvideo", options=options)

    monkeypatch.setattr(av, "open", open_device)
    with seaglint.open("/dev/video3") as source:
        assert source.live and source.sensor == Sensor("frames", width, height, 16, 9)
        assert np.array_equal(next(iter(source)).pixels, pictures[0])


def test_the_real_v4l2_input_refuses_what_is_no_camera(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SeaglintError, match="ioctl"):
        seaglint.open(f"v4l2:{tmp_path}/file")


def test_a_slow_reader_loses_the_oldest_and_a_hung_library_is_left_behind(monkeypatch):
    monkeypatch.setattr(base, "MAX_WAITING_BYTES", 13 * 250)
    opened, sent, release = threading.Event(), threading.Event(), threading.Event()

    class Hasty(base.LiveSource):
        def capture(self):
            yield Sensor("events", WIDTH, HEIGHT)
            opened.wait()
            yield from np.split(EVENTS, 30)
            sent.set()
            release.wait()

    with Hasty("hasty:", InputSettings(timeout_s=1, reconnect_s=0)) as source:
        opened.set()
        sent.wait()
        batches = source.read()
        assert isinstance(next(batches), Gap) and source.losses == {"events_overrun": 2700}
        assert np.array_equal(np.concatenate([next(batches) for _ in range(3)]), EVENTS[2700:])
        with pytest.raises(SeaglintError, match="nothing came"):
            next(batches)
    release.set()


def test_doctor_lists_cameras_and_says_what_to_fix(metavision, tmp_path, monkeypatch):
    for device, index in (("video90", "0"), ("video91", "1")):
        (tmp_path / device).mkdir()
        (tmp_path / device / "name").write_text("Boson: FLIR Video\n")
        (tmp_path / device / "index").write_text(index)
    monkeypatch.setattr(doctor, "V4L2_DEVICES", tmp_path)
    lines = CliRunner().invoke(app, ["doctor", "--json"]).stdout.splitlines()
    found = {finding["part"]: finding for finding in map(json.loads, lines)}
    assert found["V4L2 cameras"]["cameras"] == ["/dev/video90 (Boson: FLIR Video)"]
    assert "--device /dev/video90" in found["V4L2 cameras"]["advice"]
    assert found["Metavision SDK"]["cameras"] == ["metavision:7"]
    assert not found["dv-processing"]["ready"] and "pip install" in found["dv-processing"]["advice"]
