"""Small scenes for the flicker tests."""

from functools import cache

import numpy as np

from seaglint.config.sensor import PipelineSettings
from seaglint.data import EVENT, Sensor
from seaglint.pipelines.flicker import detector
from seaglint.simulation.glare import Glare
from seaglint.simulation.pixel import PixelModel
from seaglint.simulation.scenes import GlareScene


@cache
def glare(seed, **options):
    """The events, sensor and lights of a simulated glare scene."""
    scene = Glare(seed, GlareScene(**{"width": 130, "height": 96, "power": 1, "targets": 6} | options))
    return np.concatenate(list(scene.events())), scene.sensor, scene.lights


def film(light, width=48, height=40, seconds=5.0, step_us=2000):
    """The events and sensor for `light(t, x, y)`, which is given arrays that broadcast, in seconds and pixels."""
    pixels, (y, x) = PixelModel(width, height, 1), np.ogrid[:height, :width]
    batches = []
    for start_us in range(0, round(seconds * 1e6), 20 * step_us):
        t = (start_us + step_us * np.arange(20))[:, None, None] / 1e6
        frames = np.broadcast_to(light(t, x, y), (20, height, width))
        batches.append(pixels.advance(np.log(frames).astype(np.float32, order="C"), start_us, step_us))
    return np.concatenate(batches), Sensor("events", width, height)


def spot(x, y, at_x, at_y, sigma=0.6):
    return np.exp(-((x - at_x) ** 2 + (y - at_y) ** 2) / (2 * sigma**2))


def sine(t, hz):
    return (1 + np.sin(2 * np.pi * hz * t)) / 2


def blinking(hz, x=10, y=7, seconds=5.0, start_us=0):
    """One pixel that gives three ON and then three OFF events a cycle."""
    times = (np.arange(round(hz * seconds))[:, None] + [0, 0.02, 0.04, 0.5, 0.52, 0.54]) / hz
    events = np.zeros(times.size, EVENT)
    events["t"] = start_us + np.rint(times.ravel() * 1e6).astype(np.int64)
    events["x"], events["y"], events["p"] = x, y, np.arange(times.size) % 6 < 3
    return events


def noise(seed, count, width=24, height=16, seconds=5.0):
    rng, events = np.random.default_rng(seed), np.zeros(count, EVENT)
    for name, top in (("t", round(seconds * 1e6)), ("x", width), ("y", height), ("p", 2)):
        events[name] = rng.integers(0, top, count)
    return merged(events)


def merged(*parts):
    events = np.concatenate(parts)
    return events[np.argsort(events["t"], kind="stable")]


def watch(sensor, name="surround", threads=1, **flicker):
    return detector(name, sensor, PipelineSettings(threads=threads, flicker=flicker))


def detect(events, sensor, name="surround", **flicker):
    """The detections of the first window."""
    watcher = watch(sensor, name, **flicker)
    return (watcher.feed(events) + watcher.finish())[0].detections


def compare(detections, truth, within_px=1.5, within_hz=0.3):
    """The (x, y, hz) that were missed, and the detections that match none. Each may be matched once."""
    missed, false = [], list(detections)
    for x, y, hz in truth:
        matches = [d for d in false if np.hypot(d.x - x, d.y - y) <= within_px and abs(d.hz - hz) <= within_hz]
        if matches:
            false.remove(matches[0])
        else:
            missed.append((x, y, hz))
    return missed, false


def midway(lights):
    """Where simulated lights are in the middle of the first window."""
    return [(light.x + 2.5 * light.vx, light.y + 2.5 * light.vy, light.hz) for light in lights]
