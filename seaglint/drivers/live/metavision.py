"""Prophesee cameras through the Metavision SDK."""

import importlib
import time
from typing import Any

import numpy as np

from seaglint.data import Array, Sensor
from seaglint.drivers.live.base import NOTHING, Capture
from seaglint.drivers.live.event_camera import NOT_FOUND, POLL_S, EventCamera, from_vendor
from seaglint.errors import SeaglintError


def load_sdk() -> Any:
    try:
        importlib.import_module("metavision_sdk_base")  # registers the events' dtype
        return importlib.import_module("metavision_hal")
    except ImportError as error:
        raise SeaglintError(
            "the Metavision SDK is missing: install Prophesee's packages or build OpenEB (PyPI's 'metavision' is "
            "unrelated), and make the virtual environment with --system-site-packages; or use a neuromorphic: source"
        ) from error


class MetavisionCamera(EventCamera):
    def capture(self) -> Capture:
        hal = load_sdk()
        try:
            device = hal.DeviceDiscovery.open(self.serial)
        except Exception as error:
            raise SeaglintError(NOT_FOUND.format(error)) from error
        if device is None:
            raise SeaglintError(NOT_FOUND.format("none found"))
        sensor = self._configure(hal, device)
        decoded: list[Array] = []
        device.get_i_event_cd_decoder().add_event_buffer_callback(decoded.append)  # the SDK passes copies
        stream, decoder = device.get_i_events_stream(), device.get_i_events_stream_decoder()
        stream.start()
        try:
            yield sensor
            # Polled, since the SDK's own waiting keeps Python's lock and has no timeout.
            while (ready := stream.poll_buffer()) >= 0:
                if ready:
                    decoder.decode(stream.get_latest_raw_data())
                else:
                    time.sleep(POLL_S)
                    yield NOTHING
                if decoded:
                    yield from_vendor(np.concatenate(decoded), ("t", "x", "y", "p"))
                    decoded.clear()
        finally:
            stream.stop()

    def _configure(self, hal: Any, device: Any) -> Sensor:
        """A sensor's optional parts are None where it lacks them."""
        settings, geometry = self.settings, device.get_i_geometry()
        biases, rate_control = device.get_i_ll_biases(), device.get_i_erc_module()
        names = biases.get_all_biases() if biases else {}
        sensor = self.checked_sensor(geometry.get_width(), geometry.get_height(), names, rate_control is not None)
        for name, value in settings.biases.items():
            if not biases.set(name, value):
                raise SeaglintError(f"it refuses {value} for the bias '{name}'")
        if anti_flicker := device.get_i_antiflicker_module():  # it would erase the very signal that is sought
            anti_flicker.enable(False)
        if rate_control:
            if settings.max_event_rate and not rate_control.set_cd_event_rate(settings.max_event_rate):
                raise SeaglintError(f"it refuses input.max_event_rate = {settings.max_event_rate}")
            rate_control.enable(bool(settings.max_event_rate))
        if settings.roi:
            roi = device.get_i_roi()
            if not (roi and roi.set_window(hal.I_ROI.Window(*settings.roi)) and roi.enable(True)):
                raise SeaglintError("it refuses input.roi")
        identity = device.get_i_hw_identification()
        self.facts = {
            "model": identity.get_sensor_info().name,
            "serial": identity.get_serial(),
            "biases": biases.get_all_biases() if biases else {},
        }
        return sensor
