"""Which cameras and libraries this machine has, and how to get those that it lacks."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from seaglint.errors import SeaglintError, require

V4L2_DEVICES = Path("/sys/class/video4linux")
_UDEV = "if one is plugged in, run neuromorphic-drivers-install-udev-rules and plug it in again"


@dataclass
class Finding:
    part: str
    ready: bool
    cameras: list[str] = field(default_factory=list)  # each begins with the source that opens it
    advice: str = ""


def examine() -> Iterator[Finding]:
    from seaglint.drivers.live import inivation, metavision, neuromorphic

    yield _v4l2()
    yield _library(
        "Metavision SDK",
        metavision.load_sdk,
        lambda hal: [f"metavision:{serial}" for serial in hal.DeviceDiscovery.list()],
        "if one is plugged in, check that MV_HAL_PLUGIN_PATH names the folder with its plugin",
    )
    yield _library(
        "neuromorphic-drivers",
        neuromorphic.load_sdk,
        lambda drivers: [
            f"neuromorphic:{found.serial or ''} ({found.name.value}{f'; {found.error}; {_UDEV}' * bool(found.error)})"
            for found in drivers.list_devices()
        ],
        _UDEV,
    )
    yield _library(
        "dv-processing",
        inivation.load_sdk,
        lambda cameras: [f"inivation:{found.serialNumber} ({found.cameraModel.name})" for found in cameras.discover()],
        "if one is plugged in, install iniVation's udev rules and plug it in again",
    )
    yield _library("HDF5 files", lambda: require("h5py", "hdf5", "reading them"))
    yield _library("Video files and streams", _ffmpeg)


def _ffmpeg() -> None:
    try:
        import av  # noqa: F401
    except ImportError as error:
        raise SeaglintError(f"PyAV does not load ({error}): run pip install --force-reinstall av") from error


def _library(
    part: str, load: Callable[[], Any], discover: Callable[[Any], list[str]] | None = None, if_none: str = ""
) -> Finding:
    try:
        library = load()
    except SeaglintError as error:
        return Finding(part, False, advice=str(error))
    try:
        cameras = discover(library) if discover else []
    except Exception as error:  # such as where there is no USB bus
        return Finding(part, True, advice=f"cannot list cameras: {str(error).splitlines()[0]}")
    return Finding(part, True, cameras, f"no camera found; {if_none}" if discover and not cameras else "")


def _v4l2() -> Finding:
    finding = Finding("V4L2 cameras", True)
    for entry in sorted(V4L2_DEVICES.glob("video*")):
        if (entry / "index").exists() and (entry / "index").read_text().strip() != "0":  # the same camera's metadata
            continue
        device = Path("/dev", entry.name)
        finding.cameras.append(f"{device} ({(entry / 'name').read_text().strip()})")
        if not device.exists():
            finding.advice = f"{device} is missing here; in a container, pass --device {device}"
        elif not os.access(device, os.R_OK | os.W_OK):
            finding.advice = f"{device} cannot be opened: run sudo usermod -aG video $USER, and log in again"
    if not finding.cameras:
        finding.advice = "no camera found; if one is plugged in, check its cable and run sudo modprobe uvcvideo"
    return finding
