"""Scores published ranges and bearings against simulated seas: python tests/bridge/range_study.py FIRST_SEED SCENES"""

import math
import sys
from collections import defaultdict

import cv2
import numpy as np

from seaglint.config.bridge import Mount
from seaglint.config.sensor import PipelineSettings
from seaglint.pipelines.pipeline import Pipeline
from seaglint.simulation import sea
from seaglint.simulation.scenes import CAMERA_M, SeaScene
from seaglint.simulation.waves import Waves

MATCH_PX = 10
SEAS = {
    "wind 4 m/s": {"wind": 4},
    "wind 8 m/s": {"wind": 8},
    "wind 11 m/s": {"wind": 11},
    "wind 8 m/s, rolling": {"wind": 8, "roll_deg": 3, "pitch_px": 10},
}


def scene_of(**options):
    return SeaScene(**{"targets": 5, "appear_s": 5, "seconds": 30} | options)


def mount_of(scene):
    """All that a user must give. There is no tilt, so every range comes from the horizon."""
    return Mount(height_m=CAMERA_M, fov_deg=math.degrees(2 * math.atan(scene.width / 2 * scene.pixel_rad)))


def sightings(seed, scene):
    """Yield each published confirmed track that lies on a target, with its horizon, true range and true bearing."""
    random = np.random.default_rng(seed)
    Waves(random, scene.wind, scene.tile)  # the simulator draws these first
    targets = sea._draw_targets(random, scene)
    pipeline = Pipeline(sea.sensor(scene), PipelineSettings(mount=mount_of(scene), threads=1))
    places = {}
    for frame, labels in sea.render(seed, scene):
        rows, columns = np.nonzero(labels)
        for number in np.unique(numbers := labels[rows, columns]):
            places[number] = columns[numbers == number].mean(), rows[numbers == number].mean()
        for report in pipeline.feed(frame):
            for track in report.tracks or ():
                distance, number = min(
                    ((math.dist(at, (track.x, track.y)), n) for n, at in places.items()), default=(99, 0)
                )
                if track.state == "confirmed" and distance <= MATCH_PX:
                    target, age = targets[number - 1], report.t_us / 1e6 - scene.appear_s
                    across, ahead = target.across_m + target.drift_m_s * age, target.range_m - scene.speed * age
                    yield track, report.horizon, math.hypot(across, ahead), math.degrees(math.atan2(across, ahead))


def errors_by_track(found):
    """For each track, a row for each message: range error and its bound as shares, bearing error and its bound."""
    tracks = defaultdict(list)
    for track, _, range_m, bearing in found:
        ranged = track.range_m is not None  # a missing range counts as a wrong one
        shares = (track.range_m / range_m - 1, track.range_error_m / range_m) if ranged else (1, 0)
        tracks[track.id].append((*shares, (track.bearing_deg - bearing + 180) % 360 - 180, track.bearing_error_deg))
    return [np.array(rows) for rows in tracks.values()]


def table_row(name, tracks):
    every = np.concatenate(tracks)
    inside = [abs(rows[:, 0]) <= rows[:, 1] for rows in tracks]
    shares = (
        np.mean([held[0] for held in inside]),
        np.mean([held.all() for held in inside]),
        np.concatenate(inside).mean(),
        np.median([np.median(abs(rows[:, 0])) for rows in tracks]),
        np.median(every[:, 0]),
        np.median(every[:, 1]),
    )
    cells = name, len(tracks), *(f"{100 * share:.1f} %" for share in shares), f"{abs(every[:, 2]).max():.2f}°"
    return f"| {' | '.join(map(str, cells))} |"


if __name__ == "__main__":
    cv2.setNumThreads(1)
    first, scenes = map(int, sys.argv[1:])
    everything = []
    for index, (name, options) in enumerate(SEAS.items()):
        seeds = range(first + index, first + scenes, len(SEAS))
        tracks = [rows for seed in seeds for rows in errors_by_track(sightings(seed, scene_of(**options)))]
        print(table_row(name, tracks), flush=True)
        everything += tracks
    print(table_row("all", everything))
