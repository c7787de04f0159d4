import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def shared_folder(name):
    if not (SHARED / name).is_dir():
        pytest.skip(f"needs ../shared/{name}, which is not part of the project")
    return SHARED / name


@pytest.fixture(scope="session")
def recordings():
    """The folder of public recordings."""
    return shared_folder("recordings")


@pytest.fixture(scope="session")
def yardstick():
    """Imports a module of the reference scenes and baselines."""
    sys.path.append(str(shared_folder("yardstick")))
    return import_module


@pytest.fixture(scope="session")
def cli():
    """Runs the real command, and returns the finished process."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "seaglint", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, **options)

    return run
