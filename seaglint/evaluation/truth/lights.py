"""Where the flickering lights of a recording really are."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from seaglint.errors import SeaglintError
from seaglint.evaluation.truth.text import read_table, read_text
from seaglint.simulation.scenes import GlareScene

if TYPE_CHECKING:
    from seaglint.simulation.glare import Glare

MAX_LIGHTS = 10_000
UNITS = ("hz", "px", "pixel", "pixels", "s")
OTHER_NAMES = {"frequency": "hz", "freq": "hz", "f": "hz", "diameter": "size"}


class Light(BaseModel):
    """It is at (x, y) at the recording's first event, and moves at (vx, vy) pixels a second."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, from_attributes=True)

    x: float
    y: float
    hz: float | None = Field(None, gt=0)
    size: float = Field(1.0, gt=0)
    vx: float = 0.0
    vy: float = 0.0

    def at(self, seconds: float) -> tuple[float, float]:
        return self.x + self.vx * seconds, self.y + self.vy * seconds


class _Document(BaseModel):
    targets: list[Light]


def true_lights(glare: "Glare", scene: GlareScene) -> list[Light]:
    return [Light.model_validate(light).model_copy(update={"size": scene.target_px}) for light in glare.lights]


def read_lights(path: Path, tell: Callable[[str], None]) -> list[Light]:
    """From a table with a light to a row, or from JSON with a list of `targets`."""
    if path.suffix.lower() != ".json":
        return _from_table(path, tell)
    try:
        lights = _Document.model_validate_json(read_text(path)).targets
    except ValidationError as error:
        raise _refusal(str(path), error) from None
    _check_count(path, lights)
    return lights


def lights_as_csv(lights: Sequence[Light]) -> str:
    rows = [",".join(f"{value:.9g}" for value in light.model_dump().values()) for light in lights]
    return "\n".join([",".join(Light.model_fields), *rows, ""])


def _from_table(path: Path, tell: Callable[[str], None]) -> list[Light]:
    expected = "a header that names the columns x and y, such as 'x,y,hz'"
    lines = read_table(path, lambda cells: {"x", "y"} <= set(map(_name, cells)), expected)
    if (header := next(lines, None)) is None:
        raise SeaglintError(f"{path}: the file is empty; expected {expected}")
    names = [_name(cell) for cell in header.cells]
    for name in Light.model_fields:
        if names.count(name) > 1:
            raise SeaglintError(f"{header.place}: two columns give {name}")
    columns = {name: names.index(name) for name in Light.model_fields if name in names}
    if unused := [cell for cell, name in zip(header.cells, names, strict=True) if cell and name not in columns]:
        tell(f"{path}: columns that are not used: {', '.join(map(repr, unused))}")
    lights: list[Light] = []
    for line in lines:
        is_units = not lights and all(_name(cell) in ("", *UNITS) for cell in line.cells)
        if is_units or line.cells == header.cells:
            continue
        if len(line.cells) > len(names):
            raise SeaglintError(f"{line.place}: {len(line.cells)} values, but the header names {len(names)} columns")
        given = {name: column for name, column in columns.items() if line.text(column) or name in ("x", "y")}
        try:
            lights.append(Light.model_validate({name: line.number(column, name) for name, column in given.items()}))
        except ValidationError as error:
            raise _refusal(line.place, error) from None
        _check_count(path, lights)
    return lights


def _name(cell: str) -> str:
    """A column's name without its case and unit: "Frequency (Hz)" is hz, and "x_px" is x."""
    words = re.findall(r"[a-z0-9]+", cell.lower())
    name = "".join(words[:1] + [word for word in words[1:] if word not in UNITS])
    return OTHER_NAMES.get(name, name)


def _check_count(path: Path, lights: list[Light]) -> None:
    if len(lights) > MAX_LIGHTS:
        raise SeaglintError(f"{path}: over {MAX_LIGHTS} lights; a truth file has one row for each light")


def _refusal(place: str, error: ValidationError) -> SeaglintError:
    first = error.errors()[0]
    return SeaglintError(": ".join(filter(None, [place, ".".join(map(str, first["loc"])), first["msg"]])))
