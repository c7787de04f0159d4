"""What a recording holds."""

from collections.abc import Callable
from typing import Any

import numpy as np

from seaglint.data import Frame, Gap, count, span_us
from seaglint.drivers.source import Source


def survey(source: Source, progress: Callable[[float | None], None]) -> dict[str, Any]:
    """Read the whole of a recording. The times are None if it is empty."""
    source.skim()
    total = on = 0
    first_us = last_us = None
    for batch in source.read():
        if isinstance(batch, Gap):
            continue
        start_us, last_us = span_us(batch)
        first_us = start_us if first_us is None else first_us
        total += count(batch)
        on += 0 if isinstance(batch, Frame) else int(np.count_nonzero(batch["p"]))
        progress(source.progress())
    sensor = source.sensor
    facts: dict[str, Any] = {"kind": sensor.kind, "width": sensor.width, "height": sensor.height}
    facts |= {"count": total, "first_us": first_us, "last_us": last_us}
    facts |= {"on": on} if sensor.kind == "events" else {"bits": sensor.bits, "fps": sensor.fps}
    return facts | {"losses": dict(+source.losses), "notes": source.notes}
