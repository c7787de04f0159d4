"""Decides a sensor's state from what its worker says, and from how long it has said nothing."""

from typing import NamedTuple

from seaglint.messages import SensorState
from seaglint.service.order import Status

BLIND_AFTER_S = 2.0  # which leaves time to say so within 3 s
RESTART_AFTER_S = 8.0
DEGRADED_LAG_S = 1.5
CLOSING_S = 25.0  # to finish writing a clip
SLOW_S = 15.0  # a process that is loading libraries or compiling may rightly say nothing for a while,
HOPELESS_S = 120.0  # but not for this long,
PREPARING_S = 1800.0  # unless it is training on a long clip


class Verdict(NamedTuple):
    state: SensorState
    reason: str
    restart: bool = False


def judge(status: Status, *, silent_s: float, phase_s: float, paced: bool, losing: list[str]) -> Verdict:
    """`paced` is false where a recording goes as fast as it can. `losing` names the losses that grew lately."""
    under_way = status.phase == "running" and (status.live or status.processed > 0)
    blind_s, restart_s = (BLIND_AFTER_S, RESTART_AFTER_S) if under_way else (SLOW_S, HOPELESS_S)
    if silent_s > blind_s:
        return Verdict("blind", "the sensor's process does not answer", silent_s > restart_s)
    if status.error:
        return Verdict("blind", status.error, phase_s > CLOSING_S)
    if status.phase == "closing" and phase_s > CLOSING_S:
        return Verdict("blind", "the sensor's process does not end", True)
    if status.phase == "opening":
        if phase_s > SLOW_S:
            return Verdict("blind", "the source does not open", phase_s > HOPELESS_S)
        return Verdict("starting", "opening the source")
    if status.phase == "preparing":
        return Verdict("starting", "preparing the detector", phase_s > PREPARING_S)
    if status.phase == "ready":
        return Verdict("starting", "waiting for data" if status.live else "waiting for subscribers")
    if (starved_s := status.starved_s + silent_s * (status.starved_s > 0)) > blind_s:
        return Verdict("blind", "no data from the source", starved_s > (restart_s if status.live else HOPELESS_S))
    if status.busy_s > (BLIND_AFTER_S if status.live or paced else HOPELESS_S):
        return Verdict("blind", "the detector is stalled", status.busy_s > (SLOW_S if status.live else HOPELESS_S))
    if not status.processed:
        return Verdict("starting", "waiting for data")
    if status.blind:
        return Verdict("blind", status.blind)
    if losing:
        return Verdict("degraded", f"losing data: {', '.join(losing)}")
    if status.lag_s > DEGRADED_LAG_S:
        return Verdict("degraded", "detection is behind the source")
    return Verdict("watching", "")
