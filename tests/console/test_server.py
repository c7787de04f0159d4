"""The console's server through real sockets. Foreign names appear only in headers."""

import asyncio
import http.client
import json
import socket
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager
from urllib.parse import urlsplit

import aiohttp
import pytest
from pydantic import ValidationError

from seaglint.config.console import ConsoleSettings
from seaglint.console import alarms, board, server, site, viewers
from seaglint.errors import SeaglintError
from tests.service.rig import eventually

TOKEN = "a-long-enough-tökén"
TRACK = {"id": 1, "state": "confirmed", "alarm": True}


def get(url, path="/", body=None, **headers):
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)
    connection.request("GET", path, body, headers)
    with connection.getresponse() as response:
        connection.close()
        return response


def run(coroutine):
    with ThreadPoolExecutor(1) as thread:  # the browser's driver may have a loop on this one
        return thread.submit(asyncio.run, coroutine).result()


@asynccontextmanager
async def connect(url, token="", **options):
    async with aiohttp.ClientSession() as session, session.ws_connect(f"{url}live", **options) as link:
        await link.send_str(token)
        yield link


async def parcel(link, **answer):
    """The next items, after answering those before."""
    if answer:
        await link.send_json(answer)
    data = await link.receive_bytes()
    return json.loads(data[4 : 4 + int.from_bytes(data[:4])])


async def close_code(link):
    while (await link.receive()).type is aiohttp.WSMsgType.BINARY:
        pass
    return link.close_code


def test_a_taken_default_port_gives_way_and_a_chosen_one_is_an_error(serve, monkeypatch):
    port = urlsplit(serve().url).port
    monkeypatch.setattr(server, "DEFAULT_PORT", port)
    second = serve(port=None)
    assert urlsplit(second.url).port != port
    assert get(second.url).status == 200
    with pytest.raises(SeaglintError, match=f"port {port} of 127.0.0.1: it is in use"):
        serve(port=port)


def test_closing_frees_the_port_even_with_a_browser_attached(serve):
    async def scene():
        first = serve()
        async with connect(first.url) as link:
            await parcel(link)
            first.console.close()
            assert get(serve(port=urlsplit(first.url).port).url).status == 200

    run(scene())


@pytest.mark.parametrize("settings", [{"host": "0.0.0.0"}, {"host": "::"}, {"host": "bridge"}, {"token": "short"}])
def test_settings_refuse_an_open_console(settings):
    with pytest.raises(ValidationError, match="token"):
        ConsoleSettings(**settings)


def test_only_its_own_files_are_served_and_under_a_strict_policy(serve):
    url = serve().url
    assert "default-src 'none'" in get(url).headers["Content-Security-Policy"]
    assert get(url, "/main.js").headers["Content-Type"].startswith("text/javascript")
    assert {get(url, path).status for path in ("/../site.py", "/..%2fsite.py", "/site.py", "/static/main.js")} == {404}
    assert get(url, body=b"x" * 10).status == 400
    assert get(url, Padding="x" * 10_000).status == 400


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1", "Origin": "http://[::1]:1"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "127.0.0.1.rebound.example:1", "Origin": "http://127.0.0.1.rebound.example:1"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin_are_checked(serve, headers, status):
    assert get(serve().url, **headers).status == status


def test_another_sites_page_gets_no_socket(serve):
    async def scene():
        with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
            async with connect(serve().url, origin="http://other.example"):
                pass

    run(scene())


def test_data_needs_the_token_which_is_never_shown(serve, caplog):
    caplog.set_level("DEBUG")
    served = serve(token=TOKEN)

    async def scene():
        for wrong in ("", TOKEN[:-1], TOKEN + "x"):
            async with connect(served.url, wrong) as link:
                assert (await link.receive()).data == site.WRONG_TOKEN
        async with connect(served.url, TOKEN) as link:
            return await parcel(link)

    [layout] = run(scene())
    assert layout["body"]["sensors"] == [{"name": "bow", "mount": None, "zones": []}]  # and no source
    assert TOKEN not in served.url + caplog.text + repr(ConsoleSettings(token=TOKEN))


@pytest.mark.parametrize("answer", ["{", "[" * 1500, '{"pixel": ["bow", -1, 0]}', "x" * 5000], ids=lambda a: a[:12])
def test_a_bad_answer_ends_only_that_link(serve, answer):
    served = serve()

    async def scene():
        async with connect(served.url) as link:
            await link.send_str(answer)
            assert await close_code(link) in (1008, 1009)
        async with connect(served.url) as link:
            assert await parcel(link)

    run(scene())


def test_connections_viewers_and_requests_are_limited(serve, monkeypatch):
    monkeypatch.setattr(viewers, "MAX_VIEWERS", 1)
    monkeypatch.setattr(site, "MAX_CONNECTIONS_PER_ADDRESS", 5)
    url = serve().url

    async def scene():
        async with connect(url) as first:
            await parcel(first)
            async with connect(url) as second:
                assert await close_code(second) == 1013

    run(scene())
    url = serve().url
    with ExitStack() as stack:
        links = [stack.enter_context(socket.create_connection(("127.0.0.1", urlsplit(url).port), 5)) for _ in range(6)]
        assert links[-1].recv(1) == b""
    monkeypatch.setattr(site, "MAX_REQUESTS_PER_S", 2)
    url = serve().url
    eventually(lambda: get(url).status == 429)
    eventually(lambda: get(url).status == 200)


def test_a_slow_browser_gets_the_newest_and_what_it_missed_is_counted(serve):
    served = serve()

    async def scene():
        async with connect(served.url) as link:
            await parcel(link)
            await parcel(link, visible=True)
            for n in range(1000):
                served.tell("tracks", tracks=[], t_us=n)
            await asyncio.sleep(viewers.SLOW_S + 0.1)
            return await parcel(link, visible=True)

    [item] = run(scene())
    assert item["body"]["t_us"] == 999
    assert item["age_s"] > viewers.SLOW_S
    assert served.console.losses == {"console_messages_dropped": 999}


def test_pictures_are_asked_for_only_while_a_page_is_visible(serve):
    served = serve({"bow": {}, "mast": {}})

    async def scene():
        async with connect(served.url) as link:
            await parcel(link)
            served.console.receive("bow", {"preview": "picture", "image": b"jpeg"})
            assert [item["kind"] for item in await parcel(link, visible=False)] == ["alarms"]
            assert not served.asked
            await parcel(link, visible=True, pixel=["mast", 3, 4])

    run(scene())
    assert served.asked[:2] == [("bow", {"preview": {"pixels": []}}), ("mast", {"preview": {"pixels": [[3, 4]]}})]


def test_an_alarm_waits_for_a_browser_and_one_acknowledgement_serves_all(serve):
    served = serve()
    served.tell("tracks", tracks=[TRACK])
    served.tell("tracks", tracks=[])
    served.tell("health", state="blind", reason="frozen")

    async def pending(**answer):
        async with connect(served.url) as link:
            await parcel(link)
            items = await parcel(link, visible=True, **answer)
        return [alarm["number"] for item in items if item["kind"] == "alarms" for alarm in item["body"]]

    assert run(pending()) == [1, 2]
    assert run(pending(acknowledged=1)) == run(pending()) == [2]


def test_each_cause_raises_one_alarm():
    keeper = alarms.Alarms(Counter())

    def raised(**body):
        before = len(keeper.pending)
        keeper.see({"sensor": "bow", "utc": 0} | body)
        return len(keeper.pending) - before

    quiet, lost = TRACK | {"alarm": False}, TRACK | {"state": "lost"}
    assert [raised(tracks=[track]) for track in (quiet, TRACK, TRACK, lost, TRACK, quiet, TRACK)] == [
        0,
        1,
        0,
        0,
        0,
        0,
        1,
    ]
    states = ("starting", "blind", "blind", "starting", "blind", "watching", "blind", "ended")
    assert [raised(state=state) for state in states] == [0, 1, 0, 0, 0, 0, 1, 0]


def test_the_board_stays_bounded_with_nobody_reading():
    losses = Counter()
    posted = board.Board(losses)
    for n in range(2000):
        posted.post_message({"topic": "tracks/bow", "sensor": "bow", "utc": 0, "tracks": [TRACK | {"id": n}]})
        posted.post_preview("bow", {"preview": "thumbnails", "images": [[n, b"png"]]})
    entries = posted.since(0)
    assert Counter(entry.kind for entry in entries) == {"thumbnail": board.MAX_THUMBNAILS, "tracks": 1, "alarms": 1}
    assert losses == {"console_alarms_dropped": 2000 - alarms.MAX_PENDING}
