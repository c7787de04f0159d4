"""Truth as pictures: a stack of labels in an .npz file, or a folder of numbered masks such as CDnet's."""

import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from numpy.lib import format as npy

from seaglint.data import Array, Sensor
from seaglint.errors import SeaglintError
from seaglint.evaluation.truth.objects import Labelled, Truth
from seaglint.evaluation.truth.text import read_text

PICTURES = (".png", ".bmp", ".tif", ".tiff", ".pgm", ".jpg", ".jpeg")
CDNET_OUTSIDE, CDNET_UNKNOWN, CDNET_OBJECT = 85, 170, 255
CDNET_VALUES = {0, 50, CDNET_OUTSIDE, CDNET_UNKNOWN, CDNET_OBJECT}  # 50 is shadow, which is background


def read_stack(path: Path, sensor: Sensor) -> Labelled:
    """`labels` (frames, height, width), and perhaps `frames`, their indices from 0. It is read a frame at a time."""
    try:
        values: set[int] = set()
        total = 0
        for labels in _stack(path, sensor):
            values.update(np.unique(labels[labels > 0]).tolist())
            total += 1
        with np.load(path) as file:
            indices = file["frames"] if "frames" in file else np.arange(total)
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError) as error:
        raise SeaglintError(f"{path}: not a readable .npz file: {error}") from None
    rising = indices.shape == (total,) and indices.dtype.kind in "iu" and np.all(np.diff(indices.astype(int)) > 0)
    if not total or not rising or indices[0] < 0:
        raise SeaglintError(f"{path}: 'labels' needs at least one frame, and 'frames' one rising index for each")
    stack = (Truth.from_labels(labels) if len(values) > 1 else Truth(None, labels) for labels in _stack(path, sensor))
    return Labelled(zip(indices.tolist(), stack, strict=True), int(indices[-1]))


@contextmanager
def stack_writer(path: Path, shape: tuple[int, int, int]) -> Iterator[Callable[[Array], object]]:
    """Yield a function that takes each frame's uint8 labels."""
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("labels.npy", "w", force_zip64=True) as file,
    ):
        npy.write_array_header_1_0(file, {"descr": "|u1", "fortran_order": False, "shape": shape})
        yield lambda labels: file.write(labels.tobytes())


def read_folder(path: Path, sensor: Sensor, first_number: int | None) -> Labelled:
    """Masks whose names end in the frame's number. Numbers start at 1, or at 0 if a mask has that."""
    folder = path / "groundtruth" if (path / "groundtruth").is_dir() else path
    files: dict[int, Path] = {}
    for file in sorted(folder.iterdir()):
        digits = re.findall(r"\d+", file.stem)
        is_mask = digits and file.suffix.lower() in PICTURES and not file.name.startswith(".")
        if is_mask and files.setdefault(int(digits[-1]), file) != file:
            raise SeaglintError(f"{file} and {files[int(digits[-1])].name} have the same frame number")
    if not files:
        raise SeaglintError(f"{folder}: no numbered masks, such as gt000001.png")
    first_number = min(min(files), 1) if first_number is None else first_number
    if min(files) < first_number:
        raise SeaglintError(f"{files[min(files)]} is numbered below --first-frame {first_number}")

    numbers, outside = sorted(files), None
    cdnet = folder.name == "groundtruth"
    if cdnet and (span := folder.parent / "temporalROI.txt").is_file():
        ends = [int(word) for word in re.findall(r"\d+", read_text(span))]
        numbers = [number for number in numbers if len(ends) == 2 and ends[0] <= number <= ends[1]]
        if not numbers:
            raise SeaglintError(f"{span}: expected the first and last frame to score, with masks between them")
    if cdnet and (region := folder.parent / "ROI.bmp").is_file():
        outside = _picture(region, sensor) == 0
    frames = ((number - first_number, _truth(_picture(files[number], sensor), outside)) for number in numbers)
    return Labelled(frames, numbers[-1] - first_number)


def _stack(path: Path, sensor: Sensor) -> Iterator[Array]:
    with zipfile.ZipFile(path) as archive:
        if "labels.npy" not in archive.namelist():
            raise SeaglintError(f"{path}: it holds no array named 'labels'")
        with archive.open("labels.npy") as file:
            read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
            shape, fortran_order, dtype = read_header(file)
            if len(shape) != 3 or dtype.kind not in "biu" or fortran_order:
                raise SeaglintError(f"{path}: 'labels' must be whole numbers, as (frames, height, width) in C order")
            _check_size(path, shape[1:], sensor)
            for _ in range(shape[0]):
                labels = np.frombuffer(file.read(shape[1] * shape[2] * dtype.itemsize), dtype).reshape(shape[1:])
                yield labels.view(np.uint8) if dtype.kind == "b" else labels


def _picture(path: Path, sensor: Sensor) -> Array:
    content = np.fromfile(path, np.uint8)
    picture = cv2.imdecode(content, cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR) if content.size else None
    if picture is None:
        raise SeaglintError(f"{path}: not a readable picture")
    _check_size(path, picture.shape[:2], sensor)
    picture = picture.max(2) if picture.ndim == 3 else picture
    return np.where(picture > 127, np.uint8(255), np.uint8(0)) if path.suffix.lower() in (".jpg", ".jpeg") else picture


def _truth(picture: Array, outside: Array | None) -> Truth:
    """CDnet's values keep their meaning. With any other value, all that is not 0 is an object."""
    if not set(np.unique(picture).tolist()) <= CDNET_VALUES:
        return Truth(None, picture, outside)
    ignored = (picture == CDNET_OUTSIDE) | (picture == CDNET_UNKNOWN)
    return Truth(None, picture == CDNET_OBJECT, ignored if outside is None else ignored | outside)


def _check_size(path: Path, shape: tuple[int, ...], sensor: Sensor) -> None:
    if shape != (sensor.height, sensor.width):
        raise SeaglintError(
            f"{path}: the masks are {shape[1]} × {shape[0]}, but the recording is {sensor.width} × {sensor.height}"
        )
