"""The demo's configuration: two simulated sensors."""

import socket

from seaglint.config.daemon import Config
from seaglint.config.loader import from_options
from seaglint.messages import DEFAULT_ENDPOINT

THERMAL_MOUNT = {"height_m": 10, "fov_deg": 4.58}  # as `sim:sea` is rendered
EVENT_MOUNT = {"height_m": 10, "fov_deg": 30, "direction_deg": 40}


def demo_config(endpoint: str | None, seconds: float | None) -> Config:
    length = f"?seconds={seconds:f}" if seconds else ""
    sensors = {
        "thermal": {"source": f"sim:sea{length}", "threads": 1, "mount": THERMAL_MOUNT},
        "events": {"source": f"sim:glare{length}", "threads": 1, "mount": EVENT_MOUNT},
    }
    return from_options(Config, {"publish": {"endpoint": endpoint or _free_endpoint()}, "sensors": sensors})


def _free_endpoint() -> str:
    """The default endpoint, or another if a daemon has that one."""
    host, _, port = DEFAULT_ENDPOINT.removeprefix("tcp://").partition(":")
    try:
        probe = socket.create_server((host, int(port)))
    except OSError:
        probe = socket.create_server((host, 0))
    with probe:
        return f"tcp://{host}:{probe.getsockname()[1]}"
