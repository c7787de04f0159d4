"""What the drivers of event cameras share."""

from collections.abc import Collection

import numpy as np

from seaglint.config.input import InputSettings
from seaglint.data import EVENT, Array, Events, Sensor
from seaglint.drivers.live.base import LiveSource
from seaglint.errors import SeaglintError, suggest

POLL_S = 0.001
NOT_FOUND = "cannot open the camera ({}); `seaglint doctor` lists those that are connected"


class EventCamera(LiveSource):
    """Its address is a scheme and a serial number. Without the number, the first camera found is taken."""

    def __init__(self, address: str, settings: InputSettings) -> None:
        super().__init__(address if address.partition(":")[2] else address.rstrip(":"), settings)

    @property
    def serial(self) -> str:
        """Once a camera has been opened, only that one is reconnected to."""
        return self.facts.get("serial") or self.address.partition(":")[2].removeprefix("//")

    def checked_sensor(self, width: int, height: int, biases: Collection[str], has_rate_control: bool) -> Sensor:
        """Refuse settings that this camera cannot obey."""
        for name in self.settings.biases:
            if name not in biases:
                raise SeaglintError(f"it has no bias '{name}'" + (f"; {suggest(name, biases)}" if biases else ""))
        if roi := self.settings.roi:
            x, y, roi_width, roi_height = roi
            if x + roi_width > width or y + roi_height > height:
                raise SeaglintError(f"input.roi = {list(roi)} does not fit in its {width} × {height} pixels")
        if self.settings.max_event_rate and not has_rate_control:
            raise SeaglintError("it has no rate control, so leave input.max_event_rate out")
        return Sensor("events", width, height)


def from_vendor(records: Array, names: tuple[str, str, str, str]) -> Events:
    """`names` are the vendor's for t, x, y and p."""
    events = np.empty(len(records), EVENT)
    for ours, theirs in zip("txyp", names, strict=True):
        events[ours] = records[theirs]
    return events
