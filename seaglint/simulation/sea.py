"""Floating objects on a wind sea, as a thermal camera sees them.

Water mixes its own emission with the colder sky that it reflects. Foam and targets emit at the water's
temperature, which is what makes a mine look like a breaking wave.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice

import cv2
import numpy as np

from seaglint.data import Array, Frame, Sensor
from seaglint.kernels import kernel
from seaglint.simulation.scenes import CAMERA_M, SeaScene
from seaglint.simulation.waves import View, Waves, hazed

MARGIN = 32  # painted beyond the frame, so that the camera can roll and pitch
BLUR_MARGIN = 4  # all that a steady camera needs at the sides
ROLL_S, PITCH_S = 7.3, 4.1
AWAY_S = 20.0  # between the visits of a target that comes and goes


@dataclass(frozen=True)
class _Target:
    number: int
    across_m: float
    range_m: float
    radius_m: float
    drift_m_s: float


def sensor(scene: SeaScene) -> Sensor:
    return Sensor("frames", scene.width, scene.height, bits=16, fps=scene.fps)


def frame_count(scene: SeaScene) -> int | None:
    return None if scene.seconds is None else max(round(scene.seconds * scene.fps), 1)


def render(seed: int, scene: SeaScene) -> Iterator[tuple[Frame, Array]]:
    """Yield each frame with its labels: 0 for the background, else the number of the target that is visible."""
    rng = np.random.default_rng(seed)
    waves = Waves(rng, scene.wind, scene.tile)
    targets = _draw_targets(rng, scene)
    fixed_pattern = rng.normal(0, 0.004, (scene.height, scene.width)).astype(np.float32)
    side = MARGIN if scene.roll_deg else BLUR_MARGIN
    bearings = (np.arange(-side, scene.width + side) - scene.width / 2) * scene.pixel_rad
    rows, horizon = 2 * (scene.height + 2 * MARGIN), 2 * (MARGIN + scene.horizon_px)
    view = View(rows, bearings, horizon, scene.pixel_rad, scene.tile)
    dips = (np.arange(rows) - horizon) * scene.pixel_rad / 2
    size = (scene.width, scene.height)

    for index in islice(count(), frame_count(scene)):
        t = index / scene.fps
        travelled = scene.speed * (t - scene.appear_s)
        waves.advance(t)
        view.paint(waves, travelled)
        labels: Array = np.zeros(view.depth.shape, np.uint8)
        for target in targets:
            if (age := _age(target, t, scene)) is None or (distance := target.range_m - scene.speed * age) < 1:
                continue
            across = target.across_m + target.drift_m_s * age
            right = bearings * distance - across
            up = CAMERA_M - dips * distance - waves.height_at(across, distance + travelled)
            box = _within(up, target.radius_m), _within(right, target.radius_m)
            seen = right[box[1]] ** 2 + up[box[0], None] ** 2 < target.radius_m**2
            seen &= view.depth[box] > distance - target.radius_m
            view.radiance[box][seen] = hazed(0.88 + 0.65 * scene.warmth, distance)
            view.depth[box][seen], labels[box][seen] = distance, target.number

        picture = cv2.GaussianBlur(cv2.addWeighted(view.radiance[::2], 0.5, view.radiance[1::2], 0.5, 0), (0, 0), 0.7)
        if scene.roll_deg or scene.pitch_px:
            roll = scene.roll_deg * np.sin(2 * np.pi * t / ROLL_S)
            pose = cv2.getRotationMatrix2D((len(bearings) / 2, rows / 4), roll, 1)
            pose[:, 2] += -side, scene.pitch_px * np.sin(2 * np.pi * t / PITCH_S) - MARGIN
            picture = cv2.warpAffine(picture, pose, size, borderMode=cv2.BORDER_REPLICATE)
            labels = cv2.warpAffine(labels[1::2], pose, size, flags=cv2.INTER_NEAREST)
        else:
            inside = np.s_[MARGIN:-MARGIN, side:-side]
            picture, labels = picture[inside], labels[1::2][inside].copy()
        pixels = np.empty(labels.shape, np.uint16)
        _expose(picture + fixed_pattern, rng, pixels)
        yield Frame(round(t * 1e6), pixels), labels


@kernel()
def _expose(radiance: Array, rng: np.random.Generator, pixels: Array) -> None:
    """Add the sensor's noise, and turn radiance into counts."""
    for y in range(pixels.shape[0]):
        for x in range(pixels.shape[1]):
            pixels[y, x] = min(max(7000 + 1500 * (radiance[y, x] + 0.01 * rng.standard_normal()), 0), 65535)


def _draw_targets(rng: np.random.Generator, scene: SeaScene) -> list[_Target]:
    """One target to a lane, from left to right."""
    ranges = rng.uniform(*scene.range_m, scene.targets)
    lanes = (np.arange(scene.targets) + rng.uniform(0.3, 0.7, scene.targets)) / scene.targets - 0.5
    offsets = lanes * 0.8 * scene.width * scene.pixel_rad * ranges
    radii = rng.uniform(*scene.radius_m, scene.targets)
    drifts = rng.uniform(-0.08, 0.08, scene.targets)
    return [_Target(n + 1, offsets[n], ranges[n], radii[n], drifts[n]) for n in range(scene.targets)]


def _age(target: _Target, t: float, scene: SeaScene) -> float | None:
    """Seconds since the target arrived, or None while it is away. Each has its own rhythm."""
    age = t - scene.appear_s
    if age < 0:
        return None
    if scene.stay_s is None:
        return age
    stay = scene.stay_s * (1 + 0.37 * (target.number - 1))
    age %= stay + AWAY_S
    return age if age < stay else None


def _within(offsets: Array, radius: float) -> slice:
    near = np.flatnonzero(np.abs(offsets) < radius)
    return slice(near[0], near[-1] + 1) if near.size else slice(0, 0)
