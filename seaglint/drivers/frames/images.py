"""TIFF stacks, and folders with one image to a frame."""

import json
import logging
import math
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from seaglint.config.input import InputSettings
from seaglint.data import Array, Frame
from seaglint.drivers.checked import check_size
from seaglint.drivers.frames.stills import DEFAULT_FPS, Stills, assumed_rate, frame_sensor
from seaglint.drivers.source import Source
from seaglint.errors import SeaglintError

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # what matters of its warnings becomes a note

_CODECS = {b"\x89PN": "png", b"\xff\xd8\xff": "mjpeg"}
_MAX_IMAGE = 1 << 28


def is_stack(path: Path) -> bool:
    import tifffile

    with suppress(Exception), tifffile.TiffFile(path) as tiff:
        return tiff.pages.is_multipage
    return False


class TiffStack(Stills):
    def __init__(self, file: BinaryIO, settings: InputSettings) -> None:
        import tifffile

        super().__init__(file, settings)
        self.tiff = tifffile.TiffFile(file)
        self.tiff.pages.cache = False
        self.describe_by_first(max(len(self.tiff.pages), self._stated_length()))

    def _stated_length(self) -> int:
        """ImageJ and tifffile store a plain stack in one block, whose later pages come after it or not at all."""
        first = self.tiff.pages.first
        if not first.is_final:
            return 0
        if first.imagej_description:
            return int((self.tiff.imagej_metadata or {}).get("images", 0))
        with suppress(TypeError, ValueError, KeyError):
            return math.prod(json.loads(first.shaped_description or "")["shape"]) // first.size
        return 0

    def pictures(self) -> Iterator[Array]:
        return self._pages() if self.length == len(self.tiff.pages) else self._block()

    def _block(self) -> Iterator[Array]:
        first: Any = self.tiff.pages.first
        self.file.seek(first.dataoffsets[0])
        for _ in range(self.length):
            data = self.read_exactly(first.nbytes)
            yield np.frombuffer(data, first.dtype.newbyteorder(self.tiff.byteorder)).reshape(first.shape)

    def _pages(self) -> Iterator[Array]:
        for index in range(self.length):
            page: Any = self.tiff.pages[index]
            if index and page.is_reduced:  # a thumbnail
                continue
            check_size(f"a page of {self.name}", page.imagewidth, page.imagelength)
            if max(page.samplesperpixel, page.imagedepth) > 4 or max(page.databytecounts) > self.size:
                raise ValueError("a page is larger than the file")
            picture = page.asarray(maxworkers=1)
            yield picture.transpose(1, 2, 0) if page.axes == "SYX" else picture
        self.file.seek(self.tiff.pages.next_page_offset or self.size)
        if any(self.file.read(self.tiff.tiff.offsetsize)):
            raise EOFError("its last page points to one more")


class ImageFolder(Source):
    def __init__(
        self, folder: Path, files: list[Path], settings: InputSettings, open_file: Callable[..., Source]
    ) -> None:
        if not files:
            raise SeaglintError(f"{folder} is a folder with no images (TIFF, PNG, JPEG, BMP, PGM or FFF) in it")
        suffix = Counter(file.suffix.lower() for file in files).most_common(1)[0][0]
        self.files = [file for file in files if file.suffix.lower() == suffix]  # others are masks or previews
        self.open_file, self.done = open_file, 0
        self.fps = settings.fps or DEFAULT_FPS
        super().__init__(frame_sensor(self._first_picture(), self.fps))
        if not settings.fps:
            self.notes.append(assumed_rate(folder))
        if others := len(files) - len(self.files):
            self.notes.append(f"only the {suffix} images in {folder} are read, and not its {others} others")

    def _first_picture(self) -> Array:
        for file in self.files[:-1]:
            with suppress(SeaglintError, OSError):
                return next(self._pictures(file))
        return next(self._pictures(self.files[-1]))

    def _pictures(self, file: Path) -> Iterator[Array]:
        with file.open("rb") as stored:
            codec = _CODECS.get(stored.read(3))
            data = file.read_bytes() if codec and file.stat().st_size < _MAX_IMAGE else None
        if codec and data:  # opening it as a video would decode it twice
            from seaglint.drivers.frames.decoding import decode_image

            try:
                yield decode_image(codec, data)
            except Exception as error:  # FFmpeg has many kinds
                raise SeaglintError(f"{file} is damaged or cut short") from error
            return
        with self.open_file(file, InputSettings()) as image:
            if image.kind != "frames":
                raise SeaglintError(f"{file} is not an image")
            yield from (frame.pixels for frame in image.read() if isinstance(frame, Frame))

    def read(self) -> Iterator[Frame]:
        index = 0
        for self.done, file in enumerate(self.files, 1):  # noqa: B020
            try:
                for picture in self._pictures(file):
                    yield Frame(round(index * 1e6 / self.fps), picture)
                    index += 1
            except (SeaglintError, OSError) as error:
                if not self.losses["frames_damaged"]:
                    self.notes.append(f"{error}; images that cannot be read are left out")
                self.losses["frames_damaged"] += 1
                index += 1

    def progress(self) -> float | None:
        return self.done / len(self.files)
