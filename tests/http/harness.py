"""The real server on a port of its own, and a client that reads its streams."""

import asyncio
import json
import os
import shutil
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import httpx2

from sleuth.llm.protocol import ModelError
from sleuth.server.http.access import Access
from sleuth.server.http.app import create_app
from sleuth.server.http.server import Server, listen, url_of
from sleuth.server.runtime import Host, Runtime
from sleuth.server.tenancy import Tenancy
from sleuth.settings import Settings
from tests.chat.scripted import ChatScript

FINAL = ("done", "error", "cancelled")


class Held(ChatScript):
    """Research waits while `go` is clear, and fails for a question that says so."""

    def __init__(self):
        super().__init__()
        self.go = threading.Event()
        self.go.set()

    async def stream(self, request):
        if "<code>" in request.system:
            while not self.go.is_set():
                await asyncio.sleep(0.01)
            if "<question>outage" in request.messages[0].content:
                raise ModelError("The provider is overloaded. Try again later.")
        async for item in super().stream(request):
            yield item


@dataclass
class Running:
    url: str
    script: Held
    runtime: Runtime
    folders: list[Path]

    def client(self, **headers):
        return httpx2.Client(base_url=self.url, headers=headers, timeout=90, trust_env=False)


@contextmanager
def running(folder, names=("shop",), *, access=None, limits=None, model="openai:scripted"):
    sample = Path(__file__).parents[1] / "sample"
    ignore = shutil.ignore_patterns("__pycache__")
    folders = [
        shutil.copytree(sample, folder / n, ignore=ignore, dirs_exist_ok=True) for n in names
    ]
    settings = Settings(home=folder / "home", embedding_model="none", sandbox="monty", model=model)
    script, ready = Held(), threading.Event()
    with patch.dict(os.environ, {"OPENAI_API_KEY": "none"} if model else {}):  # to choose it
        host = Host(folders, settings, limits)
    host.services.open_model = lambda *_: script
    tenancy = Tenancy(host)
    server = Server(create_app(tenancy, access or Access()), tenancy, ready.set)
    with listen("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            assert ready.wait(60)
            yield Running(url_of(listener), script, host.own, folders)
        finally:
            server.should_exit = True
            thread.join(60)


@contextmanager
def running_with_key(folder, key, **options):
    with patch.dict(os.environ, {"SLEUTH_API_KEYS": key}):
        access = Access.for_address("127.0.0.1")
    with running(folder, access=access, **options) as server:
        yield server


def frames(response):
    """Each event's data, with its `id`. A comment has the type `comment`."""
    assert response.status_code == 200, response.read()
    assert response.headers["content-type"].startswith("text/event-stream")
    pending = b""
    for chunk in response.iter_bytes():
        *whole, pending = (pending + chunk).split(b"\n\n")
        for frame in whole:
            fields = dict(line.split(": ", 1) for line in frame.decode().split("\n"))
            if "data" not in fields:
                yield {"type": "comment"}
                continue
            data = json.loads(fields["data"])
            assert data["type"] == fields["event"]
            yield data | {"id": fields["id"]}


def events(response):
    return (frame for frame in frames(response) if frame["type"] != "comment")


def up_to_the_model(stream):
    """The events before research makes its first call."""
    seen = []
    for event in stream:
        seen.append(event)
        if event.get("stage") == "model":
            return seen
    raise AssertionError(seen)


def assert_whole(received, final):
    run_id = received[0]["run_id"]
    numbers = range(1, len(received) + 1)
    assert [event["id"] for event in received] == [f"{run_id}:{n}" for n in numbers]
    assert [event["type"] for event in received if event["type"] in FINAL] == [final]
    assert received[-1]["type"] == final


def until(condition):
    deadline = time.monotonic() + 90
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def refused(response):
    """The status, and the first field that the reply names."""
    problem = response.json()
    assert problem["errors"], problem
    assert problem["errors"][0]["field"] in problem["detail"]
    return response.status_code, problem["errors"][0]["field"]
