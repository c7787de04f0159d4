"""What a study found, as text, JSON and plots."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from seaglint.errors import require
from seaglint.messages import Map

PANELS_ACROSS = 3
COLOURS = ("#000000", "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#882255", "#999999")
MARKERS = "osD^v<>PX"


@dataclass
class Table:
    title: str
    rows: list[Map]  # a column named "NAME ±" is shown with the column NAME


@dataclass
class Curve:
    x: list[float]
    y: list[float]
    error: list[float] | None = None


@dataclass
class Plot:
    x_label: str
    y_label: str  # a share, from 0 to 1
    panels: dict[str, dict[str, Curve]]  # by title, then by detector
    log_x: bool = False


@dataclass
class Findings:
    title: str
    options: Map
    tables: dict[str, Table]
    plots: dict[str, Plot] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def to_json(self) -> str:
        return json.dumps(asdict(self), allow_nan=False)

    def to_markdown(self) -> str:
        tables = [f"## {table.title}\n\n{_markdown(table.rows)}" for table in self.tables.values() if table.rows]
        return "\n\n".join([f"# {self.title}", *tables, *self.notes])

    def save(self, folder: Path) -> None:
        """Replace the folder's results. The plots of earlier ones go too, since they would mislead."""
        with suppress(FileNotFoundError, ValueError, KeyError):
            earlier = json.loads((folder / "results.json").read_bytes())["plots"]
            for plot in folder.glob("*.png"):
                if plot.stem in earlier:
                    plot.unlink()
        (folder / "results.json").write_text(self.to_json() + "\n", "utf-8")
        (folder / "results.md").write_text(self.to_markdown() + "\n", "utf-8")

    def draw(self, folder: Path) -> None:
        for name, plot in self.plots.items():
            _draw(plot, folder / f"{name}.png")


def _markdown(rows: list[Map]) -> str:
    names = [name for name in dict.fromkeys(name for row in rows for name in row) if not name.endswith(" ±")]
    cells = [names, *([_cell(row.get(name), row.get(f"{name} ±")) for name in names] for row in rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in cells)


def _cell(value: Any, error: float | None) -> str:
    if not isinstance(value, float):
        return "–" if value is None else str(value)
    if error is not None:
        return f"{value:.3f} ± {error:.3f}"
    return f"{value:.{3 - sum(value > limit for limit in (1, 10, 100))}f}"


def _draw(plot: Plot, path: Path) -> None:
    across = min(len(plot.panels), PANELS_ACROSS)
    down = -(-len(plot.panels) // across)
    size = (4.2 * across + 2, 3.6 * down + 0.4)
    figure = require("matplotlib.figure", "plots", "Drawing plots").Figure(size, dpi=110, layout="constrained")
    names = list(dict.fromkeys(name for curves in plot.panels.values() for name in curves))
    lines = {}
    for place, (title, curves) in enumerate(plot.panels.items(), 1):
        axes = figure.add_subplot(down, across, place)
        for name, curve in curves.items():
            dashed, style = divmod(names.index(name), len(COLOURS))
            pattern = (MARKERS[style] if len(curve.x) < 20 else "") + ("--" if dashed else "-")
            (lines[name],) = axes.plot(curve.x, curve.y, pattern, color=COLOURS[style], markersize=4)
            if curve.error:
                low, high = ([y + sign * e for y, e in zip(curve.y, curve.error, strict=True)] for sign in (-1, 1))
                axes.fill_between(curve.x, low, high, color=COLOURS[style], alpha=0.12, linewidth=0)
        axes.set(title=title, xlabel=plot.x_label, ylabel=plot.y_label, ylim=(-0.02, 1.02))
        axes.set_xscale("log" if plot.log_x else "linear")
        axes.grid(alpha=0.3)
    figure.legend(lines.values(), lines.keys(), loc="outside right center", frameon=False)
    figure.savefig(path)
