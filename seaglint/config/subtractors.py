"""Settings of the published subtractors. Where one is left out, each method has its own default."""

from typing import Literal

from pydantic import Field

from seaglint.config.base import LocalPath, Settings


class SubtractorSettings(Settings):
    threshold_scale: float = Field(1.0, gt=0, le=1e6)
    """Multiplies the decision threshold."""
    sigmas: float | None = Field(None, gt=0, le=1e6)
    """The threshold, as a multiple of the noise."""
    threshold: float | None = Field(None, ge=0, le=65535)
    """A fixed threshold or radius in counts, as published, in place of `sigmas`."""
    noise: float | None = Field(None, ge=0.01, le=65535)
    """The noise's standard deviation in counts. Default: measured for each row, as the frames arrive."""
    memory_s: float | None = Field(None, gt=0, le=86400)
    """How far back the background model reaches. The learning rate is 1 / (fps × memory_s)."""
    foreground_learning: float | None = Field(None, ge=0, le=1)
    """How fast foreground pixels are learned: from 0 (never) to 1 (like any other pixel)."""
    modes: int | None = Field(None, ge=1, le=8)
    """Gaussians in each pixel's mixture."""
    background_share: float | None = Field(None, gt=0, lt=1)
    """The share of a mixture's weight that is background."""
    samples: int | None = Field(None, ge=1, le=200)
    """Samples kept for each pixel."""
    matches: int | None = Field(None, ge=1, le=200)
    """Samples that must lie within the radius."""
    seed: int = Field(0, ge=0)
    """Seeds ViBe's random choices."""
    as_published: bool = False
    """Whether each of ViBe's pixels makes its own draws, and takes all its first samples from its neighbours."""
    variant: Literal["regions", "balloon", "fixed"] = "regions"
    """How `kde` decides: by regions, or pixel by pixel as published."""
    window_s: float = Field(4.0, gt=0, le=60)
    """The time over which `behaviour` sums activity."""
    margin: float | None = Field(None, ge=0, lt=1)
    """How far activity must exceed the trained image, as a share of the window."""
    pooling: Literal["smooth", "column", "pixel"] = "smooth"
    """What `behaviour` trains: a smooth model pooled along rows, one column, or every pixel."""
    descriptor: Literal["maximum", "average"] = "maximum"
    """Whether `behaviour` trains on the highest or the average activity."""
    continuous: bool | None = None
    """Whether `behaviour` trains anew every `training_s`. Default: yes, if smooth and without a training clip."""
    training_s: float | None = Field(None, ge=0, le=3600)
    """How much of the source's start `difference` and `behaviour` train on."""
    training_clip: LocalPath | None = None
    """A recording without targets, from the same camera, to train on first."""
    min_area: int = Field(4, ge=1)
    """The fewest pixels that make a detection."""
