"""Settings of the flicker detectors."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from seaglint.config.base import Settings

MAX_BINS = 2**17
LEAST_CYCLES = 4
"""A light must repeat this often within a window, or its rhythm cannot be told from chance."""

Hertz = Annotated[float, Field(ge=0.01, le=100_000)]


class FlickerSettings(Settings):
    min_hz: Hertz | None = None
    """The slowest light to report. Default: 1, or lower if `known_hz` needs it."""
    max_hz: Hertz | None = None
    """The fastest light to report. Default: 50, or higher if `known_hz` needs it."""
    known_hz: tuple[Hertz, ...] = Field((), max_length=100)
    """If given, only lights within 3 % of one of these frequencies are reported."""
    window_s: float | None = Field(None, ge=0.001, le=600)
    """How much data one spectrum covers. Default: 5 s, or five cycles of `min_hz` if that is longer."""
    hop_s: float | None = Field(None, ge=0.0001, le=600)
    """The time between windows. Default: a fifth of the window, and at most 1 s."""
    bin_ms: float | None = Field(None, ge=0.001, le=60_000)
    """Events are counted in bins this long. Default: a quarter of a cycle of `max_hz`, and at most 5 ms."""
    false_alarms: float = Field(0.1, ge=1e-9, le=100)
    """The thresholds allow this many false detections per window, on average."""

    @property
    def band(self) -> tuple[float, float]:
        low = self.min_hz or min([1.0, *(0.9 * hz for hz in self.known_hz)])
        return low, self.max_hz or max([50.0, *(1.1 * hz for hz in self.known_hz)])

    @property
    def window_us(self) -> int:
        return round(1e6 * (self.window_s or max(5.0, 5 / self.band[0])))

    @property
    def hop_us(self) -> int:
        return round(1e6 * self.hop_s) if self.hop_s else min(self.window_us // 5, 1_000_000)

    @property
    def bin_us(self) -> float:
        return 1e3 * self.bin_ms if self.bin_ms else min(250_000 / self.band[1], 5000.0)

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        (low, high), window_s = self.band, self.window_us / 1e6
        if low >= high:
            raise ValueError(f"min_hz ({low:g}) must be below max_hz ({high:g})")
        if outside := [hz for hz in self.known_hz if not low <= hz <= high]:
            raise ValueError(f"known_hz {outside[0]:g} lies outside min_hz to max_hz ({low:g} to {high:g})")
        if self.bin_us * high > 500_000:
            raise ValueError(f"max_hz = {high:g} needs bin_ms of at most {500 / high:.3g}; or leave bin_ms out")
        slowest = min(self.known_hz, default=high)
        if window_s * slowest < LEAST_CYCLES:
            raise ValueError(f"{slowest:g} Hz needs window_s of at least {LEAST_CYCLES / slowest:.3g}")
        if not self.window_us / 100 <= self.hop_us <= self.window_us:
            raise ValueError(f"hop_s must lie between a hundredth of window_s and window_s ({window_s:g})")
        if self.window_us / self.bin_us > MAX_BINS:
            raise ValueError(
                f"a window of {window_s:g} s would hold {self.window_us / self.bin_us:,.0f} bins, and the limit is "
                f"{MAX_BINS:,}: set window_s to {MAX_BINS * self.bin_us / 1.01e6:.2g} or less, or lower max_hz"
            )
        return self
