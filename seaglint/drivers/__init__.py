"""Bytes or devices in; event batches or frames out."""

from seaglint.drivers.opening import open_source as open
from seaglint.drivers.opening import recordings_in
from seaglint.drivers.source import Source

__all__ = ["Source", "open", "recordings_in"]
