import socket
from contextlib import closing

import pynmea2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seaglint import SeaglintError
from seaglint.bridge import navigation, sentences
from seaglint.bridge.navigation import Navigation
from seaglint.bridge.own_ship import OwnShip, destination
from seaglint.config.bridge import NavigationSettings
from tests.service.rig import eventually, free_port

RMC = "GPRMC,120000,A,5430.000,N,01015.000,W,5.0,200.0,050127,3.0,W,A"


def line(body):
    return f"${body}*{pynmea2.NMEASentence.checksum(body):02X}\r\n".encode()


def ship_after(*bodies):
    ship = OwnShip(NavigationSettings(source="udp://127.0.0.1:1"))
    for body in bodies:
        ship.take(body.split(","), 100.0)
    return ship


def amended(output):
    track = {"id": 1, "bearing_deg": 350.0, "range_m": 1853.25}  # a minute of arc
    output.amend({"tracks": [track]})
    return track


@pytest.mark.parametrize(
    ("bodies", "heading"),
    [
        (["HEHDT,274.5,T"], 274.5),
        (["GNTHS,10.0,A"], 10),
        (["HCHDG,359.0,1.0,W,4.0,E"], 2),
        ([RMC, "HCHDG,100.0,,,,"], 97),
        (["HEHDT,90.0,T", "HCHDG,100.0,,,0.0,"], 90),
        ([RMC, "GPVTG,200.0,T,,M,5.0,N,,K", "HCHDM,10.0,M"], None),
    ],
)
def test_heading(bodies, heading):
    assert ship_after(*bodies).heading(100.0) == heading


@pytest.mark.parametrize(
    ("body", "position"),
    [
        (RMC, (54.5, -10.25)),
        ("GPRMC,120000,A,5430.0,N,01015.0,E,,,050127,,", (54.5, 10.25)),
        ("GNGGA,120000,3345.000,S,17930.000,E,2,08,0.9,5,M,,M,,", (-33.75, 179.5)),
        ("GPGLL,0006.000,S,00003.000,W,120000,A,D", (-0.1, -0.05)),
        ("PGRMC,A,218.8,100,,,,,,A,3,1,1,4,30", None),
    ],
)
def test_position(body, position):
    assert ship_after(body).position(100.0) == position


@pytest.mark.parametrize(
    "body",
    [
        *("HEHDT,,T", "HEHDT,nan,T", "HEHDT,361,T", "HEHDT,-5,T", "HEHDT", "GNTHS,10.0,V", "HCHDG,100.0,,,,"),
        *(RMC.replace(",A,", ",V,"), RMC[:-1] + "N", RMC.replace("5430", "5475"), RMC.replace("5430", "9130")),
        *(RMC.replace(",N,", ",,"), "GPGGA,120000,0000.000,N,00000.000,E,0,00,,,M,,M,,", "GPGLL,,,,,120000,V"),
    ],
)
def test_void_and_malformed_fixes_teach_nothing(body):
    ship = ship_after()
    with pytest.raises(ValueError):
        ship.take(body.split(","), 100.0)
    assert (ship.heading(100.0), ship.position(100.0)) == (None, None)


def test_old_readings_are_dropped():
    ship = ship_after("HEHDT,90.0,T", RMC)
    assert (ship.heading(101.9), ship.heading(102.1)) == (90, None)
    assert (ship.position(102.9), ship.position(103.1)) == ((54.5, -10.25), None)


def test_destination_crosses_the_date_line_and_the_pole():
    assert destination((60, 179.99), 90, 1853.25) == pytest.approx((60, -179.97667), abs=1e-5)
    latitude, longitude = destination((89.99, 10), 0, 1853.25)
    assert (latitude, longitude) == pytest.approx((89.99333, -170), abs=1e-5)


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 90), st.sampled_from([b"\r\n", b"\n", b"\r", b""]), st.binary(max_size=600))
def test_sentences_survive_any_packing_and_noise(size, ending, noise):
    good = [line("HEHDT,90.0,T").strip(), line(RMC).strip()]
    stream = noise + b"UdPbC\0\\s:HE0001*5F\\" + ending.join([good[0], b"!AIVDM,1,1,,A,1,0*00", good[1]])
    splitter = sentences.Splitter()
    lines = [found for start in range(0, len(stream), size) for found in splitter.feed(stream[start : start + size])]
    assert [found for found in lines if sentences.fields(found)] == good


def test_an_endless_line_is_not_kept():
    splitter = sentences.Splitter()
    assert not any(splitter.feed(b"$" * (n == 0) + b"A" * 5000) for n in range(20))
    (refused,) = splitter.feed(b"\r\n")
    assert len(refused) == sentences.LONGEST_IN + 1
    assert sentences.fields(refused) is None


def test_udp():
    port = free_port(socket.SOCK_DGRAM)
    chosen = NavigationSettings(source=f"udp://127.0.0.1:{port}", heading_stale_s=0.5, position_stale_s=60)
    with closing(Navigation(chosen)) as output, socket.socket(type=socket.SOCK_DGRAM) as gateway:
        with pytest.raises(SeaglintError, match="in use"):
            Navigation(chosen)
        gateway.connect(("127.0.0.1", port))
        gateway.send(b"$HEHDT,50.0,T*00\r\n$HEHDT,50.0,T\r\n" + line("GNTHS,50.0,V") + line(RMC))
        eventually(lambda: output.losses["navigation_invalid_fixes"])
        assert "true_bearing_deg" not in amended(output)
        assert +output.losses == {
            "navigation_bad_sentences": 2,
            "navigation_invalid_fixes": 1,
            "navigation_no_heading": 1,
        }
        track = eventually(lambda: gateway.send(line("HEHDT,10.0,T")) and "latitude" in (t := amended(output)) and t)
        assert (track["true_bearing_deg"], track["latitude"], track["longitude"]) == (0, 54.516667, -10.25)
        eventually(lambda: amended(output).keys() == {"id", "bearing_deg", "range_m"})
    Navigation(chosen).close()  # the port is free again, as a reload needs


def test_tcp_waits_for_a_gateway_and_returns_after_it_closes_or_falls_silent(monkeypatch):
    monkeypatch.setattr(navigation, "RETRY_S", 0.05)
    monkeypatch.setattr(navigation, "SILENT_S", 0.5)
    with socket.socket() as gateway:
        gateway.bind(("127.0.0.1", 0))
        gateway.settimeout(60)
        source = f"tcp://127.0.0.1:{gateway.getsockname()[1]}"
        with closing(Navigation(NavigationSettings(source=source, heading_stale_s=60))) as output:
            eventually(lambda: output.losses["navigation_link_failures"])
            gateway.listen()
            gateway.accept()[0].close()
            with gateway.accept()[0], gateway.accept()[0] as third:
                third.sendall(line("HEHDT,30.0,T"))
                eventually(lambda: amended(output).get("true_bearing_deg") == 20)
                assert "latitude" not in amended(output)


@pytest.mark.parametrize(
    "source", ["10110", "udp://:10110", "tcp://a..b:1", "tcp://h:70000", "udp://239.192.0.4:60004"]
)
def test_unusable_sources_are_refused(source):
    with pytest.raises(ValueError, match=r"HOST:PORT|multicast"):
        NavigationSettings(source=source)
