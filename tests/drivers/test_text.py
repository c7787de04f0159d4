import numpy as np
import pytest

from seaglint import SeaglintError
from seaglint.drivers.events.columns import as_events
from seaglint.drivers.events.plain_rows import parse_plain
from tests.drivers.layouts import HEIGHT, WIDTH, random_events, read

EVENTS = random_events(60, start_us=1_000_000, step_us=900)


def text(row, header="", end="\n", events=EVENTS):
    lines = [
        row.format(t=t, x=x, y=y, p=p, s=t / 1e6, ms=t / 1e3, ns=t * 1000, sign=2 * p - 1, truth=bool(p))
        for t, x, y, p in events.tolist()
    ]
    return header + end.join(lines) + end


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "events.dat").write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "events.dat"

    return save


@pytest.mark.parametrize(
    "content",
    [
        text("{t},{x},{y},{p}"),
        text("{x},{y},{p},{t}", "% evt 3.0\n% geometry:346,260\n"),
        text("{x}\t{y}\t{t}\t{sign}", end="\r\n"),
        text("{t} {p} {x} {y}", end="\r"),
        text("{s:.9f} {x} {y} {p}", "346 260\n"),
        text("{s} {x} {y} {p} 1", "#!events.txt\n# made by v2e\n"),
        text("{t:.18e} {x:.18e} {y:.18e} {p:.18e}"),
        text("{truth},{x},{y},{t}", "\ufeffOn/Off,X,Y,Timestamp\n"),
        text("{y},{x},{ns},{p}", "Y,X,timestampNs,Polarity\n"),
        text("{ms} {x} {y} {p}", "# t [ms] x y p\n"),
        text('"{t}", "{x}", "{y}", "{truth}"', '"time", "x", "y", "p"\n'),
        text("7,{t},{x},{y},{p},a lamp", "Harbour, 3 May\n\n,t,x,y,p,note\n", end="\n,,,,\n\n"),
        text("{s:.6f};{x};{y};{p}", "Time (s);x;y;p\n").replace(".", ","),
        text('"{s:.6f}"|{x}|{y}|{p}', "t|x|y|p\n").replace(".", ",").replace("|", ","),
        text('"{t:,}",{x},{y},{p}', "t,x,y,p\n"),
        text("{t:,};{x};{y};{p}", "t;x;y;p\n").replace(",", "."),
        text("{t:,};{x};{y};{p}", "t;x;y;p\n").replace(",", "\u202f"),
        text("{t},{x},{y},{p}", "```\nt,x,y,p\n") + "```",
        text("{t},{x},{y},{p}").rstrip(),
    ],
    ids=lambda content: repr(content[:30]),
)
def test_the_ways_that_events_are_saved(saved, content):
    source, found = read(saved(content))
    assert np.array_equal(found, EVENTS)
    assert (source.width, source.height, source.losses) == (WIDTH, HEIGHT, {})


@pytest.mark.parametrize("time", ["{t}", "{s:.6f}", "{ms:.3f}", "{ns}"])
def test_dates_keep_every_microsecond_over_many_chunks(saved, time):
    events = random_events(25_000, start_us=1_700_000_000_000_000)
    assert np.array_equal(read(saved(text(time + ",{x},{y},{p}", events=events)))[1], events)


def test_the_fast_path_agrees_with_numpy_or_stands_aside():
    rows = ("us", "{t},{x},{y},{p}"), ("s", "{s:.7f},{x},{y},{sign}"), ("ns", "{ns},{x},{y},{p},5")
    rng, agreed = np.random.default_rng(0), 0
    for seed in range(400):
        unit, row = rows[seed % 3]
        events = random_events(3, seed, start_us=10 ** rng.integers(13))
        letters = list(text(row, events=events, end="\r\n" if seed % 2 else "\n"))
        letters[rng.integers(len(letters))] = rng.choice([*"0123456789,.-\n e", "", "9" * 20])
        content = "".join(letters)
        if (events := parse_plain(content, ",", [0, 1, 2, 3], unit)) is not None:
            t, x, y, p = np.loadtxt(content.splitlines(), delimiter=",", usecols=range(4), ndmin=2).T
            expected = as_events(t, x, y, p, unit)
            assert np.allclose(events["t"], expected["t"], 1e-15, 1), content
            assert events[["x", "y", "p"]].tolist() == expected[["x", "y", "p"]].tolist(), content
            agreed += 1
    assert agreed > 100


def test_an_ambiguous_unit_names_its_option(saved):
    path = saved(text("{ms:.3f},{x},{y},{p}"))
    with pytest.raises(SeaglintError, match=r"--set input.time_unit=ms"):
        read(path)
    assert np.array_equal(read(path, time_unit="ms")[1], EVENTS)


def test_unusual_columns_name_their_option(saved):
    path = saved(text("{y},999,{p},{x},{t}"))
    with pytest.raises(SeaglintError, match=r"--set input.columns="):
        read(path)
    assert np.array_equal(read(path, columns="y_pxt")[1], EVENTS)


def test_bad_rows_are_counted_and_shown(saved):
    lines = text("{t},{x},{y},{p}", "t,x@346,y@260,p\n").splitlines()
    lines[5:5] = ["n/a,1,2,1", "1000000,,2,1", "nan,1,2,1", "1000000,-1,2,1"]
    source, found = read(saved("\n".join(lines)))
    assert np.array_equal(found, EVENTS) and "n/a,1,2,1" in source.notes[0]
    assert source.losses == {"events_unreadable": 2, "events_mistimed": 1, "events_outside": 1}


@pytest.mark.parametrize("row", ["{t},{x},{y},{p}", "{x},{y},{p},{t}"])
def test_a_cut_line_is_left_out_and_noted(saved, row):
    source, found = read(saved(text(row)[:-4]))
    assert np.array_equal(found, EVENTS[:-1]) and source.losses == {"truncated": 1}


@pytest.mark.parametrize(
    "content, cause",
    [
        ("Dear diary,\nthe sea was calm.\n", "no rows of events"),
        (text("{t},{x},{y}"), "each needs a time, x, y and polarity"),
        ("t,x,y,p\n", "holds no events"),
        ("1," * 400_000, "a line of more than"),
        (text("{t},{x},{y},{p}").encode("utf-16"), "save it as UTF-8"),
        (text("{t},{x},{y},{p}") + "1;2\n" * 11_000, "rows that are not events"),
    ],
    ids=range(6),
)
def test_other_text_gives_its_cause(saved, content, cause):
    with pytest.raises(SeaglintError, match=cause):
        read(saved(content))
