"""Reading in worker processes."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from sleuth import processes
from sleuth.index import pool, readers
from tests.index.project import Project

FILES = {f"{name}.py": f"def {name}():\n    pass\n" for name in ("a", "bad", "c")}

# Stands in for a parser that crashes or hangs on one file.
FAULT = """
import sleuth.index.formats.source as source, time
parse = source.parse_code
source.parse_code = lambda path, *rest: {} if path == "bad.py" else parse(path, *rest)
importlib."""


def faulty(fault):
    return processes._PROGRAM.replace("\nimportlib.", FAULT.format(fault))


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr(readers, "PARALLEL_FROM_BYTES", 0)
    return Project(tmp_path, FILES)


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize(
    ("fault", "batch_bytes", "reason"),
    [
        ("os.kill(os.getpid(), 9)", 10**6, "the parser crashed"),
        ("time.sleep(60)", 0, "took longer"),
    ],
)
def test_a_crash_or_a_hang_costs_that_file_only(project, monkeypatch, fault, batch_bytes, reason):
    monkeypatch.setattr(readers, "_BATCH_BYTES", batch_bytes)
    monkeypatch.setattr(processes, "_PROGRAM", faulty(fault))
    monkeypatch.setattr(pool, "SECONDS_PER_FILE", 2)
    assert list(project.spans()) == ["a.py::a", "c.py::c"]
    assert project.skipped()["bad.py"].startswith(reason)


def test_files_are_read_in_process_where_no_worker_can_start(project, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(project.root / "absent"))
    assert project.paths() == list(FILES)


def test_a_worker_imports_nothing_from_the_current_folder(project, monkeypatch):
    project.write({"queue.py": "open('imported', 'w')"})
    monkeypatch.chdir(project.root)
    monkeypatch.syspath_prepend("")
    monkeypatch.setattr(readers, "read", lambda job: pytest.fail("no worker started"))
    assert "queue.py" in project.paths()
    assert not (project.root / "imported").exists()


SCRIPT = """
from pathlib import Path
from sleuth import processes
from sleuth.index import pool, readers
from sleuth.index.refresh import refresh
from sleuth.index.repository import locate
from sleuth.settings import Settings

print("started")
readers.PARALLEL_FROM_BYTES, processes._PROGRAM = 0, {program!r}
try:
    print(refresh(locate("project", Path("home")), Settings(home="home")).parsed)
except KeyboardInterrupt:
    print("interrupted")
"""


def start(tmp_path, program):
    Project(tmp_path, FILES)
    (tmp_path / "script.py").write_text(SCRIPT.format(program=program))
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([sys.executable, "script.py"], cwd=tmp_path, **output)


def test_a_script_needs_no_main_guard(tmp_path):
    assert start(tmp_path, processes._PROGRAM).communicate()[0] == "started\n3\n"


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_workers_end_with_their_parent(tmp_path, name):
    parent = start(tmp_path, faulty("(os.mkdir(f'busy-{os.getpid()}'), time.sleep(60))"))
    try:
        eventually(lambda: any(tmp_path.glob("busy-*")))
        os.kill(parent.pid, getattr(signal, name))
        output = parent.communicate(timeout=20)[0]
    finally:
        parent.kill()
    [mark] = tmp_path.glob("busy-*")
    eventually(lambda: not is_running(mark.name.removeprefix("busy-")))
    if name == "SIGINT":
        assert output == "started\ninterrupted\n"
        assert not any(tmp_path.glob("home/indexes/*/*.sqlite"))
