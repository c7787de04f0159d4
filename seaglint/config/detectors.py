"""The detectors' names, which can be checked without loading a detector."""

from seaglint.errors import suggest

FLICKER = ("surround", "pcbs", "md", "csd", "rx", "ssrx")
SUBTRACTORS = ("vibe", "behaviour", "difference", "mean", "gaussian", "gmm", "egmm", "kde")
SEA = ("persistence", *SUBTRACTORS)
FOR_KIND = {"events": FLICKER, "frames": SEA}
"""The first of each is the default."""
ENTRY_POINTS = "seaglint.detectors"


def known_detector(name: str) -> str:
    if name in FLICKER + SEA:
        return name
    from importlib.metadata import entry_points

    added = sorted(entry_points(group=ENTRY_POINTS).names)
    if name not in added:
        raise ValueError(f"there is no detector {name!r}; {suggest(name, [*FLICKER, *SEA, *added])}")
    return name
