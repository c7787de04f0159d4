"""The page in Chromium, against a console whose messages the test chooses."""

import threading
from urllib.parse import urlsplit

import numpy as np
import pytest

from seaglint.console import pictures

expect = pytest.importorskip("playwright.sync_api").expect

MARKUP = "<img src=x onerror=alert(1)>"
WATCHING = {"state": "watching", "reason": "", "kind": "frames", "width": 200, "height": 100}
TRACK = {"id": 3, "state": "confirmed", "alarm": True, "first_us": 0, "score": 9}
TRACK |= {"x": 149.5, "y": 24.5, "width": 2, "height": 2}


@pytest.fixture
def staged(serve):
    """A console whose sensors repeat their `health`, with a picture unless it is `frozen`."""
    over = threading.Event()
    image = pictures.encode(np.full((100, 200), 200, np.uint8), ".jpg")

    def start(sensors, **settings):
        served = serve(sensors, **settings)
        served.health, served.frozen = dict.fromkeys(sensors, WATCHING), False

        def beat():
            while not over.wait(0.4):
                for name, health in served.health.copy().items():
                    served.tell("health", name, **health)
                    if not served.frozen:
                        served.console.receive(name, {"preview": "picture", "image": image})

        threading.Thread(target=beat).start()
        return served

    yield start
    over.set()


def centre(locator):
    box = locator.bounding_box()
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def test_a_track_is_drawn_where_it_is_and_names_stay_text(staged, visit):
    zone = {"name": MARKUP, "kind": "alarm", "polygon": [(0, 0), (199, 0), (199, 50)]}
    served = staged({MARKUP: {"mount": {"height_m": 10, "fov_deg": 90, "direction_deg": 45}, "zones": [zone]}})
    located = {"range_m": 500, "range_error_m": 40, "bearing_deg": 60, "true_bearing_deg": 359.97, "zone": MARKUP}
    served.tell("tracks", MARKUP, tracks=[TRACK | located | {"latitude": -33.9999999, "longitude": 18.25}])
    page = visit(served.url)
    expect(page.locator(".camera .mark rect")).to_be_visible()
    stage = page.locator(".stage")
    scale = min(stage.bounding_box()["width"] / 200, stage.bounding_box()["height"] / 100)
    assert centre(page.locator(".camera .mark rect")) - centre(stage) == pytest.approx([50 * scale, -25 * scale], abs=1)

    ring = page.locator("#plan circle.ring").nth(3)
    east, south = (centre(page.locator("#plan .mark circle")) - centre(ring)) / float(ring.get_attribute("r"))
    assert (np.degrees(np.arctan2(east, -south)), 1000 * np.hypot(east, south)) == pytest.approx((60, 500), rel=0.01)
    expect(page.locator("#plan")).to_contain_text("1 km")

    expect(page.locator(".track .where")).to_have_text("000.0° T · 500 ± 40 m")
    expect(page.locator(".track .position")).to_have_text("34°00.000′S 018°15.000′E")
    for place in (".camera h2", ".zone", ".track .name", ".track .more", "#alarm"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0


def test_an_alarm_outlasts_its_track_and_one_acknowledgement_quiets_every_page(staged, visit):
    served = staged({"bow": {}})
    served.tell("tracks", tracks=[TRACK])
    served.tell("tracks", tracks=[])
    bridge, cabin = visit(served.url), visit(served.url)
    for page in (bridge, cabin):
        expect(page.locator("#alarm.sounding")).to_contain_text("Track 3 on bow")
        expect(page.locator(".track.lost")).to_contain_text("#3 bow")
        page.click("h1")
        page.wait_for_function("() => audible()")
    bridge.click("#acknowledge")
    for page in (bridge, cabin):
        expect(page.locator("#acknowledge")).to_be_disabled()
        assert not page.evaluate("audible()")
    served.tell("tracks", tracks=[TRACK | {"id": 4}])
    expect(bridge).to_have_title("ALARM · Seaglint")


def test_the_page_says_while_the_browser_keeps_it_mute(staged, visit):
    page = visit(staged({"bow": {}}).url)
    page.add_init_script(
        "window.AudioContext = class extends AudioContext { constructor() { super(); this.suspend(); } }"
    )
    page.reload()
    expect(page.locator("#sound")).to_contain_text("Sound is off")
    page.click("#sound")
    expect(page.locator("#sound")).to_have_text("Test sound")


def test_an_old_picture_and_a_silent_sensor_are_covered(staged, visit):
    served = staged({"bow": {}, "mast": {}})
    page = visit(served.url)
    expect(page.locator(".veil:visible")).to_have_count(0)
    expect(page.locator("#status")).to_have_text("All 2 sensors watching")
    served.frozen = True
    del served.health["mast"]
    expect(page.locator(".veil:visible strong")).to_have_text(["No picture", "Silent"])
    expect(page.locator("#alarm.sounding")).to_contain_text("mast fell silent")
    served.health.clear()  # the supervisor hangs, while its web server goes on answering
    expect(page.locator(".veil:visible strong")).to_have_text(["No connection"] * 2)


def test_an_unacknowledged_alarm_survives_the_daemons_restart(staged, visit):
    served = staged({"bow": {}})
    served.tell("tracks", tracks=[TRACK])
    page = visit(served.url)
    expect(page.locator("#alarm.sounding")).to_contain_text("Track 3")
    served.console.close()
    expect(page.locator(".track.stale")).to_be_visible()
    staged({"mast": {}}, port=urlsplit(served.url).port)
    expect(page.locator(".camera h2")).to_have_text("mast")
    expect(page.locator("#alarm.sounding")).to_contain_text("Track 3")


def test_the_token_is_asked_for_and_remembered_as_is_the_night_palette(staged, visit):
    page = visit(staged({"bow": {}}, token="sixteen-or-more-letters").url)
    page.fill("#token", "a-wrong-guess")
    page.press("#token", "Enter")
    expect(page.locator("#login-error")).to_have_text("That token is wrong.")
    assert page.locator(".camera").count() == 0
    page.fill("#token", "sixteen-or-more-letters")
    page.press("#token", "Enter")
    page.click("#night")
    page.reload()
    expect(page.locator("#status")).to_have_text("Watching")
    expect(page.locator(".veil")).to_be_hidden()
    cv2 = pytest.importorskip("cv2")
    blue, green, red = cv2.imdecode(np.frombuffer(page.screenshot(), np.uint8), cv2.IMREAD_COLOR).reshape(-1, 3).T
    assert np.percentile(red, 90) > 60
    assert max(np.percentile(blue, 99.5), np.percentile(green, 99.5)) < 65


def test_it_fits_a_tablet_either_way_up(staged, visit):
    served = staged({"x" * 64: {}, "mast": {}})
    served.tell("tracks", "mast", tracks=[TRACK | {"id": n} for n in range(150)])
    page = visit(served.url)
    expect(page.locator("#tracks-note")).to_contain_text("first 100 of 150")
    for width, height in ((1024, 768), (768, 1024)):
        page.set_viewport_size({"width": width, "height": height})
        assert page.evaluate("[document.body.scrollWidth, document.body.scrollHeight]") == [width, height]
        for part in ("#acknowledge", "#plan", ".stage >> nth=1", ".track >> nth=0"):
            expect(page.locator(part)).to_be_in_viewport(ratio=1)
