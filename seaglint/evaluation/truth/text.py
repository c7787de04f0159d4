"""Tables of numbers, as people and spreadsheets save them."""

import csv
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seaglint.errors import SeaglintError

MAX_BYTES = 100_000_000
MAX_TITLE_LINES = 50
SEPARATORS = ";\t,| "


@dataclass(frozen=True)
class Line:
    place: str  # file and line number
    cells: list[str]
    doubtful_marks: str  # those that may separate thousands in this file

    def text(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def number(self, column: int, name: str) -> float:
        text = self.text(column)
        if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text) and text[-4] in self.doubtful_marks:
            whole, decimal = text[:-4] + text[-3:], text + "0"
            raise SeaglintError(
                f"{self.place}: {name} is {text!r}, which can be read two ways: write {whole} or {decimal}"
            )
        if (value := to_number(text)) is None:
            raise SeaglintError(f"{self.place}: {name} should be a number, not {text[:40]!r}")
        return value


def to_number(text: str) -> float | None:
    try:
        value = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None
    return value if math.isfinite(value) and abs(value) < 1e12 else None


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise SeaglintError(f"{path}: a truth file of text may hold at most {MAX_BYTES // 10**6} MB")
    text = path.read_text("utf-8-sig", errors="replace")  # only numbers and the columns' names matter
    if "\0" in text:
        raise SeaglintError(f"{path}: this is not UTF-8 text; save it as 'CSV UTF-8'")
    return text


def read_table(path: Path, starts_table: Callable[[list[str]], bool], expected: str) -> Iterator[Line]:
    """The lines from the first that `starts_table` accepts, which also tells the separator.

    Blank lines and # comments are left out.
    """
    text = read_text(path)
    lines = text.split("\n")
    try:
        for first, line in enumerate(lines[:MAX_TITLE_LINES]):
            for separator in SEPARATORS:
                if not starts_table(_cells(next(_reader([line], separator), []))):
                    continue
                marks = _doubtful_marks(text, separator)
                rows = _reader([line, *lines[first + 1 :]], separator)
                for row in rows:
                    cells = _cells(row)
                    if cells and (rows.line_num == 1 or not cells[0].startswith("#")):
                        yield Line(f"{path}:{first + rows.line_num}", cells, marks)
                return
    except csv.Error as error:
        raise SeaglintError(f"{path}: not a table: {error}") from None
    if any(line.strip() for line in lines):
        raise SeaglintError(f"{path}: expected {expected}")


def _doubtful_marks(text: str, separator: str) -> str:
    """A mark is decimal if the separator implies it, or if somewhere it has other than three digits after it."""
    if separator == ",":
        return ","
    usual = "," if separator == ";" else "" if re.search(r"\d,\d", text) else "."
    return "".join(mark for mark in ".," if mark != usual and not re.search(rf"\d[{mark}](?!\d{{3}}\b)\d", text))


def _reader(lines: list[str], separator: str) -> Any:
    if separator == " ":
        lines = [line.strip() for line in lines]
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _cells(row: list[str]) -> list[str]:
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells
