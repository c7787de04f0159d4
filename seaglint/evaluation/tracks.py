"""Judges confirmed tracks against the objects that are really there."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import cv2
import numpy as np

from seaglint.data import Array
from seaglint.errors import SeaglintError
from seaglint.evaluation.truth.objects import Box, Truth
from seaglint.messages import Map, Track

MARGIN_PX = 5.0  # a track is on an object if its centre is this near to the object's box
HIDDEN_S = 6.0  # an unseen object is taken to be where it last was, for this long
MAX_PIECES = 1000


class Objects:
    """The true objects over time."""

    def __init__(self) -> None:
        self.first_seen: dict[int, float] = {}
        self.present: dict[int, Box] = {}
        self._last_seen: dict[int, float] = {}

    def see(self, t: float, truth: Truth) -> None:
        self.present = {number: box for number, box in self.present.items() if t - self._last_seen[number] <= HIDDEN_S}
        boxes = self._number(truth.mask) if truth.boxes is None and truth.mask is not None else truth.boxes or {}
        self.present |= boxes
        for number in boxes:
            self.first_seen.setdefault(number, t)
            self._last_seen[number] = t

    def _number(self, mask: Array) -> dict[int, Box]:
        """A piece of a plain mask belongs to the nearest object that it touches, else it is a new one."""
        count, _, stats, _ = cv2.connectedComponentsWithStats((mask != 0).view(np.uint8))
        if count > MAX_PIECES:
            raise SeaglintError(f"a mask has over {MAX_PIECES} separate pieces: is it a mask?")
        boxes: dict[int, Box] = {}
        for row in sorted(stats[1:].tolist(), key=lambda row: -row[4]):
            piece = Box.from_corner(*row[:4])
            gaps = [(piece.gap_to(box), number) for known in (self.present, boxes) for number, box in known.items()]
            gap, number = min(gaps, default=(np.inf, 0))
            if gap > MARGIN_PX:
                number = max(len(self.first_seen), *boxes, 0) + 1
            boxes[number] = boxes.get(number, piece).joined(piece)
        return boxes


@dataclass
class _Record:
    looks: int = 0
    hits: int = 0
    first_hits: dict[int, float] = field(default_factory=dict)  # by object


class TrackJudge:
    """A track is true if it is on an object for at least half of the time that it is confirmed.

    So a detector gains nothing by covering the sea with tracks that an object now and then passes.
    """

    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self._records: dict[int, _Record] = defaultdict(_Record)

    def judge(self, t: float, tracks: Iterable[Track], truth: Truth) -> None:
        for track in tracks:
            if track.state != "confirmed":
                continue
            on = [
                (abs(box.x - track.x) + abs(box.y - track.y), number)
                for number, box in self._objects.present.items()
                if box.holds(track.x, track.y, MARGIN_PX)
            ]
            if on or not truth.ignores(track.x, track.y):
                self._records[track.id].looks += 1
            if on:
                self._records[track.id].hits += 1
                self._records[track.id].first_hits.setdefault(min(on)[1], t)

    def outcome(self) -> Map:
        """For each object the seconds from first sight to a true track, or None; and the number of false tracks."""
        true = [record for record in self._records.values() if 2 * record.hits >= record.looks]
        confirmed: dict[int, float] = {}
        for record in true:
            for number, t in record.first_hits.items():
                confirmed[number] = min(confirmed.get(number, t), t)
        waits = [confirmed[n] - t if n in confirmed else None for n, t in self._objects.first_seen.items()]
        return {"confirm_s": waits, "false_tracks": len(self._records) - len(true)}
