"""Events as text, one to a line, as programs and spreadsheets save them."""

import codecs
import csv
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import BinaryIO

import numpy as np

from seaglint.config.input import InputSettings
from seaglint.data import Array, Events
from seaglint.drivers.events import columns
from seaglint.drivers.events.plain_rows import parse_plain
from seaglint.drivers.files import EventFile
from seaglint.errors import SeaglintError

_CHUNK = 1 << 19
_MAX_TITLE_LINES = 1000
_WORDS = {"true": "1", "false": "0", "off": "0", "on": "1"}
_MAX_UNREADABLE = 10_000
_CELL = re.compile(r"(?i)[+-]?(\d([\d.,']| (?=\d{3}\b))*|[.,]\d+)(e[+-]?\d+)?|" + "|".join(_WORDS))
_GROUPED = re.compile(r"\d{1,3}(?:([.,])\d{3}(?:\1\d{3}|(?!\1)[.,]\d)|([ '])\d{3}).*")  # digits in thousands
_DIGIT = re.compile(r"\d").search
_SIZES = (
    r"(?s)x@(?P<width>\d+).*y@(?P<height>\d+)",
    r"(?s)y@(?P<height>\d+).*x@(?P<width>\d+)",
    r"(?i)geometry\W+(?P<width>\d+)[x, ]+(?P<height>\d+)",
    r"(?is)width\W+(?P<width>\d+).*height\W+(?P<height>\d+)",
    r"\A(?P<width>\d+) (?P<height>\d+)\s*\Z",
)


def _split(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return line.replace('"', "").split()
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


class TextFile(EventFile):
    def __init__(self, file: BinaryIO, settings: InputSettings) -> None:
        super().__init__(file, settings)
        if file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            raise SeaglintError(f"{self.name} is UTF-16 text; save it as UTF-8")
        lines = next(self._chunks(), "").splitlines()
        self.title_lines, self.separator = self._first_row(lines)
        title = [line for line in lines[: self.title_lines] if re.search(r"\w", line)]
        rows = lines[self.title_lines :] or ["0,0,0,0"]
        self.cells = len(_split(rows[0].rstrip(" \t,;|"), self.separator))
        cells = (cell for row in rows[:: 1 + len(rows) // 200] for cell in _split(row[:1000], self.separator))
        self.thousands = next((match[1] or match[2] for cell in cells if (match := _GROUPED.fullmatch(cell))), "")
        names = _split(title[-1].lstrip("#% "), self.separator) if title else []
        if self.separator is None:  # "t [s] x y p"
            names = re.findall(r"[^\s,]+(?:\s+[(\[].*?[)\]])?", " ".join(names))
        order = None if settings.columns or len(names) < self.cells else columns.order_by_name(names)
        if order is None:
            sample = self._parse("\n".join(rows[:2000]), list(range(self.cells)))
            order = columns.order_by_values(sample, settings, self.name)
        self.order = order
        self.unit = settings.time_unit or self._unit(title, names, rows[:2000])
        sizes = (re.search(pattern, "\n".join(title)) for pattern in _SIZES)
        self.set_size(next(((int(size["width"]), int(size["height"])) for size in sizes if size), None))

    def _chunks(self) -> Iterator[str]:
        """Whole lines."""
        self.file.seek(0)
        while data := self.file.read(_CHUNK):
            end = len(data) if self.file.tell() >= self.size else max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
            if not end:
                raise SeaglintError(f"{self.name} has a line of more than {_CHUNK >> 10} kB, so it holds no events")
            self.file.seek(end - len(data), 1)
            yield unicodedata.normalize("NFKC", data[:end].decode("utf-8-sig", errors="replace"))

    def _first_row(self, lines: list[str]) -> tuple[int, str | None]:
        """How many lines come before the first with four numbers, and its separator."""
        for index, line in enumerate(lines[:_MAX_TITLE_LINES]):
            if len(line) > 1000 or line.lstrip().startswith(("#", "%")):
                continue
            for separator in (";", "\t", "|", ",", None):
                numbers = [bool(_CELL.fullmatch(cell)) for cell in _split(line, separator)]
                if sum(numbers) >= 4 and (separator or all(numbers)):
                    return index, separator
        filled = [line for line in lines if line.strip()] or [""]
        if len(filled) == 1 and columns.order_by_name(filled[0].split(",")):
            return len(lines), ","
        raise SeaglintError(
            f"{self.name} is text with no rows of events: each needs a time, x, y and polarity, "
            f"but it has lines such as {filled[min(1, len(filled) - 1)][:60]!r}"
        )

    def _unit(self, title: list[str], names: list[str], rows: list[str]) -> str:
        column = self.order[0]
        if title and title[0].startswith("#!events.txt"):  # v2e
            return "s"
        if unit := columns.unit_by_name(names[column] if len(names) >= self.cells else ""):
            return unit
        times = self._parse("\n".join(rows), self.order)[:, 0]
        first = _split(rows[0], self.separator)
        finer_than_ms = len(first) > column and bool(re.fullmatch(r"\d+[.,]\d{4,}", first[column]))
        return columns.unit_by_values(times, self.name, self.notes, finer_than_ms)

    def batches(self) -> Iterator[Events]:
        for index, text in enumerate(self._chunks()):
            if index == 0:
                text = "".join(text.splitlines(keepends=True)[self.title_lines :])
            last = text[max(text.rfind("\n"), text.rfind("\r")) + 1 :]
            cut = bool(last.strip()) and self._is_cut(last, text)
            yield self._events(text[: -len(last)] if cut else text)
            if cut:
                raise EOFError("its last line is incomplete")

    def _events(self, text: str) -> Events:
        events = None if self.thousands else parse_plain(text, self.separator or " ", self.order, self.unit)
        if events is None:
            t, x, y, p = self._parse(text, self.order, self._skip_row).T
            events = columns.as_events(t, x, y, p, self.unit)
        return events

    def _is_cut(self, last: str, text: str) -> bool:
        """Whether a last line without an end lacks cells, or its time lacks digits."""
        if len(last) > 1000 or not _CELL.match(last.strip(' "')):
            return False
        cells = _split(last, self.separator)
        if len(cells) <= max(self.order) or not _CELL.fullmatch(cells[max(self.order)]):
            return True
        rows = self._parse("\n".join(text[-2000:].splitlines()[-2:]), self.order)
        return self.order[0] == len(cells) - 1 and len(rows) == 2 and rows[1, 0] < rows[0, 0] / 2

    def _skip_row(self, line: str) -> None:
        if not self.losses["events_unreadable"]:
            self.notes.append(f"{self.name} has rows that are not events, such as {line[:60]!r}; they are left out")
        self.losses["events_unreadable"] += 1
        if self.losses["events_unreadable"] > _MAX_UNREADABLE:
            raise SeaglintError(f"{self.name} has over {_MAX_UNREADABLE:,} rows that are not events: {line[:60]!r}")

    def _parse(self, text: str, wanted: list[int], skip: Callable[[str], None] = lambda line: None) -> Array:
        """A table of the wanted columns. Plain numbers go fastest, and a row that cannot be read goes to `skip`."""
        if not text.strip():
            return np.empty((0, len(wanted)))
        lines = text.splitlines()
        for dtype in (np.int64, np.float64) if self.thousands != "." else ():
            with suppress(ValueError):
                return self._load(lines, wanted, dtype)
        rows = [
            (line, plain)
            for line, plain in zip(lines, self._plain_numbers(text).splitlines(), strict=True)
            if _DIGIT(line) and line.lstrip()[0] not in "#%"
        ]
        return self._load_around_faults(rows, wanted, skip)

    def _plain_numbers(self, text: str) -> str:
        def plain(numbers: str) -> str:
            return numbers.replace(self.thousands, "").replace(",", ".")

        text = text.lower().replace(', "', ',"')
        for word, digit in _WORDS.items():
            text = text.replace(word, digit)
        if self.separator != ",":
            return plain(text)
        text = re.sub(r'"[\d.,]*\d"', lambda cell: plain(cell[0]), text)
        return text if self.thousands == "," else text.replace(self.thousands, "")

    def _load_around_faults(self, rows: list[tuple[str, str]], wanted: list[int], skip: Callable[[str], None]) -> Array:
        if rows:
            with suppress(ValueError):
                return self._load([clean for _, clean in rows], wanted, np.float64)
        if len(rows) > 1:
            halves = rows[: len(rows) // 2], rows[len(rows) // 2 :]
            return np.concatenate([self._load_around_faults(half, wanted, skip) for half in halves])
        for line, _ in rows:
            skip(line)
        return np.empty((0, len(wanted)))

    def _load(self, lines: list[str], wanted: list[int], dtype: type) -> Array:
        return np.loadtxt(lines, dtype, None, self.separator, usecols=wanted, ndmin=2, quotechar='"')
