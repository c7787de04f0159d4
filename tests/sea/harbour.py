"""A quick sea made unlike the simulator's (drifting filtered noise), and a way to watch it."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from seaglint.data import Frame, Gap, Sensor
from seaglint.pipelines.pipeline import Pipeline

FPS, WIDTH, HEIGHT, HORIZON = 9, 192, 144, 30


@dataclass
class Thing:
    x: float
    y: float
    radius: tuple[float, float] = (3, 2)
    contrast: float = 300
    speed: float = 0
    bob: float = 1.5
    since: float = 0
    hidden: tuple[float, float] = (0, 0)

    def at(self, t):
        return self.x + self.speed * (t - self.since), self.y + self.bob * np.sin(1.7 * t)


def pictures(seconds, things=(), seed=0, horizon=HORIZON, waves=50, swing=0.0, paint=None):
    """Yields time, picture, and where the things are in it. `swing` rolls, pitches and yaws; `paint` adds scenery."""
    random = np.random.default_rng(seed)
    y, x = np.mgrid[:HEIGHT, :WIDTH].astype(np.float32)
    surface = np.zeros((HEIGHT, WIDTH), np.float32)
    for index in range(round(seconds * FPS)):
        t = index / FPS
        ripples = cv2.GaussianBlur(random.standard_normal(surface.shape, np.float32), (0, 0), 3, sigmaY=1) * 6
        surface = 0.87 * np.roll(surface, 1, axis=1) + 0.5 * ripples if index else ripples
        picture = np.where(y > horizon, 8000 + waves * surface * np.clip((y - horizon + 5) / 25, 0, 1), 7600 + y)
        if paint:
            picture = paint(t, picture)
        places = [thing.at(t) for thing in things]
        for thing, (cx, cy) in zip(things, places, strict=True):
            if t >= thing.since and not thing.hidden[0] <= t < thing.hidden[1]:
                cover = np.clip(2.2 - 2 * np.hypot((x - cx) / thing.radius[0], (y - cy) / thing.radius[1]) ** 2, 0, 1)
                picture = picture + cover * (8000 + thing.contrast - picture)
        if swing:
            pose = pose_at(t, swing)
            picture = cv2.warpAffine(picture.astype(np.float32), pose, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT)
            places = [pose @ (*place, 1) for place in places]
        yield t, (picture + 8 * random.standard_normal(picture.shape, np.float32)).astype(np.uint16), places


def pose_at(t, swing):
    pose = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), 4 * swing * np.sin(0.9 * t), 1)
    pose[:, 2] += 9 * swing * np.sin(0.7 * t), 8 * swing * np.sin(1.4 * t)
    return pose


def eight_bits(picture):
    return ((picture.astype(np.float32) - 7500) / 4).clip(0, 255).astype(np.uint8)


@dataclass
class Outcome:
    ids: dict = field(default_factory=dict)  # of the confirmed tracks on each thing, by its number
    confirmed_s: dict = field(default_factory=dict)
    false: set = field(default_factory=set)
    reports: list = field(default_factory=list)
    tracks: list = field(default_factory=list)  # the last list

    def one_track_each(self, things):
        return {number: len(ids) for number, ids in self.ids.items()} == dict.fromkeys(range(things), 1)


def watch(scene, camera=lambda t, picture: picture, settings=None, clock=lambda t: t, reach=14):
    """`camera` spoils a picture, or drops it by returning None."""
    outcome, pipeline, last = Outcome(), None, -1
    for t, picture, places in scene:
        if (picture := camera(t, picture)) is None:
            continue
        pipeline = pipeline or Pipeline(Sensor("frames", *picture.shape[::-1], 8 * picture.itemsize, FPS), settings)
        t_us = round(clock(t) * 1e6)
        if not 0 < t_us - last < 2e5:
            pipeline.feed(Gap("the test's"))
        (report,) = pipeline.feed(Frame(last := t_us, picture))
        outcome.reports.append((t, report))
        outcome.tracks = outcome.tracks if report.tracks is None else report.tracks
        for track in report.tracks or ():
            if track.state != "confirmed" or any(track.id in ids for ids in outcome.ids.values()):
                continue
            near = [n for n, (x, y) in enumerate(places) if np.hypot(track.x - x, track.y - y) < reach]
            if near:
                outcome.ids.setdefault(near[0], set()).add(track.id)
                outcome.confirmed_s.setdefault(near[0], t)
            else:
                outcome.false.add(track.id)
    return outcome
