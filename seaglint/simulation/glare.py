"""Flickering lights behind a turbulent glare source, as an event camera sees them."""

import cmath
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import cv2
import numpy as np

from seaglint.data import Array, Sensor
from seaglint.kernels import kernel
from seaglint.simulation.pixel import PixelModel
from seaglint.simulation.scenes import POWERS, GlareScene

COLUMNS, ROWS = 6, 5  # of the places where a target may be
STUDY_WIDTH = 651  # the glare and the grid scale with the picture, from their size at this width
WHOLE_STEPS, WHOLE_VALUES = 12_000, 7_000_000  # a scene that needs more draws its turbulence block by block
BLOCK_STEPS, BLOCK_US = 2000, 1_000_000  # a block is at least this long
TINY_PIXELS, TINY_STEPS = 4096, 20  # a tiny picture takes many steps at once, since calls cost more than pixels


@dataclass(frozen=True)
class Light:
    """A target. It is at (x, y) when the scene starts, and moves at (vx, vy) pixels a second."""

    x: int
    y: int
    hz: float
    phase: float
    vx: float
    vy: float


class Glare:
    """One scene: its `sensor`, `power` and `lights`, and its events, to be read once."""

    def __init__(self, seed: int, scene: GlareScene) -> None:
        self._scene = scene
        self._rng = rng = np.random.default_rng(seed)
        headings, self._later_rng = rng.spawn(2)
        self.sensor = Sensor("events", scene.width, scene.height)
        self.power = float(rng.choice(POWERS)) if scene.power is None else scene.power
        self.lights = _place_lights(rng, headings, scene)
        self.steps = None if scene.seconds is None else max(round(scene.seconds * 1e6 / scene.step_us), 1)
        self.steps_done = 0

    def events(self) -> Iterator[Array]:
        """Yield the events of each few milliseconds, in time order. A batch may be empty."""
        scene = self._scene
        blocks = _joined_turbulence(self._rng, self._later_rng, scene, self.steps)
        block = next(blocks)  # before the pixels, which draw from the same generator
        pixels = PixelModel(scene.width, scene.height, self._rng, scene.threshold, scene.noise_hz, scene.hot_pixels)
        at_once = TINY_STEPS if scene.width * scene.height <= TINY_PIXELS else 1
        buffer = np.empty((at_once, scene.height, scene.width), np.float32)
        paths = np.array([(light.x, light.y, light.vx, light.vy) for light in self.lights]).reshape(-1, 4)
        hz, phases = np.array([light.hz for light in self.lights]), np.array([light.phase for light in self.lights])
        while True:
            length = len(block[0]) if self.steps is None else min(len(block[0]), self.steps - self.steps_done)
            for first in range(0, length, at_once):
                size, drift_x, drift_y, speckle = (part[first : min(first + at_once, length)] for part in block)
                light = buffer[: len(size)]
                for coarse, fine in zip(speckle, light, strict=True):
                    cv2.resize(coarse, (scene.width, scene.height), fine, interpolation=cv2.INTER_CUBIC)
                np.exp(light, out=light)
                radius = np.float32(scene.width / STUDY_WIDTH * 70) * np.exp(np.float32(scene.size_jitter) * size)
                _shape_glare(light, np.float32(self.power), radius, 2 * drift_x, 2 * drift_y)
                times = (self.steps_done + np.arange(len(light))) * (scene.step_us * 1e-6)
                levels = _wave(scene.waveform, times, hz, phases, scene.step_us * 1e-6) * (scene.target_peak - 1)
                _add_lights(light, times, paths, levels, (scene.target_px - 1) / 2)
                start_us = self.steps_done * scene.step_us
                self.steps_done += len(light)
                yield pixels.advance(np.log(light, out=light), start_us, scene.step_us)
            if self.steps_done == self.steps:
                return
            block = next(blocks)


def _place_lights(rng: np.random.Generator, headings: np.random.Generator, scene: GlareScene) -> list[Light]:
    cells, drawn = rng.permutation(COLUMNS * ROWS), rng.integers(1, COLUMNS * ROWS + 1)
    pitch = scene.width / STUDY_WIDTH * 22
    lights = []
    for cell in cells[: drawn if scene.targets is None else scene.targets]:
        row, column = divmod(cell, COLUMNS)
        if scene.scatter or pitch < scene.target_px + 3 or scene.height * 0.48 < (ROWS - 1) * pitch + 1:
            x, y = scene.width * (column + 1) / (COLUMNS + 1), scene.height * (row + 1) / (ROWS + 1)
        else:
            x, y = scene.width * 0.53 + column * pitch, scene.height * 0.48 - row * pitch
        velocity = cmath.rect(scene.drift_px_s, headings.uniform(0, 2 * np.pi))
        hz, phase = float(rng.choice(scene.target_hz)), rng.uniform(0, 2 * np.pi)
        lights.append(Light(int(x), int(y), hz, phase, velocity.real + 0.0, velocity.imag + 0.0))  # never −0
    return lights


def _wave(waveform: str, times: Array, hz: Array, phases: Array, step_s: float) -> Array:
    """Each light's brightness at each time, from 0 to 1."""
    turns = times[:, None] * hz + phases / (2 * np.pi)
    if waveform == "sine":
        return (1 + np.sin(2 * np.pi * turns)) / 2
    duty = 0.5 if waveform == "square" else 0.1

    def lit_until(turns: Array) -> Array:
        return np.floor(turns) * duty + np.minimum(turns % 1, duty)

    # The mean over the step, so that a flash shorter than a step is never missed.
    return (lit_until(turns + hz * step_s) - lit_until(turns)) / (hz * step_s)


def _turbulence(rng: np.random.Generator, scene: GlareScene, steps: int) -> list[Array]:
    """The glare's size, x, y and speckle: periodic noise whose spectrum is a broad hump."""
    steps = max(steps, 2)
    hz = np.fft.rfftfreq(steps, scene.step_us * 1e-6)
    gain = np.exp(-0.5 * ((hz - scene.glare_hz) / (0.4 * scene.glare_hz)) ** 2)

    def noise(*shape: int) -> Array:
        values = np.fft.irfft(np.fft.rfft(rng.normal(size=(*shape, steps))) * gain, steps)
        return np.moveaxis(values / max(values.std(), 1e-9), -1, 0).astype(np.float32, order="C")

    return [noise(), noise(), noise(), noise(*_speckle_shape(scene)) * np.float32(scene.speckle)]


def _speckle_shape(scene: GlareScene) -> list[int]:
    return [int(side / scene.speckle_px) + 2 for side in (scene.height, scene.width)]


def _joined_turbulence(
    rng: np.random.Generator, later_rng: np.random.Generator, scene: GlareScene, steps: int | None
) -> Iterator[list[Array]]:
    """Blocks of turbulence. Each is periodic, so its own start continues it, and that fades into the next."""
    block_steps = max(BLOCK_STEPS, BLOCK_US // scene.step_us)
    if steps is None or steps > max(block_steps, min(WHOLE_STEPS, WHOLE_VALUES / np.prod(_speckle_shape(scene)))):
        steps = block_steps
    fade = steps // 20
    angle = np.linspace(0, np.pi / 2, fade, dtype=np.float32)
    starts: list[Array] = []
    for index in count():
        block = _turbulence(later_rng if index else rng, scene, steps)
        earlier, starts = starts, [part[:fade].copy() for part in block]
        for old, new in zip(earlier, block, strict=False):
            new[:fade] = (old.T * np.cos(angle) + new[:fade].T * np.sin(angle)).T
        yield block


@kernel()
def _shape_glare(light: Array, power: np.float32, radius: Array, shift_x: Array, shift_y: Array) -> None:
    """Turn each picture of speckle into the ambient light of 1 plus the glare."""
    steps, height, width = light.shape
    one = np.float32(1)
    across = np.empty(width, np.float32)
    for step in range(steps):
        for x in range(width):
            right = (np.float32(x - width / 2) - shift_x[step]) / radius[step]
            across[x] = one + right * right
        for y in range(height):
            down = (np.float32(y - height / 2) - shift_y[step]) / radius[step]
            row = light[step, y]
            for x in range(width):
                spread = across[x] + down * down
                row[x] = one + power / (spread * spread) * row[x]


@kernel()
def _add_lights(light: Array, times: Array, paths: Array, levels: Array, radius: float) -> None:
    """Add each target: a disc, whose edge blooms as a Gaussian of half a pixel."""
    steps, height, width = light.shape
    for step in range(steps):
        for target in range(len(paths)):
            centre_x = paths[target, 0] + paths[target, 2] * times[step]
            centre_y = paths[target, 1] + paths[target, 3] * times[step]
            for y in range(max(int(centre_y - radius - 1), 0), min(int(centre_y + radius + 2.5), height)):
                for x in range(max(int(centre_x - radius - 1), 0), min(int(centre_x + radius + 2.5), width)):
                    outside = max(np.sqrt((x - centre_x) ** 2 + (y - centre_y) ** 2) - radius, 0.0)
                    if outside < 1.5:
                        light[step, y, x] += levels[step, target] * np.exp(-2 * outside * outside)
