"""Chooses the driver for a source: by scheme for an address, and by content for a file."""

import os
import pkgutil
import re
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from seaglint.config.input import InputSettings
from seaglint.config.loader import from_options
from seaglint.config.sensor import is_address
from seaglint.drivers.checked import Checked
from seaglint.drivers.source import Source
from seaglint.errors import SeaglintError, redact

ENTRY_POINTS = "seaglint.drivers"

# Drivers are named and not imported, since each brings its own heavy library.
_SCHEMES = {
    "metavision": "live.metavision:MetavisionCamera",
    "neuromorphic": "live.neuromorphic:NeuromorphicCamera",
    "inivation": "live.inivation:InivationCamera",
    "v4l2": "live.v4l2:V4l2Camera",
} | dict.fromkeys(("rtsp", "rtsps", "rtp", "udp", "http", "https"), "live.stream:NetworkStream")

_SIGNATURES = {
    rb"#!AER-DAT4": "events.aedat4:Aedat4File",
    rb"#!AER-DAT3": "events.aedat:Aedat3File",
    rb"#!AER-DAT": "events.aedat:Aedat2File",
    rb"Event Stream[\0-\x08]": "events.event_stream:EventStreamFile",
    rb"(%.*\n)+([-\d.]+[,; \t]){3}": "events.text:TextFile",  # exported with a RAW file's header
    rb"(?i)(% .*\n)*% (evt \d|format evt|plugin_name |system_id |data file cont|version \d\r?\n|height \d+\n)": (
        "events.prophesee:PropheseeFile"
    ),
    rb"\x89HDF\r\n": "events.hdf5:Hdf5File",
    rb"\x93NUMPY|PK\x03\x04": "arrays:open_arrays",
    rb"FFF\0": "frames.flir:FlirFile",
    rb"II[*+]\0|MM\0[*+]": "frames.images:TiffStack",
    rb"v=0\r?\n": "live.stream:open_sdp",
    rb"YUV4MPEG2|P[2356]\s|--": "frames.video:VideoFile",  # pictures that begin as text does
    rb"\xff\xfe.\0|\xfe\xff\0|[^\0-\x08\x0e-\x19]*\Z": "events.text:TextFile",
    rb"": "frames.video:VideoFile",
}

_IMAGES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".pgm", ".fff"}
_RECORDINGS = {
    *(".raw", ".dat", ".aedat", ".aedat2", ".aedat3", ".aedat4", ".es", ".h5", ".hdf5", ".npy", ".npz", ".csv", ".txt"),
    *(".tsv", ".mkv", ".mp4", ".m4v", ".avi", ".mov", ".webm", ".wmv", ".mpg", ".mpeg", ".ts", ".mts", ".nut", ".y4m"),
    *(".flv", ".ogv", ".h264", ".h265", ".mjpeg", ".seq", ".csq"),
}


def open_source(source: str | os.PathLike[str], settings: InputSettings | None = None, **options: Any) -> Source:
    """Open a file, a folder of images, a camera or a stream. `options` are the keys of `InputSettings`."""
    settings = settings or InputSettings()
    if options:
        settings = from_options(InputSettings, settings.model_dump(exclude_unset=True) | options)
    if isinstance(source, str) and is_address(source):
        driver = _open_address(source, settings)
    else:
        driver = _open_path(Path(os.path.expanduser(source)), settings)
    checked = Checked(driver, redact(str(source)))
    if settings.as_events and checked.kind == "frames":
        return Checked(_driver("frames.as_events:FramesAsEvents")(checked), checked.name)
    return checked


def recordings_in(folder: Path) -> list[Path]:
    """The recordings in a folder, in natural order. A folder of images is itself one recording."""
    files = _files_in(folder)
    recordings = [file for file in files if file.suffix.lower() in _RECORDINGS and ".truth." not in file.name]
    images = [file for file in files if file.suffix.lower() in _IMAGES]
    if not recordings and not images:
        raise SeaglintError(f"{folder} holds no recordings or images")
    if len(images) > 1 and all(_is_stack(image) for image in images):
        return recordings + images
    if len(images) <= len(recordings):  # a few stills beside recordings
        return recordings
    return [folder] + [file for file in recordings if file.suffix.lower() not in (".txt", ".csv", ".tsv")]


def _is_stack(image: Path) -> bool:
    return image.suffix.lower() in (".tif", ".tiff") and _driver("frames.images:is_stack")(image)


def _files_in(folder: Path) -> list[Path]:
    def natural(file: Path) -> list[int | str]:
        parts = re.split(r"([0-9]+)", file.name.lower())
        return [int(part) if index % 2 else part for index, part in enumerate(parts)]

    return sorted((file for file in folder.iterdir() if file.is_file() and file.name[0] != "."), key=natural)


def _driver(name: str) -> Callable[..., Any]:
    return pkgutil.resolve_name(f"seaglint.drivers.{name}")


def _open_address(address: str, settings: InputSettings) -> Source:
    scheme = address.partition(":")[0].lower()
    if scheme == "sim":
        return _driver("simulated:open_simulated")(address)
    if scheme in _SCHEMES:
        return _driver(_SCHEMES[scheme])(address, settings)
    from importlib.metadata import entry_points

    added = entry_points(group=ENTRY_POINTS)
    if scheme not in added.names:
        known = ", ".join(f"{name}:" for name in sorted({"sim", *_SCHEMES, *added.names}))
        raise SeaglintError(f"no driver opens '{scheme}:' addresses; there are {known} (write ./ before a file's name)")
    try:
        factory = added[scheme].load()
    except Exception as error:
        raise SeaglintError(f"the '{scheme}:' driver ({added[scheme].value}) does not load: {error}") from error
    return factory(address, settings)


def _open_path(path: Path, settings: InputSettings) -> Source:
    try:
        if path.is_dir():
            images = [file for file in _files_in(path) if file.suffix.lower() in _IMAGES]
            return _driver("frames.images:ImageFolder")(path, images, settings, _open_file)
        if re.fullmatch(r"/dev/video\d+", str(path.resolve())):
            return _open_address(f"v4l2:{path}", settings)
        return _open_file(path, settings)
    except OSError as error:
        raise SeaglintError(f"cannot open {path}: {(error.strerror or str(error)).lower()}") from error


def _open_file(path: Path, settings: InputSettings) -> Source:
    if path.exists() and not path.is_file():
        raise SeaglintError(f"{path} is neither a file, a folder nor a camera")
    with ExitStack() as on_failure:
        file = on_failure.enter_context(path.open("rb"))
        start = file.read(2048)
        if not start:
            raise SeaglintError(f"{path} is empty")
        file.seek(0)
        driver = _driver(next(name for signature, name in _SIGNATURES.items() if re.match(signature, start)))
        try:
            source = driver(file, settings)
        except SeaglintError:
            raise
        except Exception as error:  # libraries raise every kind of error on a damaged file
            raise SeaglintError(f"{path} is damaged or cut short: {error}") from error
        on_failure.pop_all()
    return source
