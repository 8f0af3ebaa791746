import os
import re
import signal
import socket
import subprocess
import sys

import httpx2
import psutil
import pytest

from tests.chat.scripted import ChatScript
from tests.http.harness import assert_whole, events, until
from tests.scripted import serving


def test_a_taken_port_and_a_missing_folder_are_one_line_each(run_sleuth, repo):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = run_sleuth("serve", "--repo", repo, "--port", taken.getsockname()[1])
    absent = run_sleuth("serve", "--repo", repo / "absent", "--port", 0)
    for done, cause in ((busy, "Cannot listen"), (absent, "There is no folder")):
        assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
        assert cause in done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("stop", ["SIGTERM", "SIGKILL"])
def test_a_stop_during_a_program_leaves_no_container_or_process(repo, docker_engine, stop):
    import docker

    # Other tests use the engine too. This memory limit tells our containers from theirs.
    megabytes = 300 + os.getpid() % 600
    engine = docker.APIClient(os.environ["DOCKER_HOST"])

    def containers():
        found = []
        for container in engine.containers(all=True, filters={"label": "sleuth.sandbox"}):
            try:
                memory = engine.inspect_container(container["Id"])["HostConfig"]["Memory"]
            except docker.errors.NotFound:
                continue
            found += [container["State"]] * (memory == megabytes * 2**20)
        return found

    script = ChatScript("<code>while True: pass</code>")
    command = ["serve", "--repo", repo, "--port", "0", "--sandbox", "docker"]
    with serving(script) as provider:
        variables = {
            "OPENAI_BASE_URL": provider,
            "SLEUTH_MODEL": "openai:scripted",
            "SLEUTH_SANDBOX_MEMORY_MB": str(megabytes),
        }
        process = subprocess.Popen(
            [sys.executable, "-m", "sleuth", *command],
            env=os.environ | variables,
            stderr=subprocess.PIPE,
            text=True,
        )
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", process.stderr.readline())[0]
            until(lambda: containers() == ["running"])
            children = psutil.Process(process.pid).children()
            with (
                httpx2.Client(timeout=90, trust_env=False) as client,
                client.stream("POST", f"{url}/api/chat/stream", json={"query": "Why?"}) as response,
            ):
                stream, received = events(response), []
                while not received or received[-1].get("stage") != "program":
                    received.append(next(stream))
                until(lambda: containers() == ["running"] * 2)  # one in use, and the next
                process.send_signal(getattr(signal, stop))
                if stop == "SIGTERM":
                    assert_whole([*received, *stream], "cancelled")
                    assert process.wait(60) == 0
                    assert containers() == []
            assert process.communicate(timeout=60)[1] == ""
            until(lambda: not containers())
            assert children
            until(lambda: not any(map(_is_alive, children)))
        finally:
            process.kill()
            process.wait()
            engine.close()


def _is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
