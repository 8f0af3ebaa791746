"""A question's container, on a real engine. Each test does much, since a container is slow."""

import asyncio
import subprocess
import sys
import time
from contextlib import aclosing

import pytest

from sleuth.lab import session
from sleuth.lab.opening import open_lab
from sleuth.lab.protocol import LabError
from sleuth.settings import load_settings
from tests.lab.conftest import IMAGE

TOKEN = "ghp_" + "a1B2" * 9
FILES = {
    "app.py": "print(6 * 7)\n",
    "dir/é b.txt": "text",
    "config.ini": f"token = {TOKEN}\n",
    ".env": "KEY=1",
    "deploy": "-----BEGIN RSA PRIVATE KEY-----\n",
    ".gitignore": "*.log\n",
    "old.log": "ignored",
    "answers.csv": "excluded",
}
SERVE = """
import socket
with socket.create_server(("127.0.0.1", 8000)) as server:
    print("ready")
    server.accept()[0].sendall(b"served")
"""
CALL = "import socket; print(socket.create_connection(('127.0.0.1', 8000)).recv(9).decode())"


def lab_of(repository, **settings):
    return aclosing(_Closing(open_lab(repository, load_settings(lab_image=IMAGE, **settings))))


class _Closing:
    def __init__(self, lab):
        self.run, self.aclose = lab.run, lab.close


def exists(api, short_id):
    return bool(api.containers(all=True, filters={"id": short_id}))


async def test_a_question_has_one_isolated_copy(api, project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "placeholder-key")
    repository = project(FILES)
    (repository.root / "link.py").symlink_to("app.py")
    async with lab_of(repository, exclude=["/answers.csv"]) as lab:
        seen = await lab.run("cat /etc/hostname; id -u; ls /sys/class/net; ls -A; env; touch /x")
        short_id, *lines = seen.output.splitlines()
        assert lines[:7] == ["65534", "lo", ".gitignore", "app.py", "config.ini", "dir", "link.py"]
        assert "=" in lines[7]
        assert "placeholder-key" not in seen.output
        assert "Read-only" in lines[-1]
        assert (seen.exit_code, seen.edited) == (1, ())
        assert sorted(seen.notes[0].rstrip(".").split(": ")[1].split(", ")) == [".env", "deploy"]
        details = api.inspect_container(short_id)
        assert (details["Mounts"], details["HostConfig"]["CapDrop"]) == ([], ["ALL"])

        wait = "until [ -s log ]; do sleep 0.02; done"
        started = await lab.run(f"python3 try/s.py >log 2>&1 & {wait}", {"try/s.py": SERVE})
        assert (started.files, started.edited) == ({"try/s.py": SERVE}, ())
        assert (await lab.run(["python3", "-c", CALL])).output == "served\n"
        shown = await lab.run("python3 link.py; cat config.ini >&2")
        assert shown.output == "42\ntoken = [masked]\n"

        hide = "cp -p app.py /tmp/a; echo 'print(6 * 8)' >app.py; touch -r /tmp/a app.py; rm dir/*"
        assert sorted((await lab.run(hide)).edited) == ["app.py", "dir/é b.txt"]
        with pytest.raises(LabError, match="could not be written"):
            await lab.run("true", {"app.py/inner": ""})
        later = await lab.run("python3 app.py", {"config.ini": ""})
        assert (later.output, len(later.edited)) == ("48\n", 3)
    assert (repository.root / "app.py").read_text() == FILES["app.py"]
    assert not exists(api, short_id)


async def test_each_limit_is_named_and_the_question_goes_on(api, project, monkeypatch):
    monkeypatch.setattr(session, "PROCESSES", 40)
    async with lab_of(project({"a": ""}), lab_memory_mb=128, lab_disk_mb=16) as lab:
        hung = await lab.run("echo $$ >pid; echo begun; sleep 99", seconds=1)
        assert (hung.exit_code, hung.output) == (137, "begun\n")
        assert "killed after 1 seconds" in hung.notes[0]

        endless = await lab.run("[ -d /proc/$(cat pid) ] || yes")
        assert "after printing 4,000,000 bytes" in endless.notes[0]
        assert "characters are left out" in endless.output
        assert len(endless.output) < 20_100

        full = await lab.run("head -c 9000000 /dev/zero >/tmp/big")
        assert "disk seems to be full" in full.notes[0]
        greedy = await lab.run(["python3", "-c", "b'x' * 2**29"])
        assert "limit of 144 MB" in greedy.notes[0]

        forks = await lab.run("while :; do sleep 99 & done")
        assert "processes" in forks.notes[-1]
        assert (await lab.run("ls")).output == "a\n"

        monkeypatch.setattr(session, "TOTAL_SECONDS", 1)
        with pytest.raises(LabError, match="has used its 1 seconds"):
            await lab.run("true")


@pytest.mark.parametrize("step", ["create_container", "exec_inspect"])
async def test_a_cancelled_question_leaves_nothing(api, project, monkeypatch, step):
    loop, reached, names = asyncio.get_running_loop(), asyncio.Event(), []
    create, real = type(api).create_container, getattr(type(api), step)

    def noting(self, *args, **kwargs):
        names.append(kwargs["name"])
        return create(self, *args, **kwargs)

    def pausing(self, *args, **kwargs):
        loop.call_soon_threadsafe(reached.set)
        return (noting if real is create else real)(self, *args, **kwargs)

    monkeypatch.setattr(type(api), "create_container", noting)
    monkeypatch.setattr(type(api), step, pausing)
    async with lab_of(project({"a": ""})) as lab:
        running = asyncio.create_task(lab.run("sleep 99"))
        await reached.wait()
        running.cancel()
    assert api.containers(all=True, filters={"name": names[0]}) == []


HOST = """
import asyncio, sys
from sleuth.index.repository import locate
from sleuth.lab.opening import open_lab
from sleuth.settings import load_settings

async def main():
    settings = load_settings(lab_image=sys.argv[2])
    lab = open_lab(locate(sys.argv[1], settings.home), settings)
    print((await lab.run("sleep 99 >log 2>&1 & cat /etc/hostname")).output, flush=True)
    await lab.run("sleep 99")

asyncio.run(main())
"""


def test_no_container_outlives_a_killed_host(api, project):
    command = [sys.executable, "-c", HOST, project({"a": ""}).root, IMAGE]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as host:
        short_id = host.stdout.readline().strip()
        was_there = short_id and exists(api, short_id)
        host.kill()
    assert was_there
    deadline = time.monotonic() + 30
    while exists(api, short_id):
        assert time.monotonic() < deadline
        time.sleep(0.05)


async def test_what_is_missing_is_named(api, project, monkeypatch, tmp_path):
    repository = project({"large": b"x" * 9_000_000})

    async def problem(source=repository, **settings):
        lab = open_lab(source, load_settings(**settings))
        with pytest.raises(LabError) as raised:
            await lab.run("true")
        await lab.close()
        return str(raised.value)

    assert "needs a checkout" in await problem(None)
    assert "sleuth lab setup" in await problem()
    assert "does not have the lab image absent:0" in await problem(lab_image="absent:0")
    assert "SLEUTH_LAB_DISK_MB" in await problem(lab_image=IMAGE, lab_disk_mb=16)
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")
    assert "no Docker engine answers" in await problem(lab_image=IMAGE)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((" ",), "must be a string for sh"),
        (([],), "must be a string for sh"),
        ((["ls", 1],), "Each argument"),
        (("a\0",), "NUL"),
        (("\ud800",), "surrogate"),
        (("ls", ["a"]), "must map paths to text"),
        (("ls", {"../etc/a": ""}), "Cannot write"),
        (("ls", {".": ""}), "Cannot write"),
        (("ls", {str(n): "" for n in range(51)}), "50 files"),
        (("ls", {"a": "x" * 100_000}), "the limit is 100,000"),
        (("ls", None, 601), "at most 600"),
        (("ls", None, float("nan")), "above 0"),
    ],
)
async def test_bad_arguments_are_refused_before_anything_starts(arguments, cause):
    with pytest.raises(LabError, match=cause):
        await open_lab(None, load_settings()).run(*arguments)
