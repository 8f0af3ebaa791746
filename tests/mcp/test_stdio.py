"""The process that an editor starts: where it stands, what it writes, and how it ends."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

from sleuth.settings import default_home
from tests.chat.scripted import ChatScript
from tests.mcp.harness import (
    PATIENCE,
    Held,
    call,
    command,
    environment,
    latest_run,
    over_stdio,
    refusal,
    until,
)
from tests.scripted import PROGRAM, serving

NOISY = """
import atexit, os, subprocess, sys
from sleuth.workspace import operations

search, early = operations.search, sys.stdout
CHILD = "import sys; print('a child read', repr(sys.stdin.read()))"

def noisy(*arguments):
    print("a library prints")
    early.write("a library kept stdout")
    os.write(1, b"a C library prints\\n")
    subprocess.run([sys.executable, "-c", CHILD], check=True)
    return search(*arguments)

operations.search = noisy
atexit.register(print, "a library prints at exit")
"""
STUCK_IMPORT = """
import sys, threading

class Stuck:
    def find_spec(self, name, *_):
        if name in ("numpy", "sqlalchemy", "docker", "tree_sitter", "sleuth.runs"):
            threading.Event().wait()

sys.meta_path.insert(0, Stuck())
"""


class Wire:
    """A client with no library between the test and the pipes."""

    def __init__(self, process):
        self.process, self.sent = process, 0
        hello = {"name": "test", "version": "1"}
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=hello)
        self.write({"method": "notifications/initialized"})

    def write(self, message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}) + "\n")
        self.process.stdin.flush()

    def send(self, method, **params):
        self.sent += 1
        self.write({"id": self.sent, "method": method, "params": params})

    def receive(self):
        message = json.loads(self.process.stdout.readline())
        assert message["jsonrpc"] == "2.0"
        return message

    def ask(self, method, **params):
        self.send(method, **params)
        return self.receive()["result"]

    def use(self, tool, **arguments):
        return self.ask("tools/call", name=tool, arguments=arguments)["structuredContent"]


@contextmanager
def wired(repo, prelude="", **variables):
    log = repo.parent / "stderr"
    with (
        log.open("w") as errors,
        subprocess.Popen(
            command("mcp", "--repo", repo, prelude=prelude),
            env=environment(default_home(), **variables),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            encoding="utf-8",
        ) as process,
    ):
        try:
            yield Wire(process), log
        finally:
            process.kill()


def test_stdout_holds_only_json_rpc_and_no_child_reads_stdin(repo):
    with wired(repo, NOISY) as (wire, log):
        assert wire.use("search", text="tax rate")["hits"]
        assert wire.use("read", file="shop/tax.py")["total_lines"] == 12
        rest, _ = wire.process.communicate(timeout=PATIENCE)
    assert (rest, wire.process.returncode) == ("", 0)
    for stray in ("a library prints", "a C library prints", "a child read ''"):
        assert stray in log.read_text()


def test_neither_the_handshake_nor_the_end_waits_for_a_heavy_import(repo):
    with wired(repo, STUCK_IMPORT) as (wire, _):
        assert len(wire.ask("tools/list")["tools"]) == 7
        wire.process.stdin.close()
        assert wire.process.wait(PATIENCE) == 0


def test_closing_stdin_cancels_a_question(repo):
    held = Held(PROGRAM)
    with (
        serving(ChatScript(held)) as url,
        wired(repo, OPENAI_BASE_URL=url, SLEUTH_MODEL=ChatScript.name) as (wire, _),
    ):
        wire.send("tools/call", name="ask", arguments={"question": "How does add_tax work?"})
        assert held.asked.wait(PATIENCE)
        wire.process.stdin.close()
        assert wire.process.wait(PATIENCE) == 0
        held.released.set()
    assert latest_run(default_home()).status == "cancelled"


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("end", ["stdin", "SIGTERM", "SIGKILL"])
async def test_no_container_or_child_outlives_the_server(repo, docker_engine, end):
    import docker

    label = f"sleuth.test.mcp.{os.getpid()}.{end}"
    prelude = f"import sleuth.sandbox.container\nsleuth.sandbox.container.LABEL = {label!r}"
    engine = {name: os.environ[name] for name in ("DOCKER_HOST", "SLEUTH_SANDBOX_IMAGE")}
    with (
        docker.APIClient(engine["DOCKER_HOST"]) as api,
        wired(repo, prelude, SLEUTH_SANDBOX="docker", **engine) as (wire, log),
    ):

        def containers(**filters):
            return api.containers(all=True, filters={"label": label, **filters})

        wire.send("tools/call", name="query", arguments={"code": "while True: pass"})
        await until(lambda: len(containers(status="running")) == 2)  # the loop's, and the spare
        children = psutil.Process(wire.process.pid).children(recursive=True)
        if end == "stdin":
            wire.process.stdin.close()
        else:
            wire.process.send_signal(getattr(signal, end))
        status = await asyncio.to_thread(wire.process.wait, PATIENCE)
        assert status == {"stdin": 0, "SIGTERM": 130, "SIGKILL": -9}[end]
        assert end == "SIGKILL" or not containers(status="running")
        await until(lambda: not containers())
    assert children
    await until(lambda: not any(map(is_alive, children)))
    assert "Traceback" not in log.read_text()


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("place", ["home", "root", "named"])
async def test_the_home_folder_and_the_root_are_not_indexed(repo, place):
    # Were the guard to fail, the pattern would still keep this machine's files out.
    home = {"HOME": str(repo), "USERPROFILE": str(repo), "SLEUTH_INCLUDE": "/shop/"}
    cwd = {"home": repo, "root": repo.anchor, "named": repo.parent}[place]
    arguments = ["--repo", repo] * (place == "named")
    async with over_stdio(*arguments, env=environment(default_home(), **home), cwd=cwd) as client:
        for tool, given in [("search", {"text": "tax"}), ("ask", {"question": "Why?"})]:
            assert "`sleuth mcp --repo /path/to/project`" in await refusal(client, tool, **given)
    assert not (default_home() / "indexes").exists()


async def test_with_no_model_and_two_repositories(repo, tmp_path):
    (other := tmp_path / "other").mkdir()
    (other / "main.py").write_text("def only_here():\n    pass\n")
    env = environment(default_home())
    async with over_stdio("--repo", repo, "--repo", other, env=env) as client:
        assert "holds repo, other" in await refusal(client, "search", text="only_here")
        fields, _ = await call(client, "search", text="only_here", repo="other")
        assert fields["hits"][0]["name"] == "main.only_here"

        fields, text = await call(client, "ask", question="How does add_tax work?", repo="repo")
        assert fields["status"] == "evidence"
        assert not {"answer", "verdict"} & fields.keys()
        assert "def add_tax(amount, country):" in fields["evidence"]
        assert text.startswith("Evidence, not an answer:")
        assert "No model wrote or judged this" in text

        follow_up = {"question": "Why?", "conversation_id": fields["conversation_id"]}
        assert "has no conversation" in await refusal(client, "ask", repo="other", **follow_up)


async def test_a_missing_folder_is_each_tools_error(tmp_path):
    async with over_stdio("--repo", tmp_path / "gone", env=environment(default_home())) as client:
        text = await refusal(client, "read", file="main.py")
    assert text.startswith("There is no folder")
    assert "Tell the user" in text
