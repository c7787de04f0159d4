"""A sensor's counts over all its workers: received = processed + queued + overflow + restart."""

from collections import Counter, deque

from seaglint.messages import Map
from seaglint.service.order import Status

RATE_OVER_S = 2.0


class Ledger:
    def __init__(self) -> None:
        self.restarts = 0
        self._received = self._processed = 0
        self._losses: Counter[str] = Counter()
        self._samples: deque[tuple[float, int]] = deque()

    def close_worker(self, status: Status) -> None:
        """Keep an ended worker's counts. A camera's queue is lost with it; a recording's is still in the file."""
        queued = _queued(status)
        self._received += status.received - (0 if status.live else queued)
        self._processed += status.processed
        self._losses += losses_of(status) + Counter(status.tap_losses)
        if status.live and queued:
            self._losses[f"{status.about['kind']}_restart"] += queued

    def counts(self, status: Status, now: float) -> Map:
        """The totals, with those of the present worker."""
        processed = self._processed + status.processed
        self._samples.append((now, processed))
        while len(self._samples) > 2 and now - self._samples[1][0] >= RATE_OVER_S:
            self._samples.popleft()
        then, processed_then = self._samples[0]
        return {
            "rate": round((processed - processed_then) / (now - then), 1) if now > then else 0.0,
            "lag_s": round(status.lag_s, 3),
            "received": self._received + status.received,
            "processed": processed,
            "queued": _queued(status),
            "restarts": self.restarts,
            "losses": self._losses + losses_of(status) + Counter(status.tap_losses),
        }


def losses_of(status: Status) -> Counter[str]:
    """The losses that harm detection."""
    losses = Counter(status.losses)
    if status.dropped:
        losses[f"{status.about['kind']}_overflow"] = status.dropped
    return losses


def _queued(status: Status) -> int:
    return status.received - status.processed - status.dropped
