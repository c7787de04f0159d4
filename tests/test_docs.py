"""The docs' examples run, their links lead somewhere, and the schema is the code's."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from seaglint.config.daemon import load_config
from seaglint.messages import DEFAULT_ENDPOINT, json_schema
from tests.service.rig import COMMAND, free_endpoint

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
RUNNERS = {"sh": ["bash", "-euc"], "python": [sys.executable, "-c"], "js": ["node", "-e"]}
ENVIRONMENT = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}


def blocks(page, mark=""):
    found = re.findall(r"(?ms)^(?:<!-- ([\w ]+) -->\n+)?```(\w+)\n(.*?)^```", page.read_text())
    return [(language, code) for its_mark, language, code in found if its_mark == mark]


def execute(language, code, folder):
    done = subprocess.run([*RUNNERS[language], code], cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, f"{code}\n{done.stderr}"
    return done.stdout


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.stem)
def test_examples_run(page, tmp_path):
    for language, code in blocks(page):
        if language == "toml":
            (tmp_path / "example.toml").write_text(code)
            assert load_config(tmp_path / "example.toml").sensors
        elif language in RUNNERS:
            execute(language, code, tmp_path)


@pytest.fixture(scope="module")
def demo():
    endpoint = free_endpoint()
    with subprocess.Popen([*COMMAND, "demo", "--seconds", "0", "--endpoint", endpoint]) as process:
        yield endpoint
        process.terminate()


@pytest.mark.parametrize("language", ["python", "js"])
def test_subscribers_hear_the_demo(demo, language, tmp_path):
    if language == "js" and (not shutil.which("node") or subprocess.call(["node", "-e", "require('zeromq')"])):
        pytest.skip("needs Node.js, with zeromq and @msgpack/msgpack on NODE_PATH")
    code = dict(blocks(ROOT / "docs/messages.md", "with the demo"))[language]
    assert "confirmed" in execute(language, code.replace(DEFAULT_ENDPOINT, demo), tmp_path)


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name} links to {target}"
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text()) if anchor else []
            slugs = [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]
            assert not anchor or anchor in slugs, f"{page.name} links to {target}#{anchor}"


def test_the_schema_is_the_code_s():
    stored = json.loads((ROOT / "docs/messages.schema.json").read_text())
    assert stored == json_schema(), "run: seaglint schema > docs/messages.schema.json"
