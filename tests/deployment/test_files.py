"""The unit, the image and the example, under the linters that are installed."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from seaglint.config.daemon import load_config
from seaglint.data import Sensor
from seaglint.pipelines.zones import Zones

ROOT = Path(__file__).resolve().parents[2]


def lint(program, *arguments):
    if not shutil.which(program):
        pytest.skip(f"needs {program} on the PATH")
    done = subprocess.run([program, *arguments], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    return done.stdout


def test_the_unit(tmp_path):
    unit = (ROOT / "systemd/seaglint.service").read_text().replace("/opt/seaglint/bin/seaglint", sys.executable)
    (tmp_path / "seaglint.service").write_text(unit)
    assert lint("systemd-analyze", "verify", "--recursive-errors=no", tmp_path / "seaglint.service") == ""


def test_the_dockerfile():
    assert lint("dockerfile-utils", "lint", "docker/Dockerfile") == ""


def test_the_compose_file_gives_the_example_what_it_writes_to():
    described = json.loads(lint("docker-compose", "-f", "docker/compose.yaml", "config", "--format", "json"))
    service = described["services"]["seaglint"]
    assert service["read_only"]
    volumes = {Path(volume["target"]): volume for volume in service["volumes"]}
    inside = Path(service["command"][1])
    config = load_config(Path(volumes[inside.parent]["source"]) / inside.name)
    for path in (config.journal.path, config.evidence.folder):
        assert volumes[path.parent]["type"] == "volume"


def test_the_examples_zones_fit_its_camera():
    zones = load_config(ROOT / "config/ship.toml").sensors["bow"].zones
    assert [zone.kind for zone in zones] == ["ignore", "alarm"]
    Zones(zones, Sensor("frames", 640, 512))  # raises for a zone that does not
