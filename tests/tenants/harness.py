"""Two tenants whose repositories differ only in a mark, and real processes that serve them."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
from collections import Counter, defaultdict
from pathlib import Path

import httpx2

from tests.chat.scripted import ChatScript, latest
from tests.conftest import FOREIGN
from tests.http.harness import until
from tests.research.test_asking_back import ASK
from tests.scripted import ANSWER

MARKS = {"acme": "onlyacmeknows", "globex": "onlyglobexknows"}
EVERY_QUERY = """
tax, cart, every = rag.scope().named("add_tax"), rag.scope().named("Cart"), rag.scope()
show(tax)
for mode in ("hybrid", "semantic", "lexical"):
    print([s.source() for s in every.search("tax onlyacmeknows onlyglobexknows", mode=mode)])
for found in (
    every, every.where(kind="function"), every.exclude(kind="class"), tax.callers(), tax.callees(),
    tax.consumers(), tax.dependencies(), cart.subclasses(), cart.bases(), every.overrides(),
    every.overridden_by(), cart.children(), tax.parent(), tax.tests(), tax.union(cart),
    every.intersect(tax), every.minus(tax), rag.path("Cart.total", "rate"),
):
    print([s.name for s in found])
print([hit.text for hit in rag.grep("only.*knows")], rag.read("shop/tax.py").text, rag.files())
print([i.module for i in rag.imports()], [s.name for s in rag.overview().central])
for commit in rag.history(limit=1):
    print(commit.message, commit.files)
    try:
        print(commit.diff()[-300:])
    except Exception as error:
        assert "checkout" in str(error)
"""


def marked_repository(folder, mark):
    """The sample, with the same paths and names; and the mark in lines, names and history."""
    ignore = shutil.ignore_patterns("__pycache__")
    root = shutil.copytree(Path(__file__).parents[1] / "sample", folder / "shop", ignore=ignore)
    git = ["git", "-C", root, "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Begin"]):
        subprocess.run([*git, *command], check=True)
    # One origin, so that both have one name in the shared store too. Nothing fetches from it.
    subprocess.run([*git, "remote", "add", "origin", "git@example.invalid:team/shop"], check=True)
    tax = root / "shop/tax.py"
    added = f"import {mark}\n\n\ndef {mark}_tax():\n    return add_tax(1, 'FR')\n"
    tax.write_text(tax.read_text().replace(", 2)\n", f", 2)  # {mark}\n\n\n{added}"))
    (root / f"{mark}.md").write_text(f"# {mark}\n")
    subprocess.run([*git, "add", "."], check=True)
    subprocess.run([*git, "commit", "-qm", f"Add {mark}"], check=True)
    return root


class Model(ChatScript):
    """Serves any number of questions at once. One with `hold-NAME` waits until NAME is let go."""

    def __init__(self):
        super().__init__()
        self.heard = []
        self.held = Counter()
        self._gates = defaultdict(threading.Event)
        self._lock = threading.Lock()

    def let_go(self, name):
        with self._lock:
            self._gates[name].set()

    def holding(self, name, times=1):
        until(lambda: self.held[name] >= times)

    def reply(self, system, messages):
        self.heard.append("\n".join([system, *messages]))
        if "<code>" not in system:
            return super().reply(system, messages)
        question = latest(messages[0])
        if len(messages) == 1:
            program = EVERY_QUERY if "every" in question else 'show(rag.scope().named("add_tax"))'
            return f"<code>{program}</code>", "complete"
        if "which" in question and len(messages) == 3:
            return ASK, "complete"
        for name in re.findall(r"hold-(\w+)", question):
            with self._lock:
                self.held[name] += 1
                gate = self._gates[name]
            gate.wait(120)
        return ANSWER, "complete"


def environment(model_url, **settings):
    kept = {name: value for name, value in os.environ.items() if not name.startswith(FOREIGN)}
    chosen = {"model": "openai:scripted", "sandbox": "monty", "log_format": "json", **settings}
    own = {f"SLEUTH_{name.upper()}": str(value) for name, value in chosen.items()}
    absent = f"unix://{settings['home']}/absent.sock"
    return kept | own | {"OPENAI_BASE_URL": model_url, "DOCKER_HOST": absent}


def sleuth(env, *arguments):
    command = [sys.executable, "-m", "sleuth", *map(str, arguments)]
    done = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout) if "--json" in arguments else done.stdout.decode()


def add_tenants(env, folder):
    """One for each mark, with its repository under `folder`. Gives their keys."""
    keys = {}
    for tenant, mark in MARKS.items():
        voice = "--name", f"{tenant.title()} Ltd", "--tone", f"as {tenant} likes it"
        repo = marked_repository(folder / tenant, mark)
        keys[tenant] = sleuth(env, "tenant", "add", tenant, "--repo", repo, *voice, "--json")["key"]
    return keys


class Process:
    """`sleuth serve` or `sleuth worker`, with its log in a file."""

    def __init__(self, env, log, *arguments):
        self._command = [sys.executable, "-m", "sleuth", *map(str, arguments)]
        self._env, self._log = env, log
        self.start()

    def start(self):
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(self._command, env=self._env, stderr=log)

    def lines(self):
        *whole, _ = self._log.read_text().split("\n")
        assert all(line.startswith("{") for line in whole), whole
        return [json.loads(line) for line in whole]

    def ready(self):
        def announced():
            lines = [each["message"] for each in self.lines()]
            assert self.process.poll() is None, lines
            return [line for line in lines if re.match("Serving|Worker ready", line)]

        self.url = next(iter(re.findall(r"http://\S+", until(announced)[0])), None)
        return self

    def client(self, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx2.Client(base_url=self.url, headers=headers, timeout=90, trust_env=False)

    def ran(self, run_id):
        return any(e["message"] == "Run started" and e["run_id"] == run_id for e in self.lines())

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.send_signal(signal.SIGCONT)
        self.process.terminate()
        return self.process.wait(60)


class Mcp:
    """A client of the protocol's sessions, over plain requests."""

    def __init__(self, client):
        self.client = client
        self.headers = {"Accept": "application/json, text/event-stream"}
        about = {"name": "test", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about}
        reply = self.send(id=1, method="initialize", params=hello)
        self.headers |= {k: v for k, v in reply.headers.items() if k == "mcp-session-id"}
        self.headers["mcp-protocol-version"] = hello["protocolVersion"]
        self.send(method="notifications/initialized")

    def send(self, **message):
        return self.client.post("/mcp", json={"jsonrpc": "2.0", **message}, headers=self.headers)

    def call(self, tool, **arguments):
        reply = self.send(id=2, method="tools/call", params={"name": tool, "arguments": arguments})
        result = json.loads(re.findall(r"^data: (.+)", reply.text, re.MULTILINE)[-1])["result"]
        return bool(result.get("isError")), result["content"][0]["text"]
