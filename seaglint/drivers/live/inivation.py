"""iniVation cameras through the vendor's `dv-processing`."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from seaglint.drivers.live.base import NOTHING, Capture
from seaglint.drivers.live.event_camera import NOT_FOUND, POLL_S, EventCamera, from_vendor
from seaglint.errors import SeaglintError, require


def load_sdk() -> Any:
    return require("dv_processing", "cameras", "an inivation: source").io.camera


class InivationCamera(EventCamera):
    def capture(self) -> Capture:
        cameras = load_sdk()
        found = next((found for found in cameras.discover() if self.serial in ("", found.serialNumber)), None)
        if found is None:
            raise SeaglintError(NOT_FOUND.format("none found"))
        camera = cameras.open(found)
        setters = _bias_setters(cameras, camera)
        width, height = camera.getEventResolution()
        sensor = self.checked_sensor(width, height, setters, has_rate_control=False)
        for name, value in self.settings.biases.items():
            setters[name](value)
        if self.settings.roi:
            camera.setCropArea(self.settings.roi)
        self.facts = {"model": camera.getCameraName(), "serial": camera.getSerialNumber()}
        yield sensor
        while camera.isRunning():
            events = camera.getNextEventBatch()
            if events is None:
                time.sleep(POLL_S)
                yield NOTHING
            else:
                yield from_vendor(events.numpy(), ("timestamp", "x", "y", "polarity"))


def _bias_setters(cameras: Any, camera: Any) -> dict[str, Callable[[int], None]]:
    if hasattr(camera, "setContrastThresholdOn"):
        return {"contrast_on": camera.setContrastThresholdOn, "contrast_off": camera.setContrastThresholdOff}
    if hasattr(camera, "setBias"):
        return {name: partial(camera.setBias, bias) for name, bias in cameras.DVS128.Bias.__members__.items()}
    model = {346: "Davis346", 240: "Davis240"}.get(camera.getEventResolution()[0])
    if model is None:
        return {}

    def set_bias(bias: Any, value: int) -> None:
        getattr(camera, f"set{model}BiasCoarseFine")(bias, *divmod(value, 256))

    biases = getattr(cameras.DAVIS, f"{model}BiasCF").__members__
    return {name: partial(set_bias, bias) for name, bias in biases.items()}
