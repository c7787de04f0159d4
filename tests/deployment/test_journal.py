import json
import subprocess
import sys
import threading

import pytest

from seaglint import SeaglintError
from seaglint.config.records import JournalSettings
from seaglint.service import journal as module
from seaglint.service.journal import Journal

STAMP = {"utc": 1.5, "t_us": 7, "daemon": "ship", "boot": "b", "sensor": 'bow "1"\n'}


def tracks(*states, **fields):
    return STAMP | {"tracks": [{"id": 1, "state": state, "x": 3.0} | fields for state in states]}


def health(state, **fields):
    return STAMP | {"state": state, "losses": {"frames": 2}} | fields


def write(path, messages, **options):
    journal = Journal(JournalSettings(path=path, **options))
    for message in messages:
        journal.send(message)
    journal.close()
    return journal


def read(*paths):
    return [json.loads(line) for path in paths for line in path.read_text().splitlines()]


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    monkeypatch.setattr(module, "CLOSE_S", 100)


def test_changes_are_recorded_and_repeats_are_not(tmp_path):
    path = tmp_path / "new" / "journal.jsonl"
    messages = [health("watching"), health("watching"), STAMP | {"detections": []}, tracks("tentative")]
    messages += [tracks("confirmed"), tracks("confirmed"), tracks("confirmed", alarm=True), tracks("lost"), tracks()]
    write(path, [*messages, tracks(), health("blind", reason="no data")], interval_s=1e6)
    records = read(path)
    assert [record["state"] for record in records] == ["watching", "confirmed", "confirmed", "lost", "gone", "blind"]
    assert records[2] == STAMP | {"event": "track", "id": 1, "state": "confirmed", "x": 3.0, "alarm": True}
    assert records[5] == STAMP | {"event": "sensor", "state": "blind", "reason": "no data", "losses": {"frames": 2}}


def test_rotation_keeps_the_newest_under_the_cap_even_after_it_is_lowered(tmp_path):
    path = tmp_path / "journal.jsonl"
    (tmp_path / "journal.jsonl.notes").write_text("mine")
    for cap in (0.05, 0.01):
        write(path, [tracks("confirmed", x=n) for n in range(800)], max_mb=cap, interval_s=1e-9)
        files = sorted(set(tmp_path.iterdir()) - {tmp_path / "journal.jsonl.notes"}, reverse=True)
        assert 0.75 * cap < sum(file.stat().st_size for file in files) / 1e6 <= cap
        numbers = [record["x"] for record in read(*files)]
        assert numbers == list(range(800 - len(numbers), 800))
    assert (tmp_path / "journal.jsonl.notes").read_text() == "mine"


def test_a_line_torn_by_a_power_cut_spoils_no_other(tmp_path):
    path = tmp_path / "journal.jsonl"
    path.write_text('{"event": "tr')
    write(path, [health("starting")])
    assert json.loads(path.read_text().splitlines()[1])["state"] == "starting"


FILL_THE_DISK = """
import resource, sys, time
from seaglint.config.records import JournalSettings
from seaglint.service.journal import Journal

journal = Journal(JournalSettings(path=sys.argv[1]))
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, -1))
for n in range(100):
    journal.send({"sensor": "bow", "state": str(n)})
while journal.losses["journal_records"] + open(sys.argv[1]).read().count("\\n") < 100:
    time.sleep(0.01)
resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
journal.send({"sensor": "bow", "state": "room again"})
journal.close()
print(journal.losses["journal_records"])
"""


def test_a_full_disk_is_counted_leaves_whole_lines_and_is_recovered_from(tmp_path):
    path = tmp_path / "journal.jsonl"
    done = subprocess.run([sys.executable, "-c", FILL_THE_DISK, path], capture_output=True, text=True, check=True)
    records = read(path)
    assert int(done.stdout) == 101 - len(records) > 80
    assert records[-1]["state"] == "room again"
    assert done.stderr.count("losing records") == 1


def test_a_hung_disk_never_blocks_the_sender(tmp_path, monkeypatch):
    disk, path = threading.Event(), tmp_path / "journal.jsonl"
    monkeypatch.setattr(module.os, "fsync", lambda _: disk.wait())
    monkeypatch.setattr(module, "MOST_WAITING", 10)
    journal = Journal(JournalSettings(path=path))
    for n in range(2000):
        journal.send(health(str(n)))
    disk.set()
    journal.close()
    assert journal.losses["journal_records"] == 2000 - len(read(path)) > 0


def test_an_unusable_path_is_refused_at_once(tmp_path):
    with pytest.raises(SeaglintError, match="Is a directory"):
        Journal(JournalSettings(path=tmp_path))
