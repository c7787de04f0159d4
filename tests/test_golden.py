"""A golden replay for each kind of sensor, through a file and the real command.

After a deliberate change to a default detector, `python -m tests.test_golden` rewrites the files.
"""

import json
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.service.rig import COMMAND

GOLDEN = Path(__file__).parent / "golden"
SCENES = {
    "glare.aedat4": "sim:glare?seed=5&width=160&height=120&seconds=8",
    "sea.mkv": "sim:sea?seed=5&width=192&height=160&seconds=12",
}
TOLERANCES = {"x": 1, "y": 1, "hz": 0.05, "confirmed_s": 0.5}  # processors round differently


def replay(name, folder):
    """Each track as it was when confirmed, and the last health message's counts."""
    subprocess.run([*COMMAND, "convert", SCENES[name], folder / name], check=True)
    output = subprocess.check_output([*COMMAND, "detect", folder / name, "--json"], text=True)
    messages, tracks = list(map(json.loads, output.splitlines())), {}
    for message in messages:
        for track in message.get("tracks", ()):
            if track["state"] == "confirmed":
                track["confirmed_s"] = message["t_us"] / 1e6
                tracks.setdefault(track["id"], {key: round(track[key], 2) for key in TOLERANCES if key in track})
    return {
        "reports": sum("detections" in message for message in messages),
        "losses": messages[-1]["losses"],
        "tracks": sorted(tracks.values(), key=lambda track: track["x"]),
    }


@pytest.mark.parametrize("name", SCENES)
def test_a_replay_gives_what_it_gave(name, tmp_path):
    golden = json.loads((GOLDEN / f"{name}.json").read_text())
    golden["tracks"] = [
        {key: pytest.approx(value, abs=TOLERANCES[key]) for key, value in track.items()} for track in golden["tracks"]
    ]
    assert golden["tracks"] and replay(name, tmp_path) == golden


if __name__ == "__main__":
    for name in SCENES:
        with tempfile.TemporaryDirectory() as folder:
            (GOLDEN / f"{name}.json").write_text(json.dumps(replay(name, Path(folder)), indent=1) + "\n")
