"""Redraws each frame on a canvas on which the sea holds still and the horizon is level."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from seaglint.config.sea import SeaSettings
from seaglint.data import Array
from seaglint.pipelines.detector import Horizon
from seaglint.pipelines.sea.camera import Camera
from seaglint.pipelines.sea.grids import STRIDE
from seaglint.pipelines.sea.horizon import Line, Profile, follow, refuted, search
from seaglint.pipelines.sea.motion import Motion
from seaglint.pipelines.sea.stillness import OwnShip

COMPARE_S = 0.3  # between the two profiles of a search
RECHECK_S = 3.0  # between searches while the horizon is held
AGREEMENTS = 3  # searches in a row that must find the same new line
DOUBTS = 8  # searches in a row that must fail to find the line held, before it is given up
REPORT_S, KEEP_S = 1.0, 15.0  # an unseen horizon is still reported, and still bounds the water, for this long
WAIT_S = 1.0  # for the horizon to be found again after a break
ANCHOR_S = 0.3  # how fast the horizon corrects the drift of the measured motion
CENTRE_S, LEVEL_S = 5.0, 20.0  # how fast the canvas follows the camera's mean aim, and its mean roll with no horizon


@dataclass(frozen=True, slots=True)
class View:
    canvas: Array
    in_view: Array  # at half size: 1 where the sensor sees the scene
    water_row: int  # the first row below the horizon
    slid: tuple[int, int]  # how far right and down the canvas's content has just been moved
    fresh: bool  # the canvas has been laid anew, so what was learned on it is void
    settled: bool  # False while the horizon is being sought after a break


class Steadier:
    """A canvas point q lies at R(angle) (q − canvas centre + shift) + sensor centre."""

    def __init__(self, width: int, height: int, settings: SeaSettings) -> None:
        self.size = tuple(max(4, math.ceil(side / STRIDE)) * STRIDE for side in (width, height))
        self._sensor_size, self._settings = (width, height), settings
        self.camera, self._motion = Camera(width, height), Motion(width, height)
        self._angle = 0.0
        self._shift, self._mean_shift, self._origin = np.zeros((3, 2))
        self._polarity = 1.0
        self._line: Line | None = None  # level, except without stabilisation
        self._rival: Line | None = None
        self._earlier: Profile | None = None
        self._agreements = self._doubts = 0
        self._search_s = self._unseen_s = self._wait_s = 0.0
        self._own_ship = OwnShip(width, height)
        self._usable = 1 - self._own_ship.mask  # at half size: 1 where neither the ship nor text hides the scene

    def interrupt(self) -> None:
        """The camera may have turned by any amount before the next frame."""
        self._motion.forget()
        self._earlier, self._rival, self._search_s = None, None, RECHECK_S
        self._wait_s = WAIT_S if self._line and self._motion.moving.any() else 0.0

    def hold_still(self) -> None:
        """The next frame shows nothing by which to measure a turn."""
        self._motion.forget()

    def steady(self, pixels: Array, step_s: float) -> View:
        image = self.camera.clean(pixels, step_s)
        self._own_ship.learn(image, bool(self._motion.moving.any()), step_s)
        self._usable = 1 - (self._own_ship.mask | self.camera.covered)
        self._turn(image, step_s)
        slid = self._recentre(step_s)
        canvas, in_view = self._draw(image)
        fresh = False
        if self._settings.horizon:
            moved, fresh = self._anchor(Profile.of(canvas, in_view), step_s)
            if moved:
                canvas, in_view = self._draw(image)
        self._wait_s = max(0.0, self._wait_s - step_s)
        water_row = 0
        if self._line:
            water_row = math.ceil(
                self._line.y + abs(self._line.slope) * self.size[0] / 2 + 1 + 3 * self._line.ragged_px
            )
        return View(canvas, in_view, min(max(water_row, 0), self.size[1]), slid, fresh, not self._wait_s)

    def to_sensor(self) -> Array:
        """The 2 × 3 map from the canvas to the sensor's pixels."""
        cos, sin = math.cos(self._angle), math.sin(self._angle)
        (width, height), (right, down) = self._sensor_size, self._shift.tolist()
        centre_x, centre_y = (width - 1) / 2, (height - 1) / 2
        x, y = right - centre_x - (self.size[0] - width) // 2, down - centre_y - (self.size[1] - height) // 2
        return np.array([[cos, -sin, cos * x - sin * y + centre_x], [sin, cos, sin * x + cos * y + centre_y]])

    def to_steady(self) -> Array:
        """The 2 × 3 map from the sensor's pixels to ones that outlast the canvas's slides."""
        steady: Array = cv2.invertAffineTransform(self.to_sensor())
        steady[:, 2] += self._origin
        return steady

    def horizon(self) -> Horizon | None:
        if self._line is None or self._unseen_s > REPORT_S or self._wait_s:
            return None
        y, slope = self._on_sensor(self._line)
        line = self._line  # a ragged one may be the crests of far waves
        return Horizon(y, slope, math.hypot(line.error_px + self._unseen_s, line.shore_px / 2, 2.5 * line.ragged_px**2))

    def _on_sensor(self, line: Line) -> tuple[float, float]:
        x, y = self.to_sensor() @ ((self.size[0] - 1) / 2, line.y, 1)
        slope = math.tan(self._angle + math.atan(line.slope))
        return float(y + slope * ((self._sensor_size[0] - 1) / 2 - x)), slope

    def _turn(self, image: Array, step_s: float) -> None:
        horizon = self._on_sensor(self._line) if self._line else None
        right, down, angle = self._motion.step(image, step_s, horizon, self._usable)
        if self._motion.inverted:
            self._polarity = -self._polarity
        if self._settings.stabilise:
            self._angle += angle - (0 if self._line else self._angle * min(step_s / LEVEL_S, 1))
            cos, sin = math.cos(self._angle), math.sin(self._angle)
            self._shift += cos * right + sin * down, cos * down - sin * right

    def _recentre(self, step_s: float) -> tuple[int, int]:
        self._mean_shift += min(step_s / CENTRE_S, 1) * (self._shift - self._mean_shift)
        far = np.abs(self._shift) > np.array(self.size) / 4
        slid = STRIDE * np.trunc(np.where(far, self._shift / 2, self._mean_shift * 1.3) / STRIDE)
        if slid.any():
            self._shift -= slid
            self._mean_shift -= slid
            self._origin -= slid
            self._earlier = self._rival = None
            if self._line:
                self._line = replace(self._line, y=self._line.y + slid[1])
        return int(slid[0]), int(slid[1])

    def _draw(self, image: Array) -> tuple[Array, Array]:
        to_sensor, (width, height) = self.to_sensor(), self.size
        flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
        canvas = cv2.warpAffine(image, to_sensor, self.size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        if self._polarity < 0:
            np.negative(canvas, out=canvas)
        to_sensor[:, 2] /= 2
        flags = cv2.WARP_INVERSE_MAP | cv2.INTER_NEAREST
        return canvas, cv2.warpAffine(self._usable, to_sensor, (width // 2, height // 2), flags=flags)

    def _anchor(self, profile: Profile, step_s: float) -> tuple[bool, bool]:
        """Hold the horizon in its place. Returns whether the pose has jumped, and whether the canvas was tilted."""
        self._unseen_s += step_s
        if self._line and not self._wait_s and (measured := follow(profile, self._line)):
            self._unseen_s = 0.0
            anchor_s = ANCHOR_S * (1 + 3 * self._line.ragged_px**2) * (1 if self._motion.moving[1:].any() else 4)
            self._hold(self._line, measured, min(step_s / anchor_s, 1))
        elif self._unseen_s > KEEP_S:
            self._line, self._unseen_s = None, KEEP_S
        found = self._search(profile, step_s)
        if found is None:
            return False, False
        found = follow(profile, found) or found
        # The same horizon has come back, or else another line has proved better than one that is still seen.
        same = self._line is not None and self._motion.moving.any() and (self._wait_s > 0 or self._unseen_s > 0.3)
        line = replace(found, y=self._line.y if self._line and same else found.y, slope=0.0)
        self._hold(line, found, 1.0)
        self._earlier = self._rival = None
        self._unseen_s = self._wait_s = 0.0
        self._doubts = 0
        return True, not same and abs(found.slope) * self.size[0] / 2 > 3

    def _hold(self, line: Line, measured: Line, share: float) -> None:
        """Turn and shift the canvas, so that the measured line goes this share of the way to `line`."""
        error_px = line.error_px + share * (math.hypot(measured.error_px, (measured.y - line.y) / 2) - line.error_px)
        error_px = measured.error_px if share == 1 else error_px
        line = replace(
            line, error_px=error_px, ragged_px=line.ragged_px + share * (measured.ragged_px - line.ragged_px)
        )
        if not self._settings.stabilise:
            self._line = replace(line, y=measured.y, slope=measured.slope)
            return
        y, slope = self._on_sensor(Line(line.y + share * (measured.y - line.y), share * measured.slope, line.sign))
        self._angle = math.atan(slope)
        self._line = line
        self._shift[1] += (y - self._on_sensor(self._line)[0]) * math.cos(self._angle)

    def _search(self, profile: Profile, step_s: float) -> Line | None:
        """A line other than the one held, once enough searches have agreed on it."""
        self._search_s += step_s
        if self._earlier is None:
            if self._line is None or self._rival or self._missing() or self._search_s >= RECHECK_S:
                self._earlier, self._search_s = profile, 0.0
            return None
        if self._search_s < COMPARE_S:
            return None
        lines, rival, earlier = search(profile, self._earlier), self._rival, self._earlier
        self._earlier, self._search_s, self._rival = None, 0.0, None
        missing = self._missing()
        if self._line and not missing and (same := [line for line in lines if self._near(line, self._line)]):
            self._line, self._doubts = replace(self._line, shore_px=same[0].shore_px), 0
            return None
        if lines or self._line is None or refuted(profile, earlier, self._line):
            self._doubts = min(self._doubts + 1, DOUBTS)
        else:
            self._doubts = max(self._doubts - 1, 0)
        if not lines:
            if self._doubts == DOUBTS and not missing:  # a line is there, but it is not the water's edge
                self._line = None
            return None
        found = next((line for line in lines if rival and self._near(line, rival)), None)
        self._agreements = self._agreements + 1 if found else 1
        if self._line is None or missing or self._doubts >= DOUBTS // 2:
            self._earlier, self._rival = profile, found or lines[0]
        return self._rival if self._agreements >= (1 if self._wait_s else AGREEMENTS) else None

    def _missing(self) -> bool:
        """Whether the horizon has left its place. For a camera at rest, it is likelier that a boat hides it."""
        return self._wait_s > 0 or self._unseen_s > (0.3 if self._motion.moving.any() else KEEP_S / 2)

    def _near(self, one: Line, other: Line) -> bool:
        return abs(one.y - other.y) + abs(one.slope - other.slope) * self.size[0] / 4 < 4
