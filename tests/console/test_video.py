import av
import numpy as np
import pytest

from seaglint.console.video import VideoWriter
from seaglint.data import Frame, Gap, Sensor
from seaglint.errors import SeaglintError
from seaglint.messages import Detection, Track
from seaglint.pipelines.pipeline import Report


def written(path, sensor, steps):
    """Each picture's time, and its pixels."""
    writer = VideoWriter(path, sensor)
    for batch, reports in steps:
        writer.see(batch, reports)
    writer.close()
    with path.open("rb") as file, av.open(file) as video:
        return [(frame.time, frame.to_ndarray(format="rgb24").astype(int)) for frame in video.decode(video=0)]


def report(t_us, x, y):
    return Report(t_us, [Detection(x, y, 1, 1, 9)], [Track(x, y, 1, 1, 9, id=1, state="confirmed", first_us=0)])


def amber(picture):
    return picture[..., 0] - picture[..., 2] > 100


@pytest.mark.parametrize(("width", "height", "bits"), [(161, 121, 16), (640, 481, 8), (3, 1, 8), (2501, 17, 16)])
def test_every_frame_is_shown_at_any_size_and_depth(tmp_path, width, height, bits):
    pixels = np.full((height, width), 2 ** (bits - 1), f"uint{bits}")
    pixels[:, width // 2 :] += 40
    steps = [(Frame(10**15 + n * 100_000, pixels), []) for n in range(5)]
    pictures = written(tmp_path / "a:b.mp4", Sensor("frames", width, height, bits, 10), steps)
    assert [time for time, _ in pictures] == pytest.approx([0, 0.1, 0.2, 0.3, 0.4])
    row = pictures[0][1][2, :, 1]
    assert row[2] < 20 and row.max() > 200


def test_a_tracks_box_is_centred_on_it_from_its_own_frame_on(tmp_path):
    pixels = np.zeros((120, 160), np.uint8)
    steps = [(Frame(0, pixels), []), (Frame(40_000, pixels), [report(40_000, 100, 80)])]
    (_, before), (_, after) = written(tmp_path / "out.mp4", Sensor("frames", 160, 120, 8, 25), steps)
    assert not amber(before).any()
    for line, centre in ((amber(after)[80 * 3 + 1], 301), (amber(after)[230:, 100 * 3 + 1], 241 - 230)):
        assert np.flatnonzero(line)[[0, -1]].mean() == pytest.approx(centre, abs=1.5)


def test_time_runs_on_across_a_jump_of_the_clock(tmp_path):
    pixels = np.zeros((16, 16), np.uint8)
    batches = [Frame(5_000_000, pixels), Frame(5_120_000, pixels), Gap("jump"), Frame(0, pixels)]
    pictures = written(tmp_path / "out.mp4", Sensor("frames", 16, 16, 8, 25), [(batch, []) for batch in batches])
    assert [time for time, _ in pictures] == pytest.approx([0, 0.12, 0.16])


@pytest.mark.parametrize("pieces", [1, 77])
def test_events_are_shown_in_steps_and_the_last_findings_linger(tmp_path, flickering, pieces):
    steps = [(batch, []) for batch in np.array_split(flickering(20, 10, 8.0, seconds=1), pieces)]
    steps.append((Gap("the data has ended"), [report(10**6, 20, 10)]))
    pictures = written(tmp_path / "out.mp4", Sensor("events", 40, 30), steps)
    assert [time for time, _ in pictures] == pytest.approx(np.arange(75) / 25)
    assert [amber(picture).any() for _, picture in pictures] == [False] * 24 + [True] * 51
    assert pictures[10][1][126, 246, 1] > 200 > np.median(pictures[10][1])


def test_an_hour_without_events_costs_no_pictures(tmp_path, flickering):
    batch = np.concatenate([flickering(1, 1, 8.0, seconds=0.08, start_us=start) for start in (0, 3600 * 10**6)])
    pictures = written(tmp_path / "out.mp4", Sensor("events", 40, 30), [(batch, [])])
    assert [time for time, _ in pictures] == pytest.approx([0, 0.04, 3600, 3600.04])


def test_an_empty_recording_still_plays(tmp_path):
    assert len(written(tmp_path / "out.mp4", Sensor("frames", 40, 30, 8), [])) == 1


def test_an_unwritable_path_is_named(tmp_path):
    with pytest.raises(SeaglintError, match=r"missing/out\.mp4: No such file"):
        VideoWriter(tmp_path / "missing" / "out.mp4", Sensor("events", 40, 30))
