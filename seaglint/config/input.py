"""What a source cannot tell by itself, and camera settings."""

from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator, model_validator

from seaglint.config.base import Settings

MAX_SIDE = 4096


class InputSettings(Settings):
    width: int | None = Field(None, ge=1, le=MAX_SIDE)
    """With `height`: the sensor's size for an event file, or the picture size to ask of a V4L2 camera."""
    height: int | None = Field(None, ge=1, le=MAX_SIDE)
    """See `width`."""
    fps: float | None = Field(None, ge=0.01, le=100_000)
    """Frames a second, in place of a file's own frame times, or to ask of a V4L2 camera. Images default to 25."""
    time_unit: Literal["s", "ms", "us", "ns"] | None = None
    """Of the times in a text file or an array of events."""
    columns: str | None = None
    """The order of the columns in a text file or an array of events, such as "xypt". "_" skips a column."""
    as_events: bool = False
    """Replay frames as the events that an event camera would have seen."""
    timeout_s: float = Field(5.0, ge=0.1, le=600)
    """How long a camera or stream may send nothing."""
    reconnect_s: float = Field(60.0, ge=0)
    """For how long a lost camera or stream is tried again before that is an error."""
    transport: Literal["tcp", "udp"] = "tcp"
    """Of an RTSP stream."""
    telemetry: Literal["top", "bottom"] | None = None
    """Where a thermal core's telemetry rows are. Default: found from the first picture."""
    biases: dict[str, int] = Field(default_factory=dict)
    """Of an event camera, by the vendor's names."""
    roi: tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt] | None = None
    """The part of an event camera's sensor that stays on: x, y, width and height."""
    max_event_rate: PositiveInt | None = None
    """Events a second, above which an event camera's own rate control drops some. Default: it is off."""

    @field_validator("columns")
    @classmethod
    def _each_column_once(cls, columns: str | None) -> str | None:
        if columns is None:
            return None
        letters = "".join(letter for letter in columns.lower() if letter not in ", ")
        if sorted(letters.replace("_", "")) != sorted("txyp"):
            raise ValueError('must hold each of t, x, y and p once, and "_" for any other column')
        return letters

    @model_validator(mode="after")
    def _both_sides(self) -> Self:
        if (self.width is None) != (self.height is None):
            raise ValueError("give both input.width and input.height")
        return self
