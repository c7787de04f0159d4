"""Runs benchmarks, each area in a process of its own, and prints their tables."""

import os
import platform
import re
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.harness import Row

FOLDER = Path(__file__).parent
PAGE = FOLDER.parent / "docs/results/speed.md"
AREAS = sorted(path.stem for path in FOLDER.glob("[a-z]*.py") if "\ndef run(" in path.read_text(encoding="utf-8"))
ON_REQUEST = {"soak"}  # takes half an hour


def measure(area: str) -> str:
    module = import_module(f"benchmarks.{area}")
    lines = [f"## {area}", "", module.__doc__.strip(), "", f"Measured on {machine()}.", ""]
    lines += ["| what | measured | target | detail |", "| --- | --- | --- | --- |"]
    print("\n".join(lines), flush=True)
    for row in module.run():
        lines.append(line(row))
        print(lines[-1], flush=True)
    print(flush=True)
    return "\n".join(lines) + "\n"


def line(row: Row) -> str:
    bounds = [f"{sign} {bound:g}" for sign, bound in (("≥", row.at_least), ("≤", row.at_most)) if bound is not None]
    target = ", ".join(bounds) + ("" if row.met else " **missed**")
    value = f"{row.value:,.0f}" if abs(row.value) >= 100 else f"{row.value:.3g}"
    return f"| {row.what} | {value} {row.unit} | {target} | {row.detail} |"


def machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return f"{os.cpu_count()} cores of {model[1] if model else platform.machine()}, Python {platform.python_version()}"


def save(area: str, section: str) -> None:
    introduction, *old = re.split(r"(?m)^(?=## )", PAGE.read_text(encoding="utf-8"))
    sections = {text.split()[1]: text for text in old} | {area: section}
    parts = [introduction, *(sections[name] for name in AREAS if name in sections)]
    PAGE.write_text("\n\n".join(part.strip() for part in parts) + "\n", encoding="utf-8")


def main(
    areas: Annotated[list[str] | None, typer.Argument(help=f"Of {', '.join(AREAS)}. Default: all but soak.")] = None,
    record: Annotated[bool, typer.Option("--save", help="Rewrite their tables in docs/results/speed.md.")] = False,
) -> None:
    for area in set(areas or ()) - set(AREAS):
        raise typer.BadParameter(f"there is no area {area!r}; choose from {', '.join(AREAS)}")
    for area in areas or [area for area in AREAS if area not in ON_REQUEST]:
        with ProcessPoolExecutor(1, get_context("fork")) as process:
            section = process.submit(measure, area).result()
        if record:
            save(area, section)


if __name__ == "__main__":
    typer.run(main)
