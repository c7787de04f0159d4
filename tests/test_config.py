import random
from pathlib import Path
from urllib.parse import parse_qs

import pytest

from seaglint import SeaglintError
from seaglint.config.daemon import load_config
from seaglint.config.loader import with_overrides
from seaglint.config.sensor import PipelineSettings
from seaglint.errors import redact
from seaglint.service.demo import demo_config
from seaglint.service.order import Order

EXAMPLES = sorted((Path(__file__).parents[1] / "config").glob("*.toml"))
SENSOR = '[sensors.bow]\nsource = "harbour.mkv"\n'


def load(folder, text):
    path = folder / "ship.toml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_config(path)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_examples_load_and_reach_a_worker_whole(example):
    config = load_config(example)
    for name, sensor in config.sensors.items():
        order = Order(name=name, sensor=sensor, evidence=config.evidence, preview=True)
        assert Order.model_validate_json(order.model_dump_json(exclude_unset=True)) == order


def test_paths_are_relative_to_the_file_and_addresses_are_not(tmp_path):
    config = load(tmp_path, SENSOR + '[sensors.aft]\nsource = "rtsp://camera/1"\n')
    assert [sensor.source for sensor in config.sensors.values()] == [str(tmp_path / "harbour.mkv"), "rtsp://camera/1"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SENSOR + "\n# a comment\nsped = 2\n", "ship.toml:5: sensors.bow.sped: unknown key; did you mean 'speed'?"),
        ('[sensors.bow]\nSource = "a"\n', "ship.toml:2: sensors.bow.Source: unknown key; did you mean 'source'?"),
        (SENSOR + "[publsh]\n", "ship.toml:3: publsh: unknown key; did you mean 'publish'?"),
        (SENSOR + "wait_for_subscribers = 1\n", "did you mean 'publish.wait_for_subscribers'?"),
        (SENSOR + "mount = { height_m = 3, fov_dg = 9 }\n", "ship.toml:3: sensors.bow.mount.fov_dg: unknown key; did"),
        (
            SENSOR + 'detector = "vibes"\n',
            ":3: sensors.bow.detector: there is no detector 'vibes'; did you mean 'vibe'",
        ),
        (SENSOR + 'speed = "fast"\n', "ship.toml:3: sensors.bow.speed: should be a valid number, or should be 'max'"),
        (SENSOR + "speed = true\n", "ship.toml:3: sensors.bow.speed"),
        (SENSOR + "speed = nan\n", "ship.toml:3: sensors.bow.speed"),
        (SENSOR + '[[sensors.bow.zones]]\npolygon = [\n[0, 0],\n[1, 0], [1, 1]]\nknd = "x"\n', "ship.toml:7: "),
        (SENSOR + "[sensors.aft]\nspeed = 1\n", "ship.toml:3: sensors.aft: 'source' is missing"),
        ("", "'sensors' is missing"),
        (SENSOR + "speed = \n", "ship.toml:3: not valid TOML: Invalid value"),
        (SENSOR + "detector = “vibe”\n", "the character there is a left double quotation mark"),
        (SENSOR.encode("utf-16"), "save the file as UTF-8"),
        (SENSOR + "a = " + "[" * 5000 + "]" * 5000, "nested too deeply"),
        (SENSOR + "#" * 300_000, "at most 256 KB"),
        ('[publish]\nendpoint = "5556"\n' + SENSOR, "ship.toml:2: publish.endpoint: should be like tcp://"),
        ('[publish]\nendpoint = "tcp://*:5556"\n' + SENSOR, "needs CURVE keys"),
        ('[publish]\nendpoint = "tcp://0.0.0.0:5556"\n' + SENSOR, "insecure = true"),
        (SENSOR + '[journal]\npath = "/"\n', "is a folder"),
        (SENSOR + "[nmea]\n", "need a [navigation] table"),
    ],
    ids=lambda value: ascii(value[-20:]),
)
def test_an_error_names_the_place_and_the_cure(tmp_path, text, message):
    with pytest.raises(SeaglintError) as error:
        load(tmp_path, text)
    assert message in str(error.value) and "\n" not in str(error.value)


def test_a_file_saved_on_windows_is_the_same_file(tmp_path):
    assert load(tmp_path, "\ufeff" + SENSOR.replace("\n", "\r\n")) == load(tmp_path, SENSOR)


def test_a_damaged_file_loads_or_is_explained(tmp_path):
    generator, refused = random.Random(0), 0
    for _ in range(300):
        text = bytearray(generator.choice(EXAMPLES).read_bytes())
        for _ in range(4):
            text[generator.randrange(len(text))] = generator.choice(b'[]="\n.,0x\xff')
        try:
            load(tmp_path, bytes(text))
        except SeaglintError as error:
            refused += str(error).startswith(str(tmp_path / "ship.toml"))
    assert refused > 100


def test_overrides():
    settings = with_overrides(PipelineSettings, ["flicker.max_hz=600", "detector = md"], threads=1)
    assert (settings.flicker.max_hz, settings.detector, settings.threads) == (600, "md", 1)
    for override, message in [("max_hz=600", "did you mean 'flicker.max_hz'"), ("threads", "KEY=VALUE")]:
        with pytest.raises(SeaglintError, match=message):
            with_overrides(PipelineSettings, [override])


@pytest.mark.parametrize(
    "url", ["rtsp://me:hunter2@cam/1", "rtsp://me:a@hunter2/x@cam:554/1", "http://cam/video?user=me&pwd=hunter2&n=1"]
)
def test_passwords_are_hidden(url):
    assert "hunter2" not in redact(f"cannot open {url}: refused") and "cam" in redact(url)


def test_check(tmp_path, cli):
    load(tmp_path, '[sensors.a]\nsource = "rtsp://me:hunter2@127.0.0.1:9/1"\n' + SENSOR)
    checked = cli("check", tmp_path / "ship.toml")
    assert checked.returncode == 1 and "sensors.bow" in checked.stderr and "no such file" in checked.stderr
    assert "me:***@" in checked.stdout


def test_a_tilde_that_names_no_user_is_part_of_the_name(tmp_path, cli):
    config = load(tmp_path, '[sensors.bow]\nsource = "~clips/a.mkv"\n[journal]\npath = "~logs/a"\n')
    assert (config.sensors["bow"].source, config.journal.path) == (f"{tmp_path}/~clips/a.mkv", tmp_path / "~logs/a")
    assert cli("info", "~clips/a.mkv").stderr == "seaglint: cannot open ~clips/a.mkv: no such file or directory\n"


def test_a_long_demo_keeps_its_length_in_its_addresses():
    for sensor in demo_config("tcp://127.0.0.1:1", 1_234_567).sensors.values():
        assert float(parse_qs(sensor.source.partition("?")[2])["seconds"][0]) == 1_234_567
