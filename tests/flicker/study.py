"""The figures in docs/results/flicker.md. Run as `python -m tests.flicker.study glare|lights|empty|published`."""

import sys
from collections import Counter, defaultdict

import numpy as np

import seaglint
from seaglint.config.detectors import FLICKER
from seaglint.pipelines.pipeline import Pipeline
from seaglint.simulation.glare import Glare
from seaglint.simulation.scenes import GlareScene
from tests.flicker.scenes import compare, detect, midway

POWERS = (0.1, 1, 10, 100)


def render(seed, **options):
    scene = Glare(seed, GlareScene(**options))
    return np.concatenate(list(scene.events())), scene.sensor, scene.lights


def tally(events, sensor, lights, name="surround"):
    missed, false = compare(detect(events, sensor, name), midway(lights), within_px=2)
    return Counter(windows=1, lights=len(lights), found=len(lights) - len(missed), false=len(false))


def glare():
    totals = defaultdict(Counter)
    for seed in range(2000, 2048):
        events, sensor, lights = render(seed, power=POWERS[seed % 4])
        scores = seaglint.flicker_scores(events, sensor.width, sensor.height)
        centres = [scores[light.y, light.x] for light in lights]
        for light in lights:
            scores[light.y - 1 : light.y + 2, light.x - 1 : light.x + 2] = -1
        passed = sum((scores >= centre).sum() <= 1e-5 * scores.size for centre in centres)
        totals[POWERS[seed % 4]] += tally(events, sensor, lights) + Counter(pd_count=int(passed))
    yield from totals.items()


def lights():
    cases = [{"waveform": wave, "target_px": px} for wave in ("sine", "square", "flash") for px in (1, 8, 30)]
    cases += [{"waveform": wave, "drift_px_s": 2} for wave in ("sine", "square", "flash")]
    scene = {"width": 380, "height": 280, "scatter": True, "targets": 20}
    scene["target_hz"] = (1.2, 1.9, 3.4, 5.3, 8.7, 11.1, 16.6, 27.9, 44.4)
    for seed, case in enumerate(cases, 3100):
        for power in (1, 10):
            yield (case, power), tally(*render(seed, power=power, **scene, **case))


def empty():
    for power in (1, 100):
        options = {"width": 160, "height": 104, "seconds": 604, "targets": 0, "hot_pixels": 200}
        scene = Glare(4000, GlareScene(power=power, **options))
        totals, confirmed = Counter(), set()
        for report in Pipeline(scene.sensor).run(batch for batch in scene.events() if len(batch)):
            totals += Counter(windows=1, false=len(report.detections))
            confirmed |= {track.id for track in report.tracks or () if track.state == "confirmed"}
        yield power, {**totals, "confirmed": len(confirmed)}


def published():
    totals = defaultdict(Counter)
    for seed in range(5000, 5008):
        scene = render(seed, width=326, height=210, power=POWERS[seed % 4], targets=15, hot_pixels=50)
        for name in FLICKER:
            totals[name] += tally(*scene, name)
    yield from totals.items()


if __name__ == "__main__":
    for case, counts in {study.__name__: study for study in (glare, lights, empty, published)}[sys.argv[1]]():
        print(case, dict(counts), flush=True)
