import os
import signal
import socket
import subprocess
import sys

import psutil
import pytest

from seaglint import SeaglintError, executors
from seaglint.evaluation.runner import Job, Runner


def test_a_study_resumes_and_notices_changes(tmp_path):
    def run(*options):
        told = []
        runner = Runner(tmp_path / "study", workers=1, tell=told.append)
        return runner.run([Job(dict, option, [source]) for option in options]), " ".join(told)

    source = tmp_path / "recording"
    source.write_text("a")
    assert run({"a": 1}, {"a": 2}) == ([{"a": 1}, {"a": 2}], "")
    results, told = run({"a": 3}, {"a": 2})
    assert results == [{"a": 3}, {"a": 2}] and told.startswith("1 of 2")
    (tmp_path / "study" / "jobs" / f"{Job(dict, {'a': 2}, [source]).key()}.json").write_text('{"a":')
    assert run({"a": 2}) == ([{"a": 2}], "")
    source.write_text("changed")
    assert run({"a": 2})[1] == ""


def test_a_folder_of_other_files_is_refused(tmp_path):
    (tmp_path / "results.json").write_text("mine")
    with pytest.raises(SeaglintError, match="other files"):
        Runner(tmp_path).run([Job(dict, {})])


def test_a_dead_worker_gives_a_message():
    with pytest.raises(SeaglintError, match="worker process died"), executors.executor(1, None) as pool:
        pool.submit(os._exit, 1).result()


def test_workers_keep_to_one_thread():
    with executors.executor(1, None) as pool:
        assert pool.submit(eval, "__import__('cv2').getNumThreads()").result() == 1


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_worker_outlives_its_parent(ending):
    script = """
import signal, time
from seaglint.executors import executor
signal.signal(signal.SIGINT, signal.default_int_handler)
with executor(1, None) as pool:
    pool.submit(int).result()
    job = pool.submit(time.sleep, 600)
    print(flush=True)
    job.result()
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as parent:
        parent.stdout.readline()
        children = psutil.Process(parent.pid).children()
        parent.send_signal(ending)
        parent.communicate(timeout=60)  # until every process that holds the pipe has gone
    assert children


def test_no_scheduler_gives_a_message(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(executors, "CONNECT_S", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # and never listens
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(SeaglintError, match="no Dask scheduler"), executors.executor(None, address):
            pass
