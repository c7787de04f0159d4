"""What users install works away from this folder."""

import os
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.service.rig import free_endpoint

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_every_file_and_runs_the_demo_from_nothing(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    site = tmp_path / "site"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    for path in (ROOT / "seaglint").rglob("*.*"):
        assert "__pycache__" in path.parts or (site / path.relative_to(ROOT)).exists()

    command = [sys.executable, "-m", "seaglint", "demo", "--seconds", "120", "--endpoint", free_endpoint()]
    environment = {**os.environ, "PYTHONPATH": str(site)}
    confirmed = set()
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True) as demo:
        for line in demo.stdout:
            if " confirmed " in line:
                confirmed.add(line.split()[0])
            if len(confirmed) == 2:
                break
        demo.send_signal(signal.SIGINT)
        demo.communicate()
    assert confirmed == {"thermal", "events"} and demo.returncode == 0
    assert list(site.rglob("*.nbi")), "the kernels were compiled in the wheel's own files"
