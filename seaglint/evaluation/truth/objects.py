"""What is really in a frame, and MOTChallenge's boxes."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from seaglint.data import Array
from seaglint.errors import SeaglintError
from seaglint.evaluation.truth.text import read_table, to_number

MOT_COLUMNS = ("frame", "id", "left", "top", "width", "height")


class Box(NamedTuple):
    """Centre and size, as a detection has them."""

    x: float
    y: float
    width: float
    height: float

    @classmethod
    def from_corner(cls, left: float, top: float, width: float, height: float) -> "Box":
        return cls(left + (width - 1) / 2, top + (height - 1) / 2, width, height)

    def holds(self, x: float, y: float, margin: float) -> bool:
        return abs(x - self.x) <= self.width / 2 + margin and abs(y - self.y) <= self.height / 2 + margin

    def gap_to(self, other: "Box") -> float:
        """Negative where they overlap."""
        across = abs(self.x - other.x) - (self.width + other.width) / 2
        return max(across, abs(self.y - other.y) - (self.height + other.height) / 2)

    def joined(self, other: "Box") -> "Box":
        xs = [box.x + side * box.width / 2 for box in (self, other) for side in (-1, 1)]
        ys = [box.y + side * box.height / 2 for box in (self, other) for side in (-1, 1)]
        return Box((min(xs) + max(xs)) / 2, (min(ys) + max(ys)) / 2, max(xs) - min(xs), max(ys) - min(ys))


@dataclass(frozen=True)
class Truth:
    """Of one frame."""

    boxes: dict[int, Box] | None  # by object; None where the mask does not tell objects apart
    mask: Array | None = None  # not zero on objects
    ignored: Array | None = None  # true where pixels are not scored
    ignored_boxes: list[Box] = field(default_factory=list)

    @classmethod
    def from_labels(cls, labels: Array) -> "Truth":
        """From a picture that holds each object's number."""
        numbers = np.unique(labels[labels > 0]).tolist()
        return cls({n: Box.from_corner(*cv2.boundingRect((labels == n).view(np.uint8))) for n in numbers}, labels)

    def ignores(self, x: float, y: float) -> bool:
        if self.ignored is not None:
            height, width = self.ignored.shape
            return bool(self.ignored[min(max(round(y), 0), height - 1), min(max(round(x), 0), width - 1)])
        return any(box.holds(x, y, 0) for box in self.ignored_boxes)


@dataclass(frozen=True)
class Labelled:
    """The truth of a recording's frames, by their index from 0, in order."""

    frames: Iterator[tuple[int, Truth]]
    last: int  # the last frame that the truth speaks of


def read_mot(path: Path, first_number: int | None) -> Labelled:
    """Rows of frame, id, left, top, width, height and, if 0, "ignore". A frame with no row is empty.

    Frames and pixels count from 1.
    """
    first_number = 1 if first_number is None else first_number
    boxes: dict[int, dict[int, Box]] = defaultdict(dict)
    ignored: dict[int, list[Box]] = defaultdict(list)

    def is_row(cells: list[str]) -> bool:
        return sum(to_number(cell) is not None for cell in cells) > max(len(cells) / 2, 1)

    for line in read_table(path, is_row, f"MOTChallenge rows: {', '.join(MOT_COLUMNS)}"):
        frame, number, left, top, width, height = (line.number(*column) for column in enumerate(MOT_COLUMNS))
        if frame % 1 or number % 1 or width < 0 or height < 0:
            raise SeaglintError(f"{line.place}: frame and id must be whole numbers, and width and height not negative")
        if frame < first_number:
            raise SeaglintError(f"{line.place}: frame {frame:g} is before the first; give --first-frame {frame:g}")
        index, box = int(frame) - first_number, Box.from_corner(left - 1, top - 1, width, height)
        if line.text(6) and line.number(6, "conf") == 0:
            ignored[index].append(box)
        elif number < 0:
            raise SeaglintError(f"{line.place}: id is {number:g}, as in a file of detections; truth needs ids")
        elif boxes[index].setdefault(int(number), box) != box:
            raise SeaglintError(f"{line.place}: object {number:g} has two boxes in frame {frame:g}")
    frames = ((index, Truth(boxes.get(index, {}), ignored_boxes=ignored.get(index, []))) for index in count())
    return Labelled(frames, max([*boxes, *ignored], default=0))


def mot_rows(index: int, truth: Truth) -> str:
    return "".join(
        f"{index + 1},{number},{x - (width - 3) / 2:g},{y - (height - 3) / 2:g},{width:g},{height:g},1,1,1\n"
        for number, (x, y, width, height) in (truth.boxes or {}).items()
    )
