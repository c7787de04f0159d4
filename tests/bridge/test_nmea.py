import socket
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from types import SimpleNamespace

import pynmea2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seaglint import SeaglintError
from seaglint.bridge import nmea, sentences
from seaglint.bridge.nmea import NmeaOutput
from seaglint.config.bridge import NmeaSettings
from tests.service.rig import free_port

NOON = 1_800_014_400.25


def track(id, **changes):
    fields = {"id": id, "state": "confirmed", "alarm": True, "range_m": 926.0, "bearing_deg": 10.0}
    fields |= {"true_bearing_deg": 100.0, "latitude": -33.5, "longitude": 151.25} | changes
    return {key: value for key, value in fields.items() if value is not None}


def tracks(*items, sensor="bow"):
    return {"sensor": sensor, "utc": NOON, "tracks": list(items)}


def health(state, sensor="bow"):
    return {"sensor": sensor, "utc": NOON, "state": state}


class Plotter:
    """Listens to an output whose clock the test turns."""

    def __init__(self, link, clock, **options):
        self.link, self.clock = link, clock
        self.output = NmeaOutput(NmeaSettings(endpoint=f"udp://127.0.0.1:{link.getsockname()[1]}", **options))

    def hear(self):
        self.link.sendto(b"end", self.link.getsockname())
        return [pynmea2.parse(data.decode(), check=True) for data in iter(lambda: self.link.recv(200), b"end")]

    def after(self, message, seconds=1.0):
        self.clock.now += seconds
        self.output.send(message)
        return self.hear()

    def statuses(self, message, seconds=1.0):
        return [(heard.target_number, heard.name, heard.status) for heard in self.after(message, seconds)]


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(nmea, "time", clock)
    return clock


@pytest.fixture
def plotter(clock):
    with ExitStack() as stack:
        link = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        link.bind(("127.0.0.1", 0))
        link.settimeout(60)

        def make(**options):
            made = Plotter(link, clock, **options)
            stack.callback(made.output.close)
            return made

        yield make


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.integers(0, 99),
    st.text(min_size=1, max_size=64) | st.just("a,b*c$d!\r\n^~\\é"),
    st.integers(1, 10**12),
    st.floats(0, 4e9),
    st.floats(0, 130_000),
    st.floats(0, 360) | st.just(359.97),
    st.floats(-90, 90) | st.just(53.99999999),
    st.floats(-180, 180),
)
def test_another_library_reads_back_the_same_values(number, sensor, id, utc, range_m, bearing, latitude, longitude):
    name = sentences.target_name(sensor, id)
    lines = (
        sentences.ttm(number, name, "T", utc, range_m, bearing, True),
        sentences.tll(number, name, "L", utc, latitude, longitude),
    )
    assert all(len(line) <= 82 and line.endswith(b"\r\n") and line.count(b"\n") == 1 for line in lines)
    ttm, tll = (pynmea2.parse(line.decode("ascii"), check=True) for line in lines)
    assert (len(ttm.data), len(tll.data)) == (15, 9)
    assert (ttm.target_number, ttm.name, ttm.status) == (number, name, "T")
    assert (tll.target_number, tll.target_name, tll.target_status) == (number, name, "L")
    assert name.endswith(f" {id}")
    assert (ttm.brg_ref, ttm.cog_unit, ttm.dist_unit, ttm.speed, ttm.cog) == ("T", "T", "N", None, None)
    assert ttm.distance > 0
    assert float(ttm.distance) * 1852 == pytest.approx(range_m, abs=0.19)
    assert 0 <= ttm.bearing < 360
    assert (float(ttm.bearing) - bearing + 180) % 360 == pytest.approx(180, abs=0.051)
    assert (tll.latitude, tll.longitude) == pytest.approx((latitude, longitude), abs=1e-6)
    assert float(tll.lat[2:]) < 60
    then = datetime.fromtimestamp(utc, UTC)
    for heard in (ttm, tll):
        assert abs((datetime.combine(then.date(), heard.timestamp) - then).total_seconds()) < 0.011


def test_the_exact_sentences(plotter):
    heard = plotter(tll=True).after(tracks(track(7), track(8, state="tentative")))
    assert [str(sentence)[:-3] for sentence in heard] == [
        "$RATTM,50,0.5000,100.0,T,,,T,,,N,bow 7,T,,120000.25,A",
        "$RATLL,50,3330.0000,S,15115.0000,E,bow 7,120000.25,T,",
    ]


def test_a_target_is_sent_once_a_second_and_its_end_three_times(plotter):
    chart = plotter()
    assert [len(chart.after(tracks(track(7)), 0.25)) for _ in range(9)] == [1, 0, 0, 0, 1, 0, 0, 0, 1]
    assert chart.statuses(tracks(track(7, state="lost")), 0.25) == [(50, "bow 7", "L")]
    assert chart.statuses(tracks(track(7)), 0.25) == [(50, "bow 7", "T")]
    assert [chart.statuses(tracks()) for _ in range(4)] == [[(50, "bow 7", "L")]] * 3 + [[]]
    assert chart.statuses(tracks(track(8))) == [(51, "bow 8", "T")]


@pytest.mark.parametrize("state", ["blind", "ended", "starting"])
def test_a_sensor_that_cannot_see_ends_only_its_own_targets(plotter, state):
    chart = plotter()
    chart.after(tracks(track(1)))
    chart.after(tracks(track(1), sensor="bow2"))
    assert chart.statuses(health(state)) == [(50, "bow 1", "L"), (51, "bow2 1", "T")]


def test_silence_and_shutdown_end_targets(plotter):
    chart = plotter()
    chart.after(tracks(track(1)))
    assert chart.statuses(tracks(track(1), sensor="aft"), 6) == [(50, "bow 1", "L"), (51, "aft 1", "T")]
    chart.output.close()
    assert [(heard.target_number, heard.status) for heard in chart.hear()] == [(50, "L"), (51, "L")]


def test_what_cannot_be_plotted_is_ended_counted_and_explained(plotter, caplog):
    chart = plotter()
    chart.after(tracks(track(1)))
    assert chart.statuses(tracks(track(1, true_bearing_deg=None), track(2, range_m=None))) == [(50, "bow 1", "L")]
    assert chart.output.losses == {"nmea_no_heading": 1, "nmea_no_range": 1}
    assert "fresh heading" in caplog.text


def test_relative_bearings_on_request(plotter):
    (heard,) = plotter(relative=True, tll=True).after(tracks(track(1, true_bearing_deg=None, latitude=None)))
    assert (heard.bearing, heard.brg_ref) == (10, "R")


def test_an_alarm_takes_the_last_number(plotter):
    chart = plotter(first_number=3, last_number=3)
    chart.after(tracks(track(1, alarm=False)))
    assert chart.statuses(tracks(track(1, alarm=False), track(2))) == [(3, "bow 1", "L"), (3, "bow 2", "T")]
    assert chart.statuses(tracks(track(2), track(3))) == [(3, "bow 2", "T")]
    assert chart.output.losses == {"nmea_no_number": 2}


def test_a_stalled_tcp_plotter_is_cut_off_and_the_others_miss_nothing(clock):
    address = "127.0.0.1", free_port()
    chosen = NmeaSettings(endpoint=f"tcp://127.0.0.1:{address[1]}")
    with closing(NmeaOutput(chosen)) as output, socket.create_connection(address), ExitStack() as stack:
        with pytest.raises(SeaglintError, match="in use"):
            NmeaOutput(chosen)
        socket.create_connection(address).close()
        reader = stack.enter_context(stack.enter_context(socket.create_connection(address, 60)).makefile("rb"))
        for _ in range(5000):
            clock.now += 1
            output.send(tracks(*map(track, range(50))))
            assert [int(reader.readline().split(b",")[1]) for _ in range(50)] == list(range(50, 100))
            if output.losses:
                break
        assert output.losses["nmea_unsent"] > 0
    NmeaOutput(chosen).close()  # the port is free again, as a reload needs


def test_the_network_needs_consent():
    with pytest.raises(ValueError, match="insecure = true"):
        NmeaSettings(endpoint="tcp://0.0.0.0:10110")
    with pytest.raises(ValueError, match="above"):
        NmeaSettings(first_number=60, last_number=59)
