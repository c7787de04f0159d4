"""From a source to a file: `convert` for recordings, and `record` for cameras and streams."""

import dataclasses
import json
import math
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from seaglint.config.input import InputSettings
from seaglint.data import Batch, Frame, Gap, span_us
from seaglint.drivers.source import Source
from seaglint.drivers.writers import Writer, open_writer, writer_for
from seaglint.errors import SeaglintError, redact

Region = tuple[int, int, int, int]  # x, y, width and height


def settings_path(recording: Path) -> Path:
    return recording.with_name(f"{recording.name}.json")


def convert(
    source: Source,
    path: Path,
    start_s: float = 0.0,
    end_s: float = math.inf,
    region: Region | None = None,
    progress: Callable[[float | None], None] = lambda share: None,
) -> Writer:
    """The file takes its name only when it is whole, so a failure leaves what was there."""
    if not start_s < end_s:
        raise SeaglintError("--end must be later than --start")
    sensor, batches = source.sensor, between(source.read(), start_s, end_s)
    if region:
        x, y, width, height = region
        if min(x, y, width - 1, height - 1) < 0 or x + width > sensor.width or y + height > sensor.height:
            raise SeaglintError(f"the region {region} does not fit in {sensor.width} × {sensor.height} pixels")
        sensor = dataclasses.replace(sensor, width=width, height=height)
        batches = (_cropped(batch, region) for batch in batches)
    writer_for(path, sensor)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".seaglint-") as folder:
        with open_writer(Path(folder, path.name), sensor) as writer:
            for batch in batches:
                writer.write(batch)
                progress(source.progress())
        if not writer.count and (start_s or region or sensor.kind == "frames"):
            raise SeaglintError(f"no {sensor.kind} lie in that part; --start and --end count from the first data")
        Path(folder, path.name).replace(path)
    return writer


def record(
    source: Source,
    address: str,
    settings: InputSettings,
    path: Path,
    seconds: float = math.inf,
    on_batch: Callable[[Batch], bool] = lambda batch: True,
) -> Writer:
    """Write until the time is up, the source ends, or `on_batch` returns False. A file or simulation is paced."""
    if not writer_for(path, source.sensor).survives_kill:
        safe = ".aedat4 or .raw" if source.kind == "events" else ".mkv"
        raise SeaglintError(f"a {path.suffix} file is lost if recording is cut off; record to {safe}, then convert")
    account = {
        "source": redact(address),
        "started_utc": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "sensor": dataclasses.asdict(source.sensor),
        "input": settings.model_dump(mode="json"),
        "camera": source.describe(),
    }
    started = time.monotonic()
    with open_writer(path, source.sensor, overwrite=True) as writer:
        _save(account, path)
        try:
            for batch in between(source.read() if source.live else _paced(source.read()), 0, seconds):
                writer.write(batch)
                if not on_batch(batch) or (isinstance(batch, Gap) and time.monotonic() - started > seconds):
                    break
        finally:
            _save(account | {"count": writer.count, "losses": dict(+source.losses)}, path)
    return writer


def _save(account: dict[str, Any], recording: Path) -> None:
    draft = recording.with_name(f".{recording.name}.json")
    try:
        draft.write_text(json.dumps(account, indent=1) + "\n")
        draft.replace(settings_path(recording))
    finally:
        draft.unlink(missing_ok=True)


def between(batches: Iterable[Batch], start_s: float, end_s: float) -> Iterator[Batch]:
    """From `start_s` up to but not including `end_s`, counted from the first data. A clock's step back is no time."""
    origin_us: int | None = None
    newest_us = 0
    start, end = (round(min(seconds * 1e6, 2.0**62)) for seconds in (start_s, end_s))
    for batch in batches:
        if isinstance(batch, Gap):
            yield batch
            continue
        first_us, last_us = span_us(batch)
        origin_us = first_us if origin_us is None else origin_us - max(0, newest_us - first_us)
        newest_us = last_us
        if start <= first_us - origin_us and last_us - origin_us < end:
            yield batch
        elif not isinstance(batch, Frame):
            yield batch[slice(*np.searchsorted(batch["t"] - origin_us, (start, end)))]
        if last_us - origin_us >= end:
            return


def _cropped(batch: Batch, region: Region) -> Batch:
    x, y, width, height = region
    if isinstance(batch, Gap):
        return batch
    if isinstance(batch, Frame):
        return Frame(batch.t_us, np.ascontiguousarray(batch.pixels[y : y + height, x : x + width]))
    events = batch[(batch["x"] >= x) & (batch["x"] < x + width) & (batch["y"] >= y) & (batch["y"] < y + height)]
    events["x"] -= x
    events["y"] -= y
    return events


def _paced(batches: Iterable[Batch]) -> Iterator[Batch]:
    zero: float | None = None
    for batch in batches:
        if isinstance(batch, Gap):
            zero = None
        else:
            due = span_us(batch)[0] / 1e6
            zero = time.monotonic() - due if zero is None else zero
            time.sleep(max(0.0, zero + due - time.monotonic()))
        yield batch
