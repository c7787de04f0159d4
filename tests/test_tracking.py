import numpy as np
import pytest

from seaglint.messages import Detection
from seaglint.pipelines.detector import Observation, TrackPolicy
from seaglint.pipelines.tracking import MAX_TRACKS, Tracker


def spot(x, y=50.0, score=1.0, size=4.0, hz=None):
    return Detection(x, y, size, size, score, hz)


def play(tracker, start_s, end_s, seen, **fields):
    """Ten observations a second of `seen(t)`. Returns the last tracks."""
    for tenth in range(round(10 * start_s), round(10 * end_s)):
        tracks = tracker.update(Observation(tenth * 100_000, seen(tenth / 10), **fields))
    return tracks


def states(tracks):
    return [(track.id, track.state) for track in tracks]


def test_a_tracks_life():
    tracker = Tracker(TrackPolicy(), first_id=7)
    assert states(play(tracker, 0, 1, lambda t: [spot(9)])) == [(7, "tentative")]
    assert states(play(tracker, 1, 3, lambda t: [spot(9)])) == [(7, "confirmed")]
    assert states(play(tracker, 3, 5, lambda t: [])) == [(7, "confirmed")]
    assert states(play(tracker, 5, 9, lambda t: [])) == [(7, "lost")]
    assert states(play(tracker, 9, 10, lambda t: [spot(10)])) == [(7, "confirmed")]
    assert play(tracker, 10, 26, lambda t: []) == [] and tracker.next_id == 8


@pytest.mark.parametrize(
    ("policy", "score", "seconds", "state"),
    [
        (TrackPolicy(confirm_score=2), lambda t: 1, 5, "tentative"),
        (TrackPolicy(confirm_score=2), lambda t: 2 if t == 0.5 else 1, 5, "confirmed"),
        (TrackPolicy(present_score=2), lambda t: 3 - t, 2.9, "tentative"),
        (TrackPolicy(sure_score=5), lambda t: 5, 0.1, "confirmed"),
    ],
)
def test_scores_that_confirm(policy, score, seconds, state):
    assert states(play(Tracker(policy), 0, seconds, lambda t: [spot(9, score=score(t))])) == [(1, state)]


def test_movers_keep_their_ids_when_they_cross_unseen():
    def seen(t):
        return [] if 4 < t < 6 else [spot(50 + 10 * (t - 5), 48), spot(50 - 10 * (t - 5), 52)]

    tracks = play(Tracker(TrackPolicy()), 0, 8, seen)
    assert [(track.id, round(track.x)) for track in tracks] == [(1, 79), (2, 21)]


def test_a_part_of_an_object_starts_no_track():
    tracks = play(Tracker(TrackPolicy()), 0, 6, lambda t: [spot(52)] * (t > 1) + [spot(50, size=40)])
    assert [(track.id, track.width) for track in tracks] == [(1, 40)]


def test_lights_in_one_place_are_told_apart_by_frequency():
    tracks = play(Tracker(TrackPolicy()), 0, 3, lambda t: [spot(9, hz=5)] + [spot(9, hz=12)] * (t > 0))
    assert [(track.id, track.hz) for track in tracks] == [(1, 5), (2, 12)]


def test_an_unseen_track_moves_with_the_camera():
    tracker = Tracker(TrackPolicy())
    play(tracker, 0, 3, lambda t: [spot(10, 20)])
    (track,) = play(tracker, 3, 4, lambda t: [], steady=np.array([[0.0, 1, 5], [-1, 0, 60]]))
    assert (track.x, track.y) == pytest.approx((40, 5))


@pytest.mark.parametrize("resume_s", [-50, 5000])
def test_neither_a_jump_in_time_nor_blindness_ages_a_track(resume_s):
    tracker = Tracker(TrackPolicy())
    play(tracker, 0, 3, lambda t: [spot(9)])
    tracker.gap()
    assert states(play(tracker, resume_s, resume_s + 1, lambda t: [])) == [(1, "confirmed")]
    assert len(play(tracker, resume_s + 1, resume_s + 60, lambda t: [], blind="frozen")) == 1


def test_tracks_age_while_a_blind_sensor_is_still_searched():
    tracker = Tracker(TrackPolicy())
    play(tracker, 0, 3, lambda t: [spot(9)])
    assert play(tracker, 3, 60, lambda t: [], blind="only noise", searched=True) == []


def test_a_gap_before_every_frame_does_not_stop_time():
    tracker = Tracker(TrackPolicy())
    assert states(play(tracker, 0, 3, lambda t: tracker.gap() or [spot(9)])) == [(1, "confirmed")]


def test_a_repeated_observation_earns_nothing():
    tracker = Tracker(TrackPolicy())
    first = play(tracker, 0, 1, lambda t: [spot(9)])
    again = play(tracker, 1, 5, lambda t: [spot(9)], repeats=True)
    assert again == first and again[0] is not first[0]


def test_tracks_past_the_limit_are_counted():
    tracker = Tracker(TrackPolicy())
    assert len(play(tracker, 0, 0.1, lambda t: [spot(20 * n) for n in range(MAX_TRACKS + 3)])) == MAX_TRACKS
    assert tracker.losses["tracks_capped"] == 3


def test_a_wide_wave_does_not_carry_off_a_hidden_object_s_track():
    tracker = Tracker(TrackPolicy(gate_px=8))
    play(tracker, 0, 3, lambda t: [spot(77, size=8)])
    play(tracker, 3, 3.5, lambda t: [Detection(92 + 20 * (t - 3), 45, 21, 6, 1.1)])
    tracks = play(tracker, 3.5, 4, lambda t: [spot(76, size=8)])
    assert [(track.id, track.x) for track in tracks if track.state == "confirmed"] == [(1, 76)]


@pytest.mark.parametrize(("seconds", "x", "width"), [(0.5, 77, 6), (2, 100, 55)])
def test_a_far_wider_sighting_takes_over_a_track_only_if_it_lasts(seconds, x, width):
    tracker = Tracker(TrackPolicy(gate_px=8))
    play(tracker, 0, 3, lambda t: [spot(77, size=6)])
    (track,) = play(tracker, 3, 3 + seconds, lambda t: [Detection(100, 50, 55, 9, 1.7)])
    assert (track.x, track.width) == (pytest.approx(x, abs=8), width)


def test_a_boat_that_was_briefly_seen_in_part_gets_its_size_back_at_once():
    tracker = Tracker(TrackPolicy(gate_px=8))
    play(tracker, 0, 3, lambda t: [spot(100, size=90)])
    play(tracker, 3, 3.2, lambda t: [spot(80, size=12)])
    (track,) = play(tracker, 3.2, 3.3, lambda t: [spot(100, size=90)])
    assert track.width == 90


def test_a_faint_sighting_does_not_lead_a_track_away():
    tracker = Tracker(TrackPolicy(gate_px=8, present_score=1))
    play(tracker, 0, 3, lambda t: [spot(77, size=12)])
    play(tracker, 3, 3.3, lambda t: [spot(65, score=0.5)])
    tracks = play(tracker, 3.3, 7, lambda t: [spot(78, size=12)])
    assert [(track.id, track.x) for track in tracks] == [(1, 78)]
