"""One tracker for both kinds of sensor: nearest neighbours at a steady velocity, with lifetimes in seconds."""

import math
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from seaglint.messages import Detection, Track, TrackState
from seaglint.pipelines.detector import Observation, TrackPolicy

MAX_TRACKS = 500
FAINT = 0.6  # share of the policy's `present_score`, below which a sighting keeps a track but earns it nothing
GROWTH = 1.5  # a detection so much wider than a confirmed track continues it only by covering it
SWAMPING, SWAMPED_S = 2.5, 1.0  # one that is so much wider must last so long, before the track takes its shape
NUDGE_PX = 1.0  # the most that a faint sighting moves a confirmed track
WANDER_PX_S = 3.0  # how fast an unseen confirmed track's gate widens for a clear sighting, up to double
MEMORY_S = 3.0  # of a track's velocity
COAST_X_S, COAST_Y_S = 3.0, 0.5  # how long a velocity carries an unseen track; vertical motion is mostly bobbing
STILL_PRIOR_S = 0.3  # a new track counts as having stood still this long, so that one jitter is no velocity
_STILL = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0))


@dataclass(slots=True)
class _Followed:
    """A track's state. Places are in steady pixels."""

    id: int
    first_us: int
    last: Detection
    x: float
    y: float
    best_score: float
    moved_x: float = 0.0
    moved_y: float = 0.0
    moved_s: float = 0.0
    seen_s: float = 0.0
    unseen_s: float = 0.0
    swamped_s: float = 0.0
    widest: float = 0.0  # lately, since a large object is now and then seen only in part
    confirmed: bool = False

    def coasted(self) -> tuple[float, float]:
        """How far it should have gone since it was last seen."""
        span_s = self.moved_s + STILL_PRIOR_S
        return (
            -self.moved_x / span_s * COAST_X_S * math.expm1(-self.unseen_s / COAST_X_S),
            -self.moved_y / span_s * COAST_Y_S * math.expm1(-self.unseen_s / COAST_Y_S),
        )

    def see(self, detection: Detection, x: float, y: float, credit_s: float, jump_px: float) -> None:
        """Once confirmed, a step that is over `jump_px` from the expected one adds no more than that to its speed."""
        kept, step_x = math.exp(-self.unseen_s / MEMORY_S), x - self.x
        if self.confirmed:
            step_x = _within(step_x, self.coasted()[0], jump_px)
        self.moved_x = kept * self.moved_x + step_x
        self.moved_y = kept * self.moved_y + y - self.y
        self.moved_s = kept * self.moved_s + self.unseen_s
        self.best_score = max(self.best_score, detection.score)
        self.last, self.x, self.y, self.unseen_s = detection, x, y, 0.0
        self.seen_s += credit_s

    def swamped(self, detection: Detection, step_s: float) -> bool:
        """Whether the sighting may be the object run together with a passing wave."""
        self.widest = max(self.last.width, self.widest * math.exp(-step_s / MEMORY_S))
        wide = detection.width > SWAMPING * self.widest + 4
        self.swamped_s = self.swamped_s + step_s if wide else 0.0
        return wide and self.swamped_s < SWAMPED_S

    def nudged(self, detection: Detection, x: float, y: float) -> tuple[Detection, float, float]:
        """A doubtful sighting may be of something else, so it barely moves the track, and leaves its size."""
        gone_x, gone_y = self.coasted()
        x, y = _within(x, self.x + gone_x, NUDGE_PX), _within(y, self.y + gone_y, NUDGE_PX)
        return replace(detection, width=self.last.width, height=self.last.height), x, y

    def earned(self, policy: TrackPolicy) -> bool:
        """Whether the sighting just made confirms it."""
        return (
            self.seen_s >= policy.confirm_s
            and self.best_score >= policy.confirm_score
            and self.last.score >= policy.present_score
        )


def _within(value: float, centre: float, reach: float) -> float:
    return min(max(value, centre - reach), centre + reach)


class Tracker:
    def __init__(self, policy: TrackPolicy, first_id: int = 1) -> None:
        self.policy = policy
        self.next_id = first_id
        self.losses: Counter[str] = Counter()
        self._followed: list[_Followed] = []
        self._last_us: int | None = None
        self._last_step_s = 0.0
        self._after_gap = False

    def gap(self) -> None:
        """Data is missing. If time jumps here, the jump says nothing about any track."""
        self._after_gap = True

    def update(self, observation: Observation) -> list[Track]:
        """Take one window or frame, and return every current track."""
        (a, b, c), (d, e, f) = _STILL if observation.steady is None else observation.steady.tolist()
        if not observation.repeats:
            places = [(a * seen.x + b * seen.y + c, d * seen.x + e * seen.y + f) for seen in observation.detections]
            self._follow(observation, places)
        tracks, determinant = [], a * e - b * d
        for followed in self._followed:
            gone_x, gone_y = followed.coasted()
            x, y = followed.x + gone_x - c, followed.y + gone_y - f
            tracks.append(self._track(followed, (e * x - b * y) / determinant, (a * y - d * x) / determinant))
        return tracks

    def _follow(self, observation: Observation, places: list[tuple[float, float]]) -> None:
        step_s, credit_s = self._advance(observation.t_us)
        policy, detections = self.policy, observation.detections
        if observation.searched or not observation.blind:
            for followed in self._followed:
                followed.unseen_s += step_s
        matches, parts = self._match(detections, places)
        for index, detection in enumerate(detections):
            glimpse = False
            if index in matches:
                followed = matches[index]
                glimpse = followed.unseen_s > 2.5 * step_s  # one sighting after a pause may be something else
                faint, sighting = detection.score < FAINT * policy.present_score, (detection, *places[index])
                if followed.confirmed and (followed.swamped(detection, step_s) or faint):
                    sighting = followed.nudged(*sighting)
                followed.see(*sighting, 0.0 if faint else credit_s, policy.gate_px / 2)
            elif index in parts:
                continue
            elif len(self._followed) < MAX_TRACKS:
                followed = _Followed(self.next_id, observation.t_us, detection, *places[index], detection.score)
                self._followed.append(followed)
                self.next_id += 1
            else:
                self.losses["tracks_capped"] += 1
                continue
            followed.confirmed |= detection.score >= policy.sure_score or (followed.earned(policy) and not glimpse)
        self._followed = [
            one for one in self._followed if one.unseen_s <= (policy.forget_s if one.confirmed else policy.tentative_s)
        ]

    def _advance(self, t_us: int) -> tuple[float, float]:
        """The time since the last observation, and how much of it one sighting can vouch for."""
        step_s = 0.0 if self._last_us is None else max(0.0, (t_us - self._last_us) / 1e6)
        if self._after_gap and step_s > self.policy.tentative_s:
            step_s = 0.0
        credit_s = min(step_s, 2 * self._last_step_s or step_s)
        self._last_us, self._last_step_s, self._after_gap = t_us, step_s or self._last_step_s, False
        return step_s, credit_s

    def _match(
        self, detections: list[Detection], places: list[tuple[float, float]]
    ) -> tuple[dict[int, _Followed], set[int]]:
        """Pair detections with tracks: confirmed tracks first, then the likest in place and size.

        Also gives the detections that lie inside a track's box: as parts of its object, they start no track.
        """
        if not detections or not self._followed:
            return {}, set()
        known = np.array(
            [(f.x, f.y, f.last.width, f.last.height, f.last.hz or 0, *f.coasted()) for f in self._followed]
        )
        new = np.array([(*at, d.width, d.height, d.hz or 0) for at, d in zip(places, detections, strict=True)])[:, None]
        offsets = np.abs(new[..., :2] - known[:, :2] - known[:, 5:])
        gate_px, present_score = self.policy.gate_px, self.policy.present_score
        scores = np.array([detection.score for detection in detections])
        confirmed = np.array([followed.confirmed for followed in self._followed])
        wander = np.minimum([WANDER_PX_S * followed.unseen_s for followed in self._followed], gate_px) * confirmed
        reach = gate_px + np.maximum(new[..., 2:4], known[:, 2:4]) / 2 + np.abs(known[:, 5:])
        reach += np.outer(scores >= present_score, wander)[..., None]
        near = (offsets <= reach).all(axis=2)
        near &= np.abs(new[..., 4] - known[:, 4]) <= self.policy.hz_tolerance * known[:, 4]
        aside = (offsets > new[..., 2:4] / 2 + gate_px / 4).any(axis=2)
        near &= ~(confirmed & aside & (new[..., 2] > GROWTH * known[:, 2] + 2))  # a wave that passes a hidden object
        rows, columns = np.nonzero(near)
        offsets, sizes = offsets[rows, columns], known[columns, 2:4]
        unlike = (offsets + np.abs(new[rows, 0, 2:4] - sizes) / 2).sum(axis=1)
        unlike += gate_px * (scores[rows] < FAINT * present_score)
        tentative = (~confirmed[columns]).tolist()
        matches: dict[int, _Followed] = {}
        taken = set()
        for _, _, index, track in sorted(zip(tentative, unlike.tolist(), rows.tolist(), columns.tolist(), strict=True)):
            if index not in matches and track not in taken:
                matches[index] = self._followed[track]
                taken.add(track)
        return matches, set(rows[(offsets <= sizes / 2).all(axis=1)].tolist())

    def _track(self, followed: _Followed, x: float, y: float) -> Track:
        last = followed.last
        state: TrackState = "tentative"
        if followed.confirmed:
            state = "lost" if followed.unseen_s > self.policy.lost_s else "confirmed"
        return Track(
            x, y, last.width, last.height, last.score, last.hz, id=followed.id, state=state, first_us=followed.first_us
        )
