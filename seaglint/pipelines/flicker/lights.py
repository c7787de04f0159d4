"""From candidates to lights: one detection each, at its fundamental frequency."""

from dataclasses import dataclass, replace
from itertools import islice
from math import log

import numpy as np

from seaglint.data import Array
from seaglint.messages import Detection
from seaglint.pipelines.flicker import drift
from seaglint.pipelines.flicker.band import Band, is_harmonic
from seaglint.pipelines.flicker.candidates import Candidate, Shortlist
from seaglint.pipelines.flicker.footprint import Footprint, outline
from seaglint.pipelines.flicker.rhythm import Rhythm
from seaglint.pipelines.flicker.window import Window

SURE_SCORE = 12.0  # chance gives this once in 160,000 windows
MAX_WIDTH_PX = 64
LIT_SWING = 0.8  # under mains light, what swings by fewer thresholds than this is a lit surface and no lamp
MAX_EXAMINED = {16: 100, 4: 300, 1: 600}  # candidates a window, by scale
MAX_FAILED_PATHS = 20
SMALL_PX = 60  # an outline of at most this area may be a piece of a drifting light's path


@dataclass(frozen=True, slots=True)
class Light:
    footprint: Footprint
    cycles: float  # the fundamental
    line: float  # the harmonic by which it was found
    score: float  # −ln of how many as strong chance would give in one window
    wanted: bool  # false for one that is too fast, too slow, too wide or of an unknown frequency
    faint: bool = False

    @property
    def may_be_path(self) -> bool:
        """Whether this may be only a piece of a small light that drifts."""
        place = self.footprint
        return (place.shaking or not place.steady or self.score < SURE_SCORE) and place.core.size <= SMALL_PX

    def detection(self, seconds: float) -> Detection:
        place = self.footprint
        x, y, hz = round(place.x, 2), round(place.y, 2), round(self.cycles / seconds, 3)
        return Detection(x, y, float(place.width), float(place.height), round(self.score, 1), hz)


class Examiner:
    """Finds the lights of one window that score at least `least`."""

    def __init__(self, window: Window, band: Band, shortlist: Shortlist, least: float) -> None:
        self._window, self._band, self._shortlist, self._least = window, band, shortlist, least
        self._claims = _Claims(window.shape)
        self._roundings = 0
        self._chances = 2 * band.searched.sum()  # a line is sought between the half frequencies too
        self.unexamined = 0

    def lights(self) -> list[Light]:
        # Coarse scales go first, so that a wide light claims its edges before they are taken for points.
        for scale, most in MAX_EXAMINED.items():
            unclaimed = (c for c in self._shortlist.candidates if c.scale == scale and not self._claims.covers_cell(c))
            for candidate in islice(unclaimed, most):
                self._examine_still(candidate)
            self.unexamined += sum(1 for _ in unclaimed)
        for light in self._claims.lights():
            middle = Candidate(1, round(light.footprint.x), round(light.footprint.y), light.line, np.inf)
            if light.may_be_path and not self._claims.settles(middle):
                self._examine_path(middle)
        failures = 0
        for candidate in self._shortlist.passing:
            if failures == MAX_FAILED_PATHS:  # the rest are weaker still
                break
            if not self._claims.settles(candidate):
                failures += not self._examine_path(candidate)
        # Where rounding has been caught making lines, it has made others that cannot be told from the faintest lights.
        return [light for light in self._claims.lights() if not (light.faint and self._roundings >= 5)]

    def _examine_still(self, candidate: Candidate, retry: bool = True) -> None:
        place, claims = outline(self._window, candidate), self._claims
        if place is None or claims.covers(place.x, place.y, candidate.cycles, candidate.large_swing):
            return
        if not place.bounded and candidate.scale < max(MAX_EXAMINED):  # it is wider than its cell let on
            scale = 4 * candidate.scale
            wider = replace(candidate, scale=scale, x=round(place.x) // scale, y=round(place.y) // scale)
            return self._examine_still(wider, retry)
        rhythm = Rhythm(self._window, place)
        light = self._measure(place, rhythm, candidate.cycles, max(self._shortlist.cells, 100), candidate.margin)
        if retry and not (light and light.wanted):  # the map may have shown a light by an alias or a weak harmonic
            line = self._clearest(place, rhythm)
            if line and abs(line - candidate.cycles) > 2:
                self._examine_still(replace(candidate, cycles=line, margin=-np.inf), retry=False)
        if light is None or (light.faint and claims.in_glow(place.x, place.y)):
            return
        if not claims.covers(place.x, place.y, light.cycles, candidate.large_swing):
            claims.add(light)

    def _clearest(self, place: Footprint, rhythm: Rhythm) -> float | None:
        """The strongest line in the band, if both widths of bin show it and it is no crowd's."""
        line = rhythm.strongest_line(self._band.low, self._band.high)
        if line is None or self._shortlist.crowded:
            return None
        amplitude = abs(self._window.amplitudes(place.core, line).mean())
        return line if amplitude > rhythm.swing(line) * line else None

    def _examine_path(self, candidate: Candidate) -> bool:
        path = drift.follow(self._window, candidate)
        if path is None or not self._band.low - 1 <= path[1] <= self._band.high + 1:
            return False
        (place, near), tries = path, self._shortlist.pixels * drift.PATHS
        light = self._measure(place, Rhythm(self._window, place), near, tries, candidate.margin)
        return light is not None and light.wanted and self._claims.add_path(light)

    def _measure(self, place: Footprint, rhythm: Rhythm, near: float, tries: int, margin: float) -> Light | None:
        line = rhythm.line_near(near)
        cycles = rhythm.fundamental(line)
        # Either the map and the rhythm both convince, or the rhythm does so alone against every pixel's chances.
        surprise = rhythm.surprise(line, cycles) - log(self._chances)
        score = max(min(surprise - log(tries), margin), surprise - log(max(tries, self._window.events.size)))
        if rhythm.has_faster_cause(line, cycles, self._band.high):
            return Light(place, cycles, line, score, False)
        if score < self._least:
            return None
        faint = rhythm.may_be_rounding(cycles)
        if faint and (self._shortlist.crowded or rhythm.has_carrier(line, cycles)):
            self._roundings += 1
            return None
        self._roundings += faint and rhythm.is_blip(cycles)
        only_lit = any(is_harmonic(cycles, hum) for hum in self._shortlist.mains) and rhythm.swing(cycles) < LIT_SWING
        wanted = _fits(place) and self._band.wants(cycles) and not only_lit and not place.shaking
        return Light(place, cycles, line, score, wanted, faint)


def _fits(place: Footprint) -> bool:
    return place.bounded and max(place.width, place.height) <= MAX_WIDTH_PX


class _Claims:
    """The lights so far. Each explains its harmonics as far as it glows, and the faint lines within its outline."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self._lights: list[Light] = []
        self._replaced: set[int] = set()
        self._taken: Array = np.zeros(shape, bool)
        self._glow: Array = np.full(shape, -1, np.int16)

    def lights(self) -> list[Light]:
        return [light for index, light in enumerate(self._lights) if index not in self._replaced]

    def add(self, light: Light) -> None:
        self._taken[light.footprint.box(1)] |= _fits(light.footprint)
        self._glow[light.footprint.glow] = len(self._lights)
        self._lights.append(light)

    def add_path(self, light: Light) -> bool:
        """Put a drifting light in place of the pieces of it that were taken for still ones, unless it is known."""
        core = light.footprint.core
        owners = {index: self._lights[index] for index in np.unique(self._glow.flat[core[core >= 0]]) if index >= 0}
        same = {index: other for index, other in owners.items() if is_harmonic(other.cycles, light.cycles)}
        if any(is_harmonic(light.line, other.cycles) and not other.may_be_path for other in owners.values()):
            return False
        if not all(other.may_be_path for other in same.values()) or (owners and not same and light.faint):
            return False
        self._replaced |= same.keys()
        self.add(replace(light, score=max(other.score for other in [light, *same.values()])))
        return True

    def settles(self, pixel: Candidate) -> bool:
        """Whether a pixel belongs to a light whose place is beyond doubt."""
        if not self.in_glow(pixel.x, pixel.y):
            return False
        owner = self._lights[self._glow[pixel.y, pixel.x]]
        if len(owner.footprint.core) > 1:  # another light's path may cross this one
            return (
                abs(pixel.cycles - owner.line) < 15 or (pixel.y * self._glow.shape[1] + pixel.x) in owner.footprint.core
            )
        return not owner.may_be_path

    def in_glow(self, x: float, y: float) -> bool:
        return bool(self._glow[round(y), round(x)] >= 0)

    def covers(self, x: float, y: float, cycles: float, large_swing: bool) -> bool:
        if not self.in_glow(x, y):
            return False
        owner = self._lights[self._glow[round(y), round(x)]]
        stands_out = large_swing and min(owner.footprint.width, owner.footprint.height) > 8
        return bool(is_harmonic(cycles, owner.cycles) or (self._taken[round(y), round(x)] and not stands_out))

    def covers_cell(self, cell: Candidate) -> bool:
        x, y, side = cell.x * cell.scale, cell.y * cell.scale, cell.scale
        if side == 1:
            return self.covers(x, y, cell.cycles, cell.large_swing)
        return bool(self._taken[y : y + side, x : x + side].all())
