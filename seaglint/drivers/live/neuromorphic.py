"""Prophesee and iniVation cameras through `neuromorphic-drivers`, which needs no vendor's SDK."""

import dataclasses
from typing import Any

import numpy as np

from seaglint.data import Gap, Sensor
from seaglint.drivers.live.base import NOTHING, Capture
from seaglint.drivers.live.event_camera import NOT_FOUND, EventCamera, from_vendor
from seaglint.errors import SeaglintError, require

_RATE_PERIOD_US = 200  # the longest that the sensors allow


def load_sdk() -> Any:
    return require("neuromorphic_drivers", "cameras", "a neuromorphic: source")


class NeuromorphicCamera(EventCamera):
    def capture(self) -> Capture:
        drivers = load_sdk()
        listed = next((found for found in drivers.list_devices() if self.serial in ("", found.serial)), None)
        if listed is None or listed.error:
            raise SeaglintError(NOT_FOUND.format(listed.error if listed else "none found"))
        sensor, configuration = self._configure(drivers, getattr(drivers, listed.name.name.lower()))
        self.facts = {
            "model": listed.name.value,
            "serial": listed.serial,
            "biases": dataclasses.asdict(configuration.biases),
        }
        with drivers.open(configuration=configuration, serial=listed.serial, iterator_timeout=0.1) as device:
            yield sensor
            for _, packet in device:
                if packet is None or packet.polarity_events is None:
                    yield NOTHING
                    continue
                events = from_vendor(packet.polarity_events, ("t", "x", "y", "on"))
                overflows = packet.polarity_events_overflow_indices
                first, *others = np.split(events, [] if overflows is None else overflows.astype(int))
                yield first
                for part in others:
                    self.losses["usb_overflows"] += 1
                    yield Gap("the camera's USB queue overflowed")
                    yield part

    def _configure(self, drivers: Any, model: Any) -> tuple[Sensor, Any]:
        """`model` is the library's module for this camera. The library leaves the anti-flicker filter bypassed."""
        settings, configuration, size = self.settings, model.Configuration(), model.Properties()
        biases = dataclasses.asdict(configuration.biases)
        sensor = self.checked_sensor(size.width, size.height, biases, hasattr(configuration, "rate_limiter"))
        configuration.biases = dataclasses.replace(configuration.biases, **settings.biases)
        if settings.max_event_rate:
            events_per_period = max(1, settings.max_event_rate * _RATE_PERIOD_US // 1_000_000)
            configuration.rate_limiter = model.RateLimiter(_RATE_PERIOD_US, events_per_period)
        if hasattr(model, "ReadoutFramesPerSecond"):  # a DVXplorer's default of 100 would alias most flicker
            configuration.readout_frames_per_second = model.ReadoutFramesPerSecond.CONSTANT1000
        if settings.roi and hasattr(configuration, "x_mask"):
            mask = drivers.RowColumnMask(width=size.width, height=size.height, set=True)
            mask.clear_rectangle(*settings.roi)
            configuration.x_mask, configuration.y_mask = mask.x_mask(), mask.y_mask()
        elif settings.roi and hasattr(model, "RegionOfInterest"):
            configuration.region_of_interest = model.RegionOfInterest(*settings.roi)
        elif settings.roi:
            raise SeaglintError("this driver sets no region of interest on this camera, so leave input.roi out")
        return sensor, configuration
