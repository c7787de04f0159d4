"""The daemon's log: one line to a record on standard error, as text or JSON, with no passwords."""

import json
import logging
from datetime import UTC, datetime

from seaglint.errors import redact


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        utc = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        message, level = redact(super().format(record)), record.levelname.lower()
        about = {key: getattr(record, key) for key in ("sensor", "state") if hasattr(record, key)}
        if self._as_json:
            return json.dumps({"utc": utc, "level": level, **about, "message": message})
        sensor = f"[{about['sensor']}] " if "sensor" in about else ""
        return f"{utc} {level:7} {sensor}" + message.replace("\n", "\n    ")


def start_logging(style: str = "text", level: int = logging.INFO) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(style == "json"))
    logging.raiseExceptions = False  # a log on a full disk must not print more
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("seaglint").setLevel(level)
