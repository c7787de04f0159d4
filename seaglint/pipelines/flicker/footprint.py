"""Which pixels belong to a light: those that flicker in step with its brightest part."""

from dataclasses import dataclass

import cv2
import numpy as np

from seaglint.data import Array
from seaglint.pipelines.flicker.candidates import Candidate
from seaglint.pipelines.flicker.window import Window

_REACH = {1: 4, 4: 12, 16: 36}  # pixels examined at each side of a cell
_BLURS = {1: (1,), 4: (1, 3, 5), 16: (1, 3, 5, 9, 15)}
EDGE = 0.4  # a light ends where its amplitude falls to this share


@dataclass(frozen=True, slots=True)
class Footprint:
    x: float
    y: float
    left: int
    top: int
    width: int
    height: int
    core: Array  # the numbers of its pixels, with a row for each part of the window if it moves
    ring: Array  # likewise, those just beyond its glow, which show the glare
    bounded: bool = True  # false if it goes on beyond what was examined
    steady: bool = True  # false if the two halves of the window show it elsewhere, or unequally
    shaking: bool = False  # one side brightens as the other dims, as when a steady source shakes

    def box(self, margin: int) -> tuple[slice, slice]:
        return _box(self.left, self.top, self.width, self.height, margin)

    @property
    def glow(self) -> tuple[slice, slice]:
        return self.box(_glow_px(self.width, self.height))


def _glow_px(width: int, height: int) -> int:
    return 1 + max(width, height) // 4


def _box(left: int, top: int, width: int, height: int, margin: int) -> tuple[slice, slice]:
    return slice(max(top - margin, 0), top + height + margin), slice(max(left - margin, 0), left + width + margin)


def outline(window: Window, candidate: Candidate) -> Footprint | None:
    scale, reach = candidate.scale, _REACH[candidate.scale]
    x, y = candidate.x * scale, candidate.y * scale
    left, top = max(x - reach, 0), max(y - reach, 0)
    pixels = window.pixels(slice(top, y + scale + reach), slice(left, x + scale + reach))
    halves = window.amplitudes(pixels, candidate.cycles, 2)
    rim = np.sort(np.vstack([halves[0], halves[-1], halves[:, 0], halves[:, -1]]).view(np.float32), axis=0)
    halves -= rim[len(rim) // 2].view(np.complex64)  # the median of the rim is the glare
    amplitudes = halves[..., 0] + halves[..., 1]
    smooth, seed = _matched_blur(amplitudes, x - left, y - top, scale)
    if smooth[seed] == 0:
        return None
    in_step = (smooth / smooth[seed]).real
    for _ in range(2):  # the cell may hold only the light's flank, so measure again from its top
        _, labels, boxes, _ = cv2.connectedComponentsWithStats((in_step >= EDGE * in_step[seed]).view(np.uint8))
        member, (first_x, first_y, width, height) = labels == labels[seed], boxes[labels[seed], :4].tolist()
        seed = divmod(int(np.where(member, in_step, 0).argmax()), member.shape[1])

    near = cv2.dilate(member.view(np.uint8), np.ones((3, 3)))
    full = 1 if min(width, height) < 5 else EDGE  # a wide light is placed by its outline, since glare tilts its face
    (total, centre), (first, start), (second, end) = (
        _centroid(((image / smooth[seed]).real - 0.05).clip(0, full) * near)
        for image in (amplitudes, 2 * halves[..., 0], 2 * halves[..., 1])
    )
    if total == 0:
        return None
    bounds = left + first_x, top + first_y, width, height
    outer, inner = (window.pixels(*_box(*bounds, _glow_px(width, height) + more)).ravel() for more in (2, 0))
    cut = (
        (first_x == 0 < left)
        or (first_y == 0 < top)
        or (first_x + width == pixels.shape[1] < window.shape[1] - left)
        or (first_y + height == pixels.shape[0] < window.shape[0] - top)
    )
    return Footprint(
        left + centre.real,
        top + centre.imag,
        *bounds,
        core=pixels[member][None],
        ring=np.delete(outer, np.searchsorted(outer, inner))[None],
        bounded=not cut,
        steady=abs(end - start) < 1 and max(first, second) < 2.5 * min(first, second),
        shaking=_opposed(smooth / smooth[seed], member, 2 + min(width, height) // 5) > 0.6,
    )


def _matched_blur(amplitudes: Array, x: int, y: int, scale: int) -> tuple[Array, tuple[int, int]]:
    """The blur that lifts a cell's best pixel furthest above the noise, and that pixel."""
    planes = amplitudes[..., None].view(np.float32)
    blurs = [cv2.blur(planes, (side, side)).view(np.complex64)[..., 0] for side in _BLURS[scale]]
    merits = [
        np.abs(blur[y : y + scale, x : x + scale]) * side for blur, side in zip(blurs, _BLURS[scale], strict=True)
    ]
    best, row, column = np.unravel_index(np.argmax(merits), np.shape(merits))
    return blurs[best], (y + int(row), x + int(column))


def _centroid(weights: Array) -> tuple[float, complex]:
    moments = cv2.moments(weights)
    return moments["m00"], complex(moments["m10"], moments["m01"]) / (moments["m00"] or 1)


def _opposed(relative: Array, member: Array, reach: int) -> float:
    """The largest patch that flickers against the members right beside them, as a share of them."""
    size = np.abs(relative)
    against = (relative.real < -0.3 * size) & (
        size >= max(0.3, 3 * np.partition(size, size.size // 2, axis=None)[size.size // 2])
    )
    if not against.any():
        return 0.0
    labels: Array = cv2.connectedComponents(against.view(np.uint8))[1]
    touching = labels[against & (cv2.dilate(member.view(np.uint8), np.ones((2 * reach + 1,) * 2)) > 0)]
    return float(np.bincount(labels.ravel(), size.ravel())[touching].max(initial=0) / size[member].sum())
