"""The sliding window."""

import tracemalloc

import numpy as np
import pytest

from seaglint.data import EVENT, Gap, Sensor
from seaglint.pipelines.flicker import store
from seaglint.pipelines.pipeline import Pipeline
from tests.flicker.scenes import blinking, glare, merged, noise, watch

SENSOR = Sensor("events", 24, 16)


def found(observations):
    return [(o.t_us, [(round(d.x), round(d.y), round(d.hz, 1)) for d in o.detections]) for o in observations]


@pytest.mark.parametrize("name", ["surround", "pcbs"])
def test_results_do_not_depend_on_batches_or_threads(name):
    events, sensor, _ = glare(3, seconds=7.6, width=260, height=60)
    results = []
    for threads, batches in ((1, 1), (2, 7), (3, 900)):
        watcher = watch(sensor, name, threads)
        cuts = np.unique(np.random.default_rng(0).integers(1, len(events), batches - 1))
        results.append([o for batch in np.split(events, cuts) for o in watcher.feed(batch)] + watcher.finish())
    assert [o.t_us for o in results[0]] == [5_000_000, 6_000_000, 7_000_000, 7_600_000]
    assert all(o.detections for o in results[0])
    assert results[0] == results[1] == results[2]


@pytest.mark.parametrize("start_us", [0, -3_000_000, 1_633_953_690_000_000])
def test_a_light_comes_and_goes_on_any_clock(start_us):
    events = merged(noise(0, 6000, seconds=20), blinking(7, seconds=6, start_us=6_000_000))
    events["t"] += start_us
    seen = {(t_us - start_us) // 10**6: lights for t_us, lights in found(watch(SENSOR).feed(events))}
    assert [seen[second] for second in (5, 6, 17, 19)] == [[]] * 4
    assert [seen[second] for second in (9, 11, 14)] == [[(10, 7, 7.0)]] * 3


def test_a_gap_ends_the_window_and_time_may_go_back():
    watcher = watch(SENSOR)
    observations = watcher.feed(blinking(7, seconds=3, start_us=90_000_000)) + watcher.gap()
    observations += watcher.feed(blinking(11, 3, 3, seconds=2)) + watcher.finish() + watcher.finish()
    assert found(observations) == [(92_935_000, [(10, 7, 7.0)]), (1_960_000, [(3, 3, 11.0)])]


def test_regular_gaps_make_no_lines():
    events, watcher = noise(1, 200_000), watch(SENSOR)
    observations = []
    for start_us in range(0, 5_000_000, 250_000):
        observations += watcher.feed(events[(events["t"] >= start_us) & (events["t"] < start_us + 125_000)])
        observations += watcher.gap()
    assert len(observations) == 20
    assert not any(o.detections for o in observations)


def test_data_too_short_to_score_is_counted_and_not_called_clear():
    watcher = watch(SENSOR)
    (observation,) = watcher.feed(noise(0, 500, seconds=0.02)) + watcher.finish()
    assert "too short" in observation.blind
    assert watcher.losses == {"events_unscored": 500}


def test_a_silence_of_years_takes_a_few_windows():
    watcher, later_us = watch(SENSOR), 10**14
    observations = found(watcher.feed(merged(blinking(7), blinking(7, seconds=6, start_us=later_us))))
    assert len(observations) < 14
    assert observations[5] == (10_000_000, [])
    assert observations[-1] == (later_us + 5_000_000, [(10, 7, 7.0)])


def test_events_that_break_the_contract_are_counted():
    watcher = watch(SENSOR)
    watcher.feed(np.array([(10**6, 1, 1, 1), (0, 1, 1, 1), (10**6, 24, 1, 1), (10**6, 1, 16, 1)], EVENT))
    assert watcher.losses == {"events_unscored": 3}


def test_a_flood_shortens_the_window_and_loses_no_light(monkeypatch):
    monkeypatch.setattr(store, "MAX_EVENTS", 5000)
    watcher = watch(SENSOR)
    observations = found(watcher.feed(merged(noise(2, 10_000), blinking(7))))
    assert [lights for _, lights in observations] == [[(10, 7, 7.0)]] * 2
    assert watcher.losses == {"windows_cut_short": 2}


def test_memory_does_not_grow():
    watcher, second, held = watch(SENSOR), merged(noise(0, 20_000, seconds=1), blinking(7, seconds=1)), []
    tracemalloc.start()
    for _ in range(40):
        watcher.feed(second)
        second["t"] += 1_000_000
        held.append((tracemalloc.get_traced_memory()[0], len(watcher._store)))
    tracemalloc.stop()
    assert held[-1][0] - held[10][0] < 200_000
    assert held[-1][1] == 5 * len(second)


@pytest.mark.parametrize("seconds", [1, 5])
def test_a_clear_light_is_confirmed_by_one_window(seconds):
    reports = list(Pipeline(SENSOR).run([blinking(12, seconds=seconds), Gap("the end")]))
    assert [track.state for track in reports[-1].tracks] == ["confirmed"]


def test_glare_alone_confirms_no_track():
    events, sensor, _ = glare(4, width=80, height=60, power=100, targets=0, hot_pixels=10, seconds=40)
    reports = list(Pipeline(sensor).run([events]))
    assert len(reports) == 36
    assert sum(len(report.detections) for report in reports) <= 4
    assert all(track.state == "tentative" for report in reports for track in report.tracks)
