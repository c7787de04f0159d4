"""What a simulated scene can be. The defaults are those of the studies."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from seaglint.config.base import Settings

POWERS = (0.1, 1.0, 10.0, 100.0)
CAMERA_M = 10.0
"""Height of the simulated thermal camera above the water."""


def _listed(value: Any) -> Any:
    """Let an address or a command line give a list as `3,6,8`, or as one number."""
    if isinstance(value, str):
        return value.split(",")
    return [value] if isinstance(value, int | float) else value


Listed = BeforeValidator(_listed)
Side = Annotated[int, Field(ge=16, le=4096)]
Seconds = Annotated[float, Field(ge=0.005, le=1e9)]
Radius = Annotated[float, Field(gt=0, le=100)]
Range = Annotated[float, Field(ge=10, le=6000)]


class GlareScene(Settings):
    """Flickering lights behind one turbulent glare source."""

    width: Side = 651
    height: Side = 420
    seconds: Seconds | None = 5.0
    """None is endless."""
    power: float | None = Field(default=None, ge=0, le=1e4)
    """The glare's peak over the ambient level. Default: the seed draws 0.1, 1, 10 or 100."""
    glare_hz: float = Field(default=10.0, ge=1, le=1000)
    size_jitter: float = Field(default=0.15, ge=0, le=1)
    speckle: float = Field(default=0.08, ge=0, le=1)
    """RMS of the log scintillation that varies across the picture."""
    speckle_px: float = Field(default=24.0, ge=8)
    targets: int | None = Field(default=None, ge=0, le=30)
    """Default: the seed draws a number from 1 to 30."""
    scatter: bool = False
    """Spread the 6 × 5 grid of places over the whole picture, instead of keeping it beside the glare."""
    target_hz: Annotated[tuple[Annotated[float, Field(gt=0)], ...], Listed] = Field(
        (3.0, 6.0, 8.0, 10.0, 12.0, 17.0), min_length=1
    )
    """Each target draws one of these."""
    target_peak: float = Field(default=6.0, ge=1, le=1e4)
    """A target's peak over the ambient level."""
    target_px: float = Field(default=1.0, ge=1, le=200)
    """A target's diameter."""
    waveform: Literal["sine", "square", "flash"] = "sine"
    """A flash lasts a tenth of the period."""
    drift_px_s: float = Field(default=0.0, ge=0, le=1000)
    """Each target moves in a straight line of its own."""
    threshold: float = Field(default=0.2, ge=0.05, le=2)
    """The pixels' mean contrast threshold, in natural log units."""
    noise_hz: float = Field(default=0.3, ge=0, le=100)
    """Shot-noise events a second in each pixel."""
    hot_pixels: int = Field(default=0, ge=0, le=100_000)
    step_us: int = Field(default=5000, ge=50, le=100_000)
    """The light is computed this often."""

    @model_validator(mode="after")
    def _is_feasible(self) -> Self:
        fastest = max(self.target_hz)
        if fastest * self.step_us >= 5e5:
            raise ValueError(f"a target of {fastest:g} Hz needs step_us under {5e5 / fastest:.0f}")
        if self.width * self.height / self.speckle_px**2 * max(1, 500 / self.step_us) > 30_000:
            raise ValueError("a picture this large needs a larger speckle_px or step_us")
        return self


class SeaScene(Settings):
    """Floating objects on a wind sea, seen by a 16-bit thermal camera 10 m above it."""

    width: Side = 320
    height: Side = 256
    fps: float = Field(default=25.0, ge=0.01, le=1000)
    seconds: Seconds | None = 60.0
    """None is endless."""
    wind: float = Field(default=8.0, ge=1, le=20)
    """In m/s. 4, 8 and 11 are about sea states 2, 3 and 4."""
    targets: int = Field(default=3, ge=0, le=100)
    appear_s: float = Field(default=30.0, ge=0)
    """The sea is empty until then."""
    stay_s: float | None = Field(default=None, gt=0)
    """The targets come and go, and the first stays this long. Default: they stay."""
    warmth: float = Field(default=0.0, ge=-5, le=50)
    """A target's radiance over the water's, as a share of the contrast between water and sky."""
    radius_m: Annotated[tuple[Radius, Radius], Listed] = (0.5, 1.0)
    range_m: Annotated[tuple[Range, Range], Listed] = (300.0, 900.0)
    pixel_rad: float = Field(default=2.5e-4, ge=1e-5, le=0.01)
    horizon_px: int = Field(default=30, ge=0)
    """The horizon's row."""
    roll_deg: float = Field(default=0.0, ge=0, le=30)
    pitch_px: float = Field(default=0.0, ge=0, le=1000)
    speed: float = Field(default=0.0, ge=0, le=50)
    """Own ship, in m/s along the line of sight."""
    tile: int = Field(default=512, ge=32, le=2048)
    """The waves repeat after this many half-metre cells: a power of two. Fewer are quicker and coarser."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if "horizon_px" in self.model_fields_set and self.horizon_px >= self.height:
            raise ValueError(f"horizon_px ({self.horizon_px}) must be less than height ({self.height})")
        if self.tile.bit_count() != 1:
            raise ValueError("tile must be a power of two")
        if self.radius_m[0] > self.radius_m[1] or self.range_m[0] > self.range_m[1]:
            raise ValueError("radius_m and range_m each give the least value first")
        return self

    def fitted(self) -> Self:
        """With defaults that keep the targets in a scene that is shorter, or has fewer rows, than usual."""
        usual = SeaScene()
        coarser = max(usual.height / self.height, 1.0)
        defaults = {
            "appear_s": min(usual.appear_s, (self.seconds or 60) / 2),
            "pixel_rad": usual.pixel_rad * coarser,
            "horizon_px": round(usual.horizon_px / coarser),
        }
        return self.model_copy(update={k: v for k, v in defaults.items() if k not in self.model_fields_set})
