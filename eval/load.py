"""A server under load: conversations and what they leave, searches, a re-index and bad neighbours.

    python eval/load.py REPOSITORY [--conversations 50] [--searches 2000] [--sandbox docker|monty]
    python eval/load.py REPOSITORY --only-neighbours

It works on a copy of the repository. The model is a script behind a real HTTP endpoint, so this
says nothing of quality. It exits with 1 on an error, a crossed history, a leak, or a tenant
whom the neighbours slow to more than twice its quiet time.
"""

import argparse
import asyncio
import gc
import json
import math
import os
import random
import re
import resource
import shutil
import socket
import statistics
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Awaitable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

import httpx2
import psutil

TURNS = 3
MAX_GROWTH = 1.1
"""Of the server's memory, between a tenth of the searches and all of them."""
MEMORY_MB = 257
"""An odd limit, which tells this server's containers from any others on the engine."""
MAX_SLOWDOWN = 2
ABUSIVE_REQUESTS, IDLE_CONNECTIONS, DESCRIPTORS = 40, 1_050, 1_024
TAG = re.compile(r"talk(\d+)turn(\d+)")
FILE = "load_probe.py"
SOURCE = "def settle_invoice(amount):\n    return amount * 2\n"


class ScriptedModel(BaseHTTPRequestHandler):
    seconds = 0.1
    faults: ClassVar[list[str]] = []

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        system, *messages = (message["content"] for message in request["messages"])
        time.sleep(self.seconds)
        delta = {"content": self._reply(system, messages)}
        choices = [{"index": 0, "delta": delta, "finish_reason": "stop"}]
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps({'choices': choices})}\n\ndata: [DONE]\n\n".encode())

    def log_message(self, *_: Any) -> None:
        pass

    def _reply(self, system: str, messages: list[str]) -> str:
        text = "\n".join(messages)
        if system.startswith("You check claims"):
            ids = re.findall(r'<claim id="(\d+)"', text)
            return json.dumps({"claims": [{"id": int(n), "status": "supported"} for n in ids]})
        tags = {(int(talk), int(turn)) for talk, turn in TAG.findall(text)}
        talk, turn = max(tags)
        if tags != {(talk, earlier) for earlier in range(turn + 1)}:
            self.faults.append(f"a request to the model held the messages {sorted(tags)}")
        if system.startswith("You classify"):
            return json.dumps({"intent": "question", "confidence": 1})
        if system.startswith("You rewrite"):
            return json.dumps({"rewrites": ["What does settle_invoice return?"]})
        if len(messages) == 1:
            return '<code>show(rag.scope().named("settle_invoice"))</code>'
        return f"<answer>For {_tag(talk, turn)}, it doubles the amount [{FILE}:1-2].</answer>"


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 1024


def _tag(talk: int, turn: int) -> str:
    return f"talk{talk}turn{turn}"


async def converse(client: httpx2.AsyncClient, talk: int, seconds: list[float]) -> list[str]:
    """The faults of one conversation. Every other one uses the stream."""
    headers, faults = {"X-Client-Id": f"client-{talk}"}, []
    for turn in range(TURNS):
        began, tag = time.monotonic(), _tag(talk, turn)
        route = "/api/chat/stream" if talk % 2 else "/api/chat"
        body = {"query": f"{tag}: what does settle_invoice do?"}
        response = await client.post(route, json=body, headers=headers)
        seconds.append(time.monotonic() - began)
        streamed = re.findall(r"^event: done\ndata: (.*)", response.text, re.MULTILINE)
        result = json.loads(streamed[0])["result"] if len(streamed) == 1 else {}
        result = response.json() if route == "/api/chat" else result
        answered = tag in (result.get("answer") or "") and result["verdict"]["valid"]
        if not answered or result["iterations"] != 1:
            faults.append(f"{tag} got {response.status_code}: {response.text[-400:]}")
    history = (await client.get("/api/chat/history", headers=headers)).json()
    held = [TAG.findall(message["content"]) for message in history["messages"]]
    if held != [[(str(talk), str(turn))] for turn in range(TURNS) for _ in range(2)]:
        faults.append(f"the history of conversation {talk} holds {held}")
    return faults


async def hold(url: str, talks: range) -> dict[str, Any]:
    seconds: list[float] = []
    began = time.monotonic()
    async with client_of(url) as client:
        found = await asyncio.gather(*(converse(client, talk, seconds) for talk in talks))
    return {
        "faults": [fault for faults in found for fault in faults],
        "turns": len(seconds),
        "seconds": round(time.monotonic() - began, 1),
        "turn_ms": spread(seconds),
    }


async def with_health(url: str, work: Awaitable[dict[str, Any]]) -> dict[str, Any]:
    task, seconds = asyncio.ensure_future(work), []
    async with client_of(url) as client:
        await client.get("/api/health")  # to connect
        while not task.done():
            began = time.monotonic()
            (await client.get("/api/health")).raise_for_status()
            seconds.append(time.monotonic() - began)
            await asyncio.sleep(0.02)
    return task.result() | {"health_ms": spread(seconds), "load": round(psutil.getloadavg()[0], 1)}


async def rest() -> dict[str, Any]:
    await asyncio.sleep(5)
    return {}


async def wait_for_index(url: str) -> dict[str, Any]:
    began = time.monotonic()
    async with client_of(url) as client:
        (await client.get("/api/source", params={"file": FILE})).raise_for_status()
        index = (await client.get("/api/repositories")).json()["repositories"][0]["index"]
    return {"files": index["files"], "seconds": round(time.monotonic() - began, 1)}


async def holdings(url: str, pid: int, sandbox: str) -> dict[str, int]:
    """What the server holds at rest: the least of several samples, as some ends take a moment."""
    server, samples = psutil.Process(pid), []
    async with client_of(url) as client:
        for _ in range(8):
            await asyncio.sleep(1)
            counts = (await client.get("/holdings")).json()
            state = sum("state.db" in file.path for file in server.open_files())
            counts["descriptors"] = server.num_fds() - state
            counts["processes"] = len(server.children(recursive=True))
            counts["containers"] = containers(sandbox)
            counts["pooled_descriptors"] = state
            counts["pooled_memory_mb"] = server.memory_info().rss // 2**20
            samples.append(counts)
    return {name: min(sample[name] for sample in samples) for name in samples[0]}


def containers(sandbox: str) -> int:
    if sandbox != "docker":
        return 0
    import docker

    count = 0
    with docker.from_env().api as engine:
        for found in engine.containers(all=True, filters={"label": "sleuth.sandbox"}):
            with suppress(docker.errors.NotFound):
                memory = engine.inspect_container(found["Id"])["HostConfig"]["Memory"]
                count += memory == MEMORY_MB * 2**20
    return count


async def search(url: str, pid: int, folder: Path, count: int) -> dict[str, Any]:
    """The server's memory after a tenth of the searches, and after all."""
    names = (path.stem for path in folder.rglob("*") if ".git" not in path.parts)
    words = sorted({word for name in names for word in re.findall(r"[a-z]{4,}", name)})
    choose, seconds, memory = random.Random(1), [], []
    async with client_of(url) as client:
        for done in range(1, count + 1):
            began, query = time.monotonic(), " ".join(choose.choices(words, k=3))
            (await client.post("/api/search", json={"query": query})).raise_for_status()
            seconds.append(time.monotonic() - began)
            if done in (count // 10, count):
                memory.append(psutil.Process(pid).memory_info().rss // 2**20)
    growth = round(memory[-1] / memory[0], 3)
    return {"search_ms": spread(seconds), "memory_mb": memory, "growth": growth}


async def among_neighbours(url: str, pid: int, folder: Path) -> dict[str, Any]:
    """One tenant's searches, in turn at rest and beside an abusive tenant and idle connections.

    It comes last, as tenants lock the server. Turns are short so that both meet the same machine.
    """
    from sleuth.server.http.connections import raise_descriptor_limit

    raise_descriptor_limit()
    psutil.Process(pid).rlimit(resource.RLIMIT_NOFILE, (DESCRIPTORS, DESCRIPTORS))
    keys, statuses = add_tenants(folder), Counter[int]()
    quiet: list[float] = []
    crowded: list[float] = []
    async with client_of(url, keys["steady"]) as steady, client_of(url, keys["abusive"]) as abusive:

        async def abuse() -> None:
            while True:
                reply = await abusive.post("/api/render/markdown", json={"text": "![" * 50_000})
                statuses[reply.status_code] += 1

        # The first waits for the index. The pace leaves the quiet server idle most of the time.
        first = [(await timed_searches(steady, 1, 1))[0] for _ in range(7)]
        pause = max(1 / 8, 4 * statistics.median(first))
        for _ in range(3):
            quiet += await timed_searches(steady, 10, pause)
            with ExitStack() as idle:
                address = steady.base_url.host, steady.base_url.port or 0
                for _ in range(IDLE_CONNECTIONS):
                    idle.enter_context(socket.create_connection(address))
                abusers = [asyncio.create_task(abuse()) for _ in range(ABUSIVE_REQUESTS)]
                crowded += await timed_searches(steady, 20, pause)
                for task in abusers:
                    task.cancel()
                await asyncio.wait(abusers)
            await asyncio.sleep(1)
    before, during = spread(quiet), spread(crowded)
    slowdown = round(during["median"] / before["median"], 2)
    figures = {"quiet_ms": before, "crowded_ms": during, "slowdown": slowdown}
    return figures | {"abusive_statuses": statuses, "load": round(psutil.getloadavg()[0], 1)}


async def timed_searches(client: httpx2.AsyncClient, seconds: float, pause: float) -> list[float]:
    """At a steady pace, whatever the replies do: waiting for each would hide a stall."""

    async def timed(delay: float) -> float:
        await asyncio.sleep(delay)
        began = time.monotonic()
        (await client.post("/api/search", json={"query": "settle invoice"})).raise_for_status()
        return time.monotonic() - began

    return await asyncio.gather(*(timed(n * pause) for n in range(math.ceil(seconds / pause))))


def add_tenants(folder: Path) -> dict[str, str]:
    from sleuth.settings import Settings
    from sleuth.state.database import open_state
    from sleuth.state.tenants import Tenants, Terms
    from sleuth.workspace.registration import register

    settings = Settings.model_validate({"home": folder.parent / "home"})
    terms = {
        "steady": Terms(repositories=(register(str(folder), settings),)),
        "abusive": Terms(requests_per_minute=1),
    }
    with closing(open_state(settings)) as database:
        return {name: Tenants(database).add(name, each)[1] for name, each in terms.items()}


async def measure(url: str, pid: int, folder: Path, given: argparse.Namespace) -> dict[str, Any]:
    talks, sandbox = given.conversations, given.sandbox
    figures = {"first_index": await with_health(url, wait_for_index(url))}
    figures["rest"] = await with_health(url, rest())
    figures["warm_up"] = await hold(url, range(talks, talks + 4))
    figures["before"] = await holdings(url, pid, sandbox)
    figures["conversations"] = await with_health(url, hold(url, range(talks)))
    figures["after"] = await holdings(url, pid, sandbox)
    if given.searches:
        figures["searches"] = await search(url, pid, folder, given.searches)
    for path in folder.rglob("*.py"):
        if path.is_file() and not path.is_symlink():
            path.write_bytes(path.read_bytes() + b"\nEDITED = 1\n")
    figures["reindex"] = await with_health(url, wait_for_index(url))
    leaks = [
        f"{name} grew from {count} to {figures['after'][name]}"
        for name, count in figures["before"].items()
        if figures["after"][name] > count and not name.startswith("pooled")
    ]
    if given.searches and figures["searches"]["growth"] > MAX_GROWTH:
        leaks.append(f"searches took the memory from and to {figures['searches']['memory_mb']} MB")
    faults = figures.pop("warm_up")["faults"] + figures["conversations"].pop("faults")
    return figures | {"faults": faults + ScriptedModel.faults + leaks}


def client_of(url: str, key: str = "") -> httpx2.AsyncClient:
    # No connection is reused after a pause in which the server may be closing it.
    limits = httpx2.Limits(max_connections=None, keepalive_expiry=1)
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    return httpx2.AsyncClient(
        base_url=url, headers=headers, timeout=900, limits=limits, trust_env=False
    )


def spread(seconds: list[float]) -> dict[str, float]:
    ordered = sorted(seconds)
    shares = {"median": 0.5, "p99": 0.99, "max": 1}
    at = {name: ordered[round(share * (len(ordered) - 1))] for name, share in shares.items()}
    return {"n": len(ordered)} | {name: round(1000 * value, 1) for name, value in at.items()}


def serve(folder: Path) -> None:
    """`sleuth serve`, with one more route for what only the process itself can count."""
    from sleuth.server.http.access import Access
    from sleuth.server.http.app import create_app
    from sleuth.server.http.server import Server, listen, url_of
    from sleuth.server.runtime import Host
    from sleuth.server.tenancy import Tenancy
    from sleuth.settings import load_settings

    tenancy = Tenancy(Host([folder], load_settings()))
    app = create_app(tenancy, Access())

    @app.get("/holdings")
    async def counts() -> dict[str, int]:
        gc.collect()
        pooled = [thread.name == "sleuth" for thread in threading.enumerate()]
        tasks = len(asyncio.all_tasks())
        return {"tasks": tasks, "threads": pooled.count(False), "pooled_threads": sum(pooled)}

    with listen("127.0.0.1", 0) as listener:
        Server(app, tenancy, lambda: print(url_of(listener), flush=True)).run([listener])


def scripted_variables(model_port: int, scratch: Path, sandbox: str) -> dict[str, str]:
    return {
        "OPENAI_API_KEY": "none",
        "OPENAI_BASE_URL": f"http://127.0.0.1:{model_port}/v1",
        "SLEUTH_MODEL": "openai:scripted",
        "SLEUTH_JUDGE_MODEL": "",
        "SLEUTH_HOME": str(scratch / "home"),
        "SLEUTH_EMBEDDING_MODEL": "none",
        "SLEUTH_SANDBOX": sandbox,
    }


@contextmanager
def serving(folder: Path, sandbox: str) -> Iterator[tuple[str, int]]:
    with ModelServer(("127.0.0.1", 0), ScriptedModel) as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        variables = scripted_variables(model.server_port, folder.parent, sandbox) | {
            "SLEUTH_STORE_URL": "",
            "SLEUTH_SANDBOX_MEMORY_MB": str(MEMORY_MB),
        }
        command = [sys.executable, __file__, str(folder), "--serve"]
        with subprocess.Popen(
            command, env=os.environ | variables, stdout=subprocess.PIPE
        ) as server:
            try:
                assert server.stdout
                yield server.stdout.readline().decode().strip(), server.pid
            finally:
                server.terminate()
                model.shutdown()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--conversations", type=int, default=50)
    parser.add_argument("--searches", type=int, default=0, help="2000 shows a leak")
    parser.add_argument("--sandbox", choices=["docker", "monty"], default="monty")
    parser.add_argument("--only-neighbours", action="store_true")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.serve:
        serve(given.repository)
        return
    with TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(given.repository, Path(scratch) / "repo", symlinks=True))
        (folder / FILE).write_text(SOURCE)
        with serving(folder, given.sandbox) as (url, pid):
            figures: dict[str, Any] = {"faults": []}
            if not given.only_neighbours:
                figures = asyncio.run(measure(url, pid, folder, given))
            figures["neighbours"] = asyncio.run(among_neighbours(url, pid, folder))
    if (slowdown := figures["neighbours"]["slowdown"]) > MAX_SLOWDOWN:
        figures["faults"].append(
            f"the neighbours made a tenant's searches {slowdown} times as slow"
        )
    if left := containers(given.sandbox):
        figures["faults"].append(f"{left} containers outlived the server")
    for name, values in figures.items():
        print(f"{name}: {json.dumps(values)}")
    sys.exit(bool(figures["faults"]))


if __name__ == "__main__":
    main()
