"""Builds the outputs that a configuration asks for, and keeps their faults from the daemon."""

import logging
from collections import Counter
from collections.abc import Callable
from typing import Any

from seaglint.attachments import Output
from seaglint.config.daemon import Config
from seaglint.messages import Map

Ask = Callable[[str, Map], None]

log = logging.getLogger(__name__)


class Outputs:
    def __init__(self, ask: Ask) -> None:
        self._ask = ask
        self._open: dict[str, tuple[Any, Output]] = {}
        self._losses: Counter[str] = Counter()

    @property
    def console_url(self) -> str | None:
        return self._open["console"][1].url if "console" in self._open else None  # type: ignore[attr-defined]

    @property
    def losses(self) -> Counter[str]:
        return sum((Counter(dict(output.losses)) for _, output in self._open.values()), self._losses)

    def add(self, name: str, output: Output) -> None:
        self._open[name] = None, output

    def configure(self, config: Config) -> None:
        """Open, close or replace the outputs whose settings have changed."""
        wanted = {
            "navigation": config.navigation,
            "nmea": config.nmea,
            "journal": config.journal,
            "metrics": config.metrics,
            "console": (config.console, config.sensors) if config.console.enabled else None,
        }
        changed = {name: now for name, now in wanted.items() if now != self._open.get(name, (None,))[0]}
        for name in changed.keys() & self._open.keys():
            self._close(name)
        for name, settings in changed.items():
            if settings is not None:
                self._open[name] = settings, self._build(name, settings)

    def call(self, method: str, *arguments: object) -> None:
        for name, (_, output) in self._open.items():
            try:
                getattr(output, method)(*arguments)
            except Exception:
                if not self._losses[f"{name}_errors"]:
                    log.exception("the %s output failed; further failures are only counted", name)
                self._losses[f"{name}_errors"] += 1

    def close(self) -> None:
        self.call("close")
        self._open.clear()

    def _close(self, name: str) -> None:
        _, output = self._open.pop(name)
        output.close()
        self._losses += output.losses

    def _build(self, name: str, settings: Any) -> Output:
        if name == "navigation":
            from seaglint.bridge.navigation import Navigation

            return Navigation(settings)
        if name == "nmea":
            from seaglint.bridge.nmea import NmeaOutput

            return NmeaOutput(settings)
        if name == "journal":
            from seaglint.service.journal import Journal

            return Journal(settings)
        if name == "metrics":
            from seaglint.service.metrics import Metrics

            return Metrics(settings)
        from seaglint.console.server import Console

        return Console(settings[0], settings[1], self._ask)
