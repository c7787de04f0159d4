"""Whether a group of pixels really repeats, and how fast. Frequencies are in cycles a window.

The events are binned again, about 13 times more finely. A line that was an alias of the usual bins is then gone.
"""

from functools import cached_property
from itertools import product

import cv2
import numpy as np

from seaglint.config.flicker import LEAST_CYCLES
from seaglint.data import Array
from seaglint.pipelines.flicker.cancel import MAX_GAIN
from seaglint.pipelines.flicker.candidates import ROUNDING_SWING, surprise
from seaglint.pipelines.flicker.footprint import Footprint
from seaglint.pipelines.flicker.window import Window, transform

_FINER = 13.1  # not a whole number, so that the two bin widths do not share their aliases
_STEPS = 8  # interpolated frequencies to each whole one
_NEAR = 20  # frequencies at each side of a line that show its noise
_MOST_HARMONICS = 1000
_TOOTH = 4.0  # a harmonic counts for a fundamental by as much as it exceeds this many times the noise


class Rhythm:
    """The spectra of some pixels' events, less the glare that a ring around them predicts."""

    def __init__(self, window: Window, place: Footprint) -> None:
        parts = np.empty((len(place.core), cv2.getOptimalDFTSize(int(_FINER * window.bins))), np.float32)
        edges = np.linspace(0, parts.shape[1], len(parts) + 1).astype(int).tolist()
        series = np.empty((4, parts.shape[1]), np.float32)
        for row, (groups, weights) in zip(series, product((place.core, place.ring), window.polarities), strict=True):
            for part, first, end in zip(window.series(groups, weights, parts), edges, edges[1:], strict=False):
                row[first:end] = part[first:end]
        self._fine = transform(series)
        off, on, ring_off, ring_on = self._fine[:, : max(window.bins // 2, 2 * _NEAR)].astype(complex)
        late = np.exp(-2j * np.pi * np.arange(1, len(on) + 1) / window.bins)
        signed, ring_signed = on + late * off, ring_on + late * ring_off
        self._pixels, self._ring_pixels = place.core.shape[1], max(place.ring.shape[1], 1)
        self._ring = ring_signed / self._ring_pixels
        # Each part of the spectrum has one vote, so that a light's own glow in the ring cannot set the gain.
        votes = 1 / (cv2.blur(np.abs([signed / self._pixels, self._ring]) ** 2, (9, 1)).clip(0).sum(axis=0) + 1e-9)
        gain = (votes * (signed * ring_signed.conj()).real).sum() / ((votes * np.abs(ring_signed) ** 2).sum() + 1e-9)
        gain = np.clip(gain, 0, MAX_GAIN * self._pixels / self._ring_pixels)
        self._spectra = np.zeros((2, len(on) + 1), complex)
        self._spectra[:, 1:] = signed - gain * ring_signed, on - gain * ring_on

    @cached_property
    def _power(self) -> Array:
        """Of the signed and the ON series, at `_STEPS` frequencies to each whole one."""
        length = cv2.getOptimalDFTSize(self._spectra.shape[1])
        power = np.abs(np.fft.fft(np.fft.ifft(self._spectra, length), _STEPS * length)) ** 2
        return power[:, : _STEPS * self._spectra.shape[1]]

    def line_near(self, cycles: float) -> float:
        """The frequency of the highest peak within one cycle a window."""
        first = max(round((cycles - 1) * _STEPS), 1)
        top = first + int(self._power[0, first : min(first + 2 * _STEPS + 1, self._power.shape[1] - 1)].argmax())
        before, peak, after = self._power[0, top - 1 : top + 2]
        return float(top + np.clip((after - before) / (4 * peak - 2 * before - 2 * after + 1e-9), -0.5, 0.5)) / _STEPS

    def fundamental(self, line: float) -> float:
        """Of `line`, its half, its third and so on, the one whose harmonics best account for the spectrum."""
        steps = np.arange(self._power.shape[1]) / _STEPS
        ratio = np.zeros_like(steps)
        for power in self._power:
            leak = 0.03 * power[round(line * _STEPS)] + 1  # a strong line leaks, so a share of it counts as noise
            ratio = np.maximum(ratio, power / (np.interp(steps, *_noise(power[::_STEPS])) + leak))

        def gain(cycles: Array) -> Array:
            return np.minimum(ratio.take(np.rint(cycles * _STEPS).astype(int), mode="clip"), 30) - _TOOTH

        slower = line / np.arange(2, min(line / (LEAST_CYCLES - 1), _MOST_HARMONICS))
        slower = slower[gain(np.array([slower, line - slower, line + slower, line - 2 * slower])).max(axis=0) > 0]
        tried, highest = np.append(line, slower), min(steps[-1], 2.6 * line)
        teeth = np.outer(tried, np.arange(1, highest / tried[-1] + 2))
        evidence = np.where(teeth <= highest, gain(teeth), 0).cumsum(axis=1).max(axis=1)
        evidence[0] += _TOOTH
        return float(tried[evidence.argmax()])

    def surprise(self, line: float, fundamental: float) -> float:
        """−ln of the chance that noise gives this line, where noise is what the harmonics near it leave unexplained."""
        if fundamental < 2:  # its harmonics would explain anything
            return 0.0
        near = np.arange(max(round(line) - _NEAR, 1), min(round(line) + _NEAR + 1, self._spectra.shape[1]))
        orders = np.arange(max(int(near[0] / fundamental), 1), int(near[-1] / fundamental) + 2)
        harmonics = orders * fundamental
        harmonics = harmonics[(harmonics > near[0] - 1) & (harmonics < near[-1] + 1)]
        offsets = harmonics - near[:, None]
        tones = np.exp(1j * np.pi * offsets) * np.sinc(offsets)
        fit = np.linalg.lstsq(tones, self._spectra[0, near], rcond=1e-3)[0]
        terms = len(near) - len(harmonics)
        noise = (np.abs(self._spectra[0, near] - tones @ fit) ** 2).sum() / terms + 1
        own = np.abs(harmonics - line).argmin()
        return float(surprise((np.abs(tones[:, own] * fit[own]) ** 2).sum() / noise, terms))

    def swing(self, cycles: float) -> float:
        """By how many thresholds a pixel's brightness rises and falls at this frequency."""
        return _at(self._own, cycles) / (2 * cycles)

    @cached_property
    def _own(self) -> Array:
        """The amplitude spectrum of the mean pixel, with its glare and without any lag, up to the fastest lines."""
        return np.concatenate([[0], np.abs(self._fine[0] + self._fine[1]), [0]]) / self._pixels

    def _clear(self, cycles: int) -> float:
        """The amplitude above which a line stands clear of the frequencies near it."""
        near = np.sort(self._own[max(cycles - _NEAR, 0) : cycles + _NEAR + 1])
        return 6 * near[len(near) // 2]

    def strongest_line(self, low: float, high: float) -> float | None:
        """The frequency between two others with the most amplitude, if it stands clear."""
        top = int(low) + int(self._own[int(low) : int(high) + 2].argmax())
        return self.line_near(top) if self._own[top] > self._clear(top) else None

    def has_faster_cause(self, line: float, fundamental: float, above: float) -> bool:
        """Whether a far stronger line lies above the band, here and not in the ring, and so is this one's cause."""
        top = int(above) + 1 + int(self._own[int(above) + 1 :].argmax())
        around = abs(self._fine[2:, min(top - 1, self._fine.shape[1] - 1)].sum()) / self._ring_pixels
        signed, rising = np.sqrt(self._power[:, [round(line * _STEPS), round(fundamental * _STEPS)]].max(axis=1))
        if self._own[top] <= max(1.7 * signed / self._pixels, self._clear(top), 3 * around):
            return False
        # Short flashes have strong harmonics too, but their ON events show the fundamental as strongly.
        return bool(self._own[top] > 3.4 * rising / self._pixels) or (
            self.swing(fundamental) < ROUNDING_SWING and self.has_carrier(line, fundamental)
        )

    def may_be_rounding(self, fundamental: float) -> bool:
        """Whether rounding some other flicker to whole events could make a line like this one.

        Such lines swing by about one threshold at most, and glare that swings by a good part of one blurs them away.
        """
        centres, noise = _noise(np.abs(self._ring) ** 2)
        glare_rms = np.sqrt(2 * _NEAR * (noise / centres**2)[1:].sum()) / (2 * np.pi)
        swing = self.swing(fundamental)  # each pixel rounds in its own way, so many together swing by less
        return bool(swing < min(ROUNDING_SWING, 2 * ROUNDING_SWING / self._pixels) and glare_rms < 0.2)

    def is_blip(self, fundamental: float) -> bool:
        """Whether a cycle holds just one ON event, undone at once, as from a pixel on the verge of a flicker."""
        rises = np.sqrt(self._power[1, round(fundamental * _STEPS)]) / (fundamental * self._pixels)
        return bool(self._pixels <= 2 and rises < 1.5 and self.swing(fundamental) < 0.4)

    def has_carrier(self, line: float, fundamental: float) -> bool:
        """Whether the strongest line of all is another one, that towers over the harmonics around it."""
        top = int(self._own.argmax())
        orders = np.arange(max(int(0.5 * top / fundamental), 1), min(1.5 * top, len(self._own) - 2) / fundamental)
        others = [_at(self._own, cycles) for cycles in orders[:200] * fundamental if abs(cycles - top) > 1.5]
        ours = max(_at(self._own, line), _at(self._own, fundamental))
        return bool(self._own[top] > max(1.3 * ours, self._clear(top), 2 * np.quantile(others or [0], 0.75)))


def _at(amplitudes: Array, cycles: float) -> float:
    """The amplitude of a line, which the two whole frequencies beside it share."""
    return float(np.hypot(*amplitudes[int(cycles) : int(cycles) + 2]))


def _noise(power: Array) -> tuple[Array, Array]:
    """The middles of blocks of frequencies, and the mean power in each without its lines."""
    blocks = power[: len(power) // _NEAR * _NEAR].reshape(-1, _NEAR)
    return (np.arange(len(blocks)) + 0.5) * _NEAR, np.sort(blocks)[:, _NEAR // 2] / np.log(2)
