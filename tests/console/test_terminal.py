import io
from unittest.mock import Mock, patch

from rich.console import Console

from seaglint.console import terminal

HEALTH = {
    "state": "watching",
    "reason": "",
    "kind": "events",
    "detector": "surround",
    "rate": 2.5e6,
    "losses": {"a": 3},
}
TRACK = {"id": 4, "state": "confirmed", "alarm": True, "x": 10, "y": 20, "score": 9, "hz": 8, "first_us": 0}


def shown(*bodies, sensor="bow", silent_s=0):
    output = io.StringIO()
    clock = Mock(**{"monotonic.return_value": 0})
    with patch.object(terminal, "time", clock):
        table = terminal.LiveTable(Console(file=output, width=100, height=20))
        for body in bodies:
            table.send({"sensor": sensor, "t_us": 12_000_000} | body)
        clock.monotonic.return_value = silent_s
        table.close()
    return " ".join(output.getvalue().split())


def test_it_shows_sensors_and_their_tracks():
    located = TRACK | {"range_m": 412.3, "range_error_m": 31, "bearing_deg": 359.97}
    text = shown(HEALTH, {"detections": []}, {"tracks": [located, TRACK | {"id": 5, "state": "tentative"}]})
    assert "bow watching surround 2.50 Mev/s 0.0 s 3" in text
    assert text.endswith("bow 4 ALARM 10, 20 8.0 412 ±31 m 000.0° R 9.0 12 s")


def test_blindness_and_silence_do_not_look_like_a_clear_sea():
    assert "Waiting for the daemon" in shown()
    assert "BLIND" in shown(HEALTH | {"state": "blind"})
    text = shown(HEALTH, {"tracks": [TRACK]}, silent_s=9)
    assert "NO SIGNAL nothing heard for 9 s" in text
    assert "stale" in text
    assert "watching" not in text


def test_names_are_neither_markup_nor_control_codes():
    assert "[/red]?[2J" in shown(HEALTH, sensor="[/red]\x1b[2J")


def test_a_long_list_fits_the_screen_with_alarms_first():
    text = shown(HEALTH, {"tracks": [TRACK | {"id": n, "alarm": n == 99} for n in range(100)]})
    assert "Age bow 99 ALARM" in text
    assert text.endswith("and 89 more")
