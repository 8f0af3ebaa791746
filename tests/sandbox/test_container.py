"""The container's isolation, seen from the engine and from inside, and its clean-up."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import textwrap
import time

import pytest

from sleuth.sandbox import container, engine
from sleuth.sandbox.opening import open_sandbox
from sleuth.settings import load_settings

HOSTNAME = "import os\nprint(os.uname().nodename)"
"""It is the start of the container's id."""


def exists(api, **filters):
    return bool(api.containers(all=True, filters=filters))


async def test_the_engine_holds_the_container_to_its_limits(start, api):
    run = await start("docker", sandbox_memory_mb=128)
    short_id = (await run(HOSTNAME)).printed
    details = api.inspect_container(short_id)
    expected = {
        "NetworkMode": "none",
        "ReadonlyRootfs": True,
        "Privileged": False,
        "CapDrop": ["ALL"],
        "CapAdd": None,
        "Binds": None,
        "SecurityOpt": ["no-new-privileges"],
        "Memory": 128 * 2**20,
        "MemorySwap": 128 * 2**20,
        "PidsLimit": 16,
        "AutoRemove": True,
    }
    assert {name: details["HostConfig"][name] for name in expected} == expected
    assert details["HostConfig"]["LogConfig"]["Type"] == "none"
    assert not details["Mounts"]
    assert not details["NetworkSettings"]["Ports"]
    await run.sandbox.close()
    assert not exists(api, id=short_id)


async def test_a_program_sees_no_network_keys_rights_or_writable_folder(
    start, monkeypatch, tmp_path
):
    proxies = {"proxies": {"default": {"httpProxy": "http://user:hush@proxy.invalid"}}}
    (tmp_path / "config.json").write_text(json.dumps(proxies))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.setenv("ANTHROPIC_API_KEY", "hush")
    run = await start("docker")
    code = """
        import json, os
        status = dict(line.split(":", 1) for line in open("/proc/self/status"))
        net = "/sys/class/net"
        print(json.dumps({
            "user": [os.getuid(), os.getgid()],
            "capabilities": {int(status[name], 16) for name in ("CapEff", "CapBnd")} == {0},
            "no_new_privileges": status["NoNewPrivs"].strip(),
            "up": [n for n in os.listdir(net)
                   if os.path.isdir(f"{net}/{n}") and int(open(f"{net}/{n}/flags").read(), 16) & 1],
            "routes": open("/proc/net/route").readlines()[1:],
            "writable": [d for d in ("/", "/tmp", "/dev", "/dev/shm") if os.access(d, os.W_OK)],
            "read_only": bool(os.statvfs("/").f_flag & os.ST_RDONLY),
            "secrets": "hush" in str(os.environ),
            "supervisor_is_open": os.access("/proc/1/fd", os.R_OK),
        }))
    """
    assert json.loads((await run(textwrap.dedent(code))).printed) == {
        "user": [65534, 65534],
        "capabilities": True,
        "no_new_privileges": "1",
        "up": ["lo"],
        "routes": [],
        "writable": [],
        "read_only": True,
        "secrets": False,
        "supervisor_is_open": False,
    }


async def test_processes_are_limited(start):
    code = """
        import os, time
        for started in range(40):
            try:
                if os.fork() == 0:
                    time.sleep(60)
            except BlockingIOError:
                break
        print(started)
    """
    run = await start("docker")
    assert 0 < int((await run(textwrap.dedent(code))).printed) < 16


async def test_output_by_any_route_arrives_in_order_and_cannot_eat_replies(start):
    code = """
        import os, subprocess, sys
        print("a", file=sys.stderr)
        os.write(1, b"b\\n")
        subprocess.run([sys.executable, "-c", "import sys; print('c', repr(sys.stdin.read()))"])
        print("\\ud800", len(rag.files("*.ts")))
        sys.stdout.close()
    """
    run = await start("docker")
    assert (await run(textwrap.dedent(code))).printed == "a\nb\nc ''\n? 1"
    assert (await run("print('again')")).printed == "again"


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("9**9**9", "after 1 seconds"),
        ("import time\ntime.sleep(60)", "after 1 seconds"),
        ("import os\nos._exit(3)", "status 3"),
        ("import os\nos.write(1, b'\\xff{nonsense\\n')", "garbled"),
    ],
)
async def test_a_broken_container_is_replaced(start, api, code, cause):
    run = await start("docker", sandbox_seconds=1)
    first = (await run(HOSTNAME)).printed
    ran = await run(code)
    assert cause in ran.error
    assert ran.variables_lost
    assert not exists(api, id=first)
    assert (await run("1 + 1")).printed == "2"


async def test_a_container_removed_by_hand_is_replaced(start, api):
    run = await start("docker")
    api.kill((await run(HOSTNAME)).printed)
    assert (await run("while True: pass")).variables_lost
    assert (await run("1 + 1")).printed == "2"


async def test_an_engine_that_has_gone_is_reported_to_the_program(start, monkeypatch, tmp_path):
    run = await start("docker")
    await run("import os\nos._exit(0)")
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/gone.sock")
    assert "no Docker engine answers" in (await run("1")).error


LOOPING_HOST = """
import asyncio, sys
from sleuth.sandbox.opening import open_sandbox
from sleuth.settings import load_settings

class Host:
    def printed(self, text):
        print(text, end="", flush=True)

async def main():
    sandbox = await open_sandbox(load_settings(sandbox="docker", sandbox_seconds=600), print)
    await sandbox.run(sys.argv[1], Host())

asyncio.run(main())
"""


@pytest.mark.parametrize(
    ("signal_name", "loop"),
    [
        ("SIGINT", "9**9**9"),
        ("SIGTERM", "while True: pass"),
        ("SIGKILL", "9**9**9"),
        ("SIGKILL", "os.fork()\nwhile True: pass"),
    ],
)
def test_no_container_outlives_its_host(api, signal_name, loop):
    with subprocess.Popen(
        [sys.executable, "-c", LOOPING_HOST, f"{HOSTNAME}\n{loop}"],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as process:
        short_id = process.stdout.readline().strip()
        was_running = exists(api, id=short_id, status="running")
        process.send_signal(getattr(signal, signal_name))
    assert short_id
    assert was_running
    deadline = time.monotonic() + 30
    while exists(api, id=short_id):
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("step", ["inspect_image", "create_container", "attach_socket", "start"])
async def test_cancelling_the_start_leaves_nothing(api, monkeypatch, step):
    label, loop = f"sleuth.test.{os.getpid()}.{step}", asyncio.get_running_loop()
    monkeypatch.setattr(container, "LABEL", label)
    original, returned = getattr(type(api), step), asyncio.Event()

    def cancel_then_call(*args, **kwargs):
        loop.call_soon_threadsafe(opening.cancel)
        result = original(*args, **kwargs)
        loop.call_soon_threadsafe(returned.set)
        return result

    monkeypatch.setattr(type(api), step, cancel_then_call)
    opening = asyncio.create_task(open_sandbox(load_settings(), pytest.fail))
    with pytest.raises(asyncio.CancelledError):
        await opening
    await returned.wait()
    assert not exists(api, label=label)


async def test_a_container_that_never_started_is_removed_once_it_is_old(start, api, monkeypatch):
    label = f"sleuth.test.{os.getpid()}.abandoned"
    monkeypatch.setattr(container, "LABEL", label)
    left = api.create_container(os.environ["SLEUTH_TEST_IMAGE"], "none", labels=[label])["Id"]
    await start("docker")
    assert exists(api, id=left)
    monkeypatch.setattr(engine, "ABANDONED_SECONDS", -5)
    await start("docker")
    assert not exists(api, id=left)
