"""One client, tenant or reply cannot take the server from the others."""

import asyncio
import json
import shutil
import socket
import threading
import time
from contextlib import ExitStack, closing, suppress
from types import SimpleNamespace
from urllib.parse import urlsplit

import httpx2
import pytest

from sleuth.cluster.probes import serve_probes
from sleuth.llm.protocol import Reply
from sleuth.llm.usage import Usage
from sleuth.runs.runner import RunLimits
from sleuth.server import shares
from sleuth.server.administration import Change
from sleuth.server.http import connections, guard
from sleuth.server.web import markdown
from sleuth.state.quota import OverLimit
from sleuth.state.tenants import Tenants, Terms
from tests.http.harness import refused, running_with_key, until
from tests.scripted import CLAIM

pytestmark = pytest.mark.xdist_group("fairness")
LIMITS = RunLimits(run_chars=50_000)
OWNER = {"Authorization": "Bearer owner"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running_with_key(tmp_path_factory.mktemp("fairness"), "owner", limits=LIMITS) as server:
        yield server


@pytest.fixture
def tenant(server, request, some_provider):
    """A client of a new tenant, which has no repository."""
    tenants, name = Tenants(server.runtime.services.database()), request.node.name[-40:].strip("_")
    key = tenants.add(name, Terms())[1]
    with server.client(Authorization=f"Bearer {key}") as client:
        client.set = lambda *settings: tenants.update(name, Change(settings=settings).of)
        yield client


def connect(server):
    return socket.create_connection(("127.0.0.1", urlsplit(server.url).port), timeout=60)


def post_markdown(server, text):
    body = json.dumps({"text": text})
    head = "POST /api/render/markdown HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer owner"
    head += f"\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    (peer := connect(server)).sendall(f"{head}\r\n\r\n{body}".encode())
    return peer


def is_closed(peer):
    with suppress(ConnectionResetError):
        while peer.recv(4096):
            pass
    return True


@pytest.mark.parametrize(
    "sent",
    [b"", b"GET / HTTP/1.1\r\nHo", b"GET /api/health HTTP/1.1\r\nHost: localhost\r\n\r\nGET /"],
    ids=["nothing", "half a request", "half a second request"],
)
def test_a_connection_that_asks_for_nothing_is_closed(server, monkeypatch, sent):
    monkeypatch.setattr(connections, "HEADER_SECONDS", 0.1)
    with connect(server) as peer:
        peer.sendall(sent)
        assert is_closed(peer)  # or reading times out


def test_idle_connections_make_room_and_one_being_served_stays(server, monkeypatch):
    began, go = threading.Event(), threading.Event()
    monkeypatch.setattr(markdown, "render", lambda *_: began.set() or str(go.wait(60)))
    monkeypatch.setattr(connections, "max_connections", lambda: 8)
    monkeypatch.setattr(connections, "HEADER_SECONDS", 3600)
    with ExitStack() as stack, server.client() as client:
        served = stack.enter_context(post_markdown(server, "slow"))
        assert began.wait(60)
        idle = [stack.enter_context(connect(server)) for _ in range(30)]
        assert client.get("/api/health").status_code == 200
        assert all(map(is_closed, idle[:24]))
        go.set()
        assert served.recv(12) == b"HTTP/1.1 200"


def test_work_whose_client_has_left_never_begins(server, monkeypatch):
    rendered, go, share = [], threading.Event(), server.runtime.share
    monkeypatch.setattr(markdown, "render", lambda t, _: rendered.append(t) or str(go.wait(60)))
    with post_markdown(server, "first"), server.client(**OWNER) as client:
        until(lambda: rendered)
        with post_markdown(server, "abandoned"):
            until(lambda: share.requests == 2)
        until(lambda: share.requests == 1)
        go.set()
        assert client.post("/api/render/markdown", json={"text": "last"}).status_code == 200
    assert rendered == ["first", "last"]


def test_a_tenant_may_hold_only_half_of_the_connections(server, tenant, monkeypatch):
    began, go = threading.Event(), threading.Event()
    monkeypatch.setattr(markdown, "render", lambda *_: began.set() or str(go.wait(60)))
    monkeypatch.setattr(guard, "max_connections", lambda: 2)
    until(lambda: server.runtime.share.requests == 0)
    with post_markdown(server, "slow"), server.client(**OWNER) as owner:
        assert began.wait(60)
        statuses = [client.get("/api/repositories").status_code for client in (owner, tenant)]
        go.set()
    assert statuses == [429, 200]


def test_every_route_counts_toward_a_tenants_share(server, tenant, monkeypatch):
    monkeypatch.setattr(shares, "_REFUSAL_SECONDS", 0)
    monkeypatch.setattr(shares, "ACTIVE_SECONDS", 3600)
    with server.client(**OWNER) as owner:
        assert owner.get("/api/repositories").status_code == 200
        with monkeypatch.context() as patch:
            patch.setattr(guard, "_REQUEST_SECONDS", 100)
            assert tenant.get("/api/agents/defaults").status_code == 200
        over = tenant.post("/api/render/markdown", json={"text": "a"})
        assert (over.status_code, int(over.headers["Retry-After"]) > 100) == (429, True)
        assert owner.get("/api/repositories").status_code == 200


async def test_processor_time_is_rationed_only_while_another_tenant_is_active(monkeypatch):
    def spin():
        end = time.thread_time() + 0.02
        while time.thread_time() < end:
            pass

    for name, value in {"SHARE": 1e-5, "BURST_SECONDS": 0.01, "_REFUSAL_SECONDS": 0}.items():
        monkeypatch.setattr(shares, name, value)
    busy, other = map(shares.Shares().of, "ab")
    await asyncio.gather(*(busy.compute(spin) for _ in range(3)))
    await other.admit(0)
    done = await asyncio.gather(*(busy.compute(spin) for _ in range(3)), return_exceptions=True)
    assert [type(each) for each in done] == [type(None), OverLimit, OverLimit]
    assert await other.compute(lambda: "served") == "served"


def test_the_owner_decides_which_models_a_tenant_may_choose(tenant):
    def choose(model):
        return tenant.put("/api/agents/config", json={"analyzer_model": model})

    assert refused(choose("openai:dearest")) == (422, "analyzer_model")
    assert choose("openai:scripted").status_code == 200
    tenant.set("allowed_models=ollama:*, openai:small")
    assert [choose(m).status_code for m in ("openai:big", "ollama:a", "openai:small")] == [
        422,
        200,
        200,
    ]
    tenant.set("allowed_models=")
    assert tenant.get("/api/agents/config").json()["analyzer_model"] is None


def test_a_run_can_be_read_after_an_answer_of_many_chunks(server, monkeypatch):
    async def stream(request):
        if "<code>" in request.system:
            chunks = [f"<answer>{CLAIM}", *[" a"] * 10_000, "</answer>"]
            for item in (*chunks, Reply("".join(chunks), "complete", Usage())):
                yield item
        else:
            async for item in usual(request):
                yield item

    usual = server.script.stream
    monkeypatch.setattr(server.script, "stream", stream)
    with server.client(**OWNER) as client:
        answered = client.post("/api/chat", json={"query": "How is tax added?"}).json()
        run = client.get(f"/api/runs/{answered['run_id']}")
        assert (run.status_code, run.json()["result"]["answer"]) == (200, answered["answer"])
    assert "too many events" in run.json()["steps"][-1]["text"]


def test_an_empty_repo_is_an_absent_one(server):
    with server.client(**OWNER) as client:
        assert client.get("/api/source?file=shop/tax.py&repo=").status_code == 200


def test_a_server_on_a_full_disk_is_not_ready(server, monkeypatch):
    with server.client() as client:
        assert client.get("/api/ready").status_code == 200
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=4096))
        full = client.get("/api/ready")
    assert (full.status_code, full.json()["detail"]) == (503, "Unavailable: disk.")


async def test_a_worker_answers_probes():
    async def why_not_ready():
        return causes.pop()

    causes = [None, "Unavailable: Redis."]
    with closing(await serve_probes("127.0.0.1", 0, why_not_ready)) as probes:
        url = f"http://127.0.0.1:{probes.sockets[0].getsockname()[1]}/api/"
        async with httpx2.AsyncClient(base_url=url, trust_env=False) as client:
            replies = [await client.get(path) for path in ("health", "ready", "ready", "runs")]
    assert [reply.status_code for reply in replies] == [200, 503, 200, 404]
    assert replies[1].json() == {"detail": "Unavailable: Redis."}
