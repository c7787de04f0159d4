"""From the cues' coarse patches to objects: one patch for each, then its outline in this very frame."""

from dataclasses import dataclass

import cv2
import numpy as np

from seaglint.data import Array

MOST_PATCHES = 64  # for each cue and look; the strongest are kept
WHOLE_PX = 28  # how far from its peak a spot's outline may reach; what goes further is a wave
BROAD_PX = 24  # a patch this wide must have a rim, or it is shading


@dataclass(slots=True)
class Patch:
    """A box on the canvas; `right` and `bottom` are exclusive."""

    left: int
    top: int
    right: int
    bottom: int
    score: float
    sign: float = 0.0  # 1 for a bright spot, −1 for a dark one, 0 for anything that stands out
    pixels: Array | None = None  # of the object, once outlined,
    contrast: float = 0.0  # and its peak against the sea

    def touches(self, other: "Patch") -> bool:
        """Whether the two are parts of one object. The parts of a large one may lie further apart."""
        widths, heights = (self.right - self.left, other.right - other.left), (self.height, other.height)
        across = max(self.left - other.right, other.left - self.right)
        down = max(self.top - other.bottom, other.top - self.bottom)
        return across <= max(2, min(max(heights), max(widths) / 4)) and down <= max(4, max(heights) / 3)

    @property
    def height(self) -> int:
        return self.bottom - self.top


def patches(scores: Array, least: float, peak: float, cell: int, sign: float, first_row: int = 0) -> list[Patch]:
    """The connected cells above `least` whose best, from `first_row` on, is above `peak`; strongest first."""
    if scores[first_row:].max(initial=0) < peak:
        return []
    contours, _ = cv2.findContours((scores >= least).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    found = []
    for x, y, width, height in map(cv2.boundingRect, contours):
        best = float(scores[max(y, first_row) : y + height, x : x + width].max(initial=0))
        if best >= peak:
            found.append(Patch(x * cell, y * cell, (x + width) * cell, (y + height) * cell, best, sign))
    return sorted(found, key=lambda patch: -patch.score)


def merge(found: list[Patch]) -> list[Patch]:
    """Join the patches that touch, until none do."""
    merged: list[Patch] = []
    for patch in found:
        while other := next((other for other in merged if other.touches(patch)), None):
            merged.remove(other)
            patch = Patch(
                min(patch.left, other.left),
                min(patch.top, other.top),
                max(patch.right, other.right),
                max(patch.bottom, other.bottom),
                max(patch.score, other.score),
                other.sign,
            )
        merged.append(patch)
    return merged


def outline(patch: Patch, image: Array, levels: Array, ceiling: float, cell: int = 2) -> Patch | None:
    """The object's own pixels, or None if there is none. `levels` is the sea's level in each row of `image`."""
    spare = cell if patch.sign else 1
    left, top = max(patch.left - 2 * spare, 0), max(patch.top - spare, 0)
    contrast = _contrast(image, levels, slice(top, patch.bottom + spare), slice(left, patch.right + 2 * spare))
    inside = np.s_[patch.top - top : patch.bottom - top, patch.left - left : patch.right - left]
    sign = patch.sign or (1.0 if contrast[inside].max() > -contrast[inside].min() else -1.0)
    large = not patch.sign and patch.right - patch.left >= BROAD_PX
    contrast = np.abs(cv2.blur(contrast, (3, 3))) if large else contrast * sign
    if cell > 2:  # the object is the broad thing near the middle, and not a bright wave in a corner
        broad = cv2.blur(contrast, (cell, cell // 2 + 1))[inside]
        weights = [np.hanning(side + 2)[1:-1] + 0.5 for side in broad.shape]
        x, y = cv2.minMaxLoc(broad * np.outer(*weights))[3]
        peak = min(float(broad[y, x]), 1.5 * float(contrast[inside][y, x]))
    else:
        _, peak, _, (x, y) = cv2.minMaxLoc(contrast[inside])
    if peak <= 0:
        return None
    if large:  # a boat has parts of every brightness
        pixels = (contrast >= min(peak / 2, max(0.5 * ceiling, peak / 8))).view(np.uint8)
        solid = np.flatnonzero((depths := pixels.sum(axis=0)) >= depths.max() / 5)  # leaves out a wake
        pixels[:, : solid[0]] = pixels[:, solid[-1] + 1 :] = 0
    else:
        ground = max(float(np.sort(contrast, axis=None)[contrast.size // 4]), 0.0) if patch.sign else 0.0
        least = min((peak + ground) / 2, contrast[inside][y, x])
        x, y = patch.left + x, patch.top + y
        pixels = _piece(contrast >= least, x - left, y - top)
        # The slow cue lags, so its patch may hold only the top of an object that comes nearer.
        if patch.sign and pixels[-1].any():
            pixels, left, top = _whole(image, levels, sign, max(least, 0.6 * peak), x, y) or (pixels, left, top)
    x, y, width, height = cv2.boundingRect(pixels)
    pixels = pixels[y : y + height, x : x + width]
    return Patch(left + x, top + y, left + x + width, top + y + height, patch.score, patch.sign, pixels, peak)


def _whole(image: Array, levels: Array, sign: float, least: float, x: int, y: int) -> tuple[Array, int, int] | None:
    """The pixels of contrast `least` that join (x, y), with their left and top; None if they run on as a wave does."""
    left, top = max(x - WHOLE_PX, 0), max(y - WHOLE_PX // 2, 0)
    contrast = _contrast(image, levels, slice(top, y + WHOLE_PX), slice(left, x + WHOLE_PX)) * sign
    pixels = _piece(contrast >= min(least, contrast[y - top, x - left]), x - left, y - top)
    return None if pixels[:, [0, -1]].any() or pixels[0].any() else (pixels, left, top)


def _contrast(image: Array, levels: Array, rows: slice, columns: slice) -> Array:
    """A window of the image, less the sea's level in each row."""
    return image[rows, columns] - levels[rows, None]


def _piece(mask: Array, x: int, y: int) -> Array:
    """1 in the connected part of the mask that holds this pixel."""
    labels: Array = cv2.connectedComponents(mask.view(np.uint8))[1]
    return (labels == labels[y, x]).view(np.uint8)


def has_rim(patch: Patch, levelled: Array) -> bool:
    """Whether a broad patch ends sharply, as a boat does and a glint or a lens's shading does not."""
    if patch.right - patch.left < BROAD_PX:
        return True
    top, left = max(patch.top // 2 - 4, 0), max(patch.left // 2 - 6, 0)
    smooth = cv2.blur(levelled[top : patch.bottom // 2 + 4, left : patch.right // 2 + 6], (5, 3))
    jumps = np.abs(smooth[3:] - smooth[:-3]).max(initial=0), np.abs(smooth[:, 5:] - smooth[:, :-5]).max(initial=0)
    return bool(min(jumps) >= 0.3 * np.abs(smooth).max())
