"""Tenants on the embedded default: SQLite, local indexes and no queue."""

from dataclasses import dataclass
from pathlib import Path

import pytest

from sleuth.server.http.access import Access
from sleuth.sources import Registered
from sleuth.state.tenants import Tenants, Terms
from tests.http.harness import events, refused, running, until
from tests.scripted import CLAIM, serving
from tests.tenants import isolation
from tests.tenants.harness import MARKS, Mcp, Model, Process, add_tenants, environment, sleuth

pytestmark = pytest.mark.xdist_group("tenants")
HELLO = {"query": "hello"}


@dataclass
class Site:
    env: dict
    server: Process
    model: Model
    keys: dict
    folder: Path

    def add(self, tenant, *options):
        repo = self.folder / "acme/shop"
        return sleuth(self.env, "tenant", "add", tenant, "--repo", repo, *options, "--json")["key"]


@pytest.fixture(scope="module")
def site(tmp_path_factory, embedding_folder):
    folder, model = tmp_path_factory.mktemp("site"), Model()
    with serving(model) as url:
        env = environment(url, home=folder / "home", embedding_model=embedding_folder)
        keys = add_tenants(env, folder)
        server = Process(env, folder / "log", "serve", "--port", 0)
        try:
            yield Site(env, server.ready(), model, keys, folder)
        finally:
            server.stop()


def test_two_tenants_never_see_a_line_of_each_other(site):
    isolation.check_no_line_crosses([site.server] * 2, site.keys, site.model)


def test_another_tenants_ids_are_unknown(site):
    isolation.check_foreign_ids_are_unknown(site.server, site.keys, site.model)


def test_every_data_route_needs_a_key(site):
    for key in (None, "sleuth_wrong"):
        with site.server.client(key) as client:
            paths = client.get("/openapi.json").json()["paths"] | {"/mcp": ["post"]}
            statuses = {(p, client.request(m, p).status_code) for p in paths for m in paths[p]}
            assert {p for p, status in statuses if status != 401} == {"/api/health", "/api/ready"}
            assert client.get("/api/health").json()["key_required"]


def test_an_mcp_session_is_its_tenants_alone(site):
    with site.server.client(site.keys["acme"]) as a, site.server.client(site.keys["globex"]) as b:
        mcp = Mcp(a)
        assert b.delete("/mcp", headers=mcp.headers).status_code == 404
        assert MARKS["acme"] in mcp.call("read", file="shop/tax.py")[1]


def test_settings_are_each_tenants_own(site):
    route, change = "/api/agents/config", {"response_language": "Welsh", "max_history_messages": 3}
    with site.server.client(site.keys["acme"]) as a, site.server.client(site.keys["globex"]) as b:
        assert a.put(route, json=change).json()["modified"] == ["max_history_messages"]
        assert refused(a.put(route, json={"analyzer_timeout": 1}))[0] == 422
        for client, told in ((a, True), (b, False)):
            client.post("/api/chat", json=HELLO)
            assert ("Reply in Welsh" in site.model.heard[-1]) == told
        assert "as globex likes it" in site.model.heard[-1]
        kept = a.post(f"{route}/reset").json()
        assert (kept["response_language"], kept["modified"]) == ("Welsh", [])
    assert not (site.folder / "home/settings.json").exists()


def test_an_email_keeps_conversations_apart(site):
    with site.server.client(site.keys["acme"]) as client:

        def talk(email, **more):
            body = {"message": "hello", "email": email, "company_id": "acme", **more}
            return client.post("/api/chat", json=body)

        one, two = (talk(f"{name}@acme.example").json()["conversation_id"] for name in "ab")
        assert one != two and talk(" A@Acme.example").json()["conversation_id"] == one
        assert refused(talk("b@acme.example", conversation_id=one)) == (404, "conversation_id")
        listed = client.get("/api/conversations", params={"email": "b@acme.example"}).json()
        assert [found["conversation_id"] for found in listed["conversations"]] == [two]
        client.post("/api/chat/new", json={"email": "a@acme.example"})
        assert talk("a@acme.example").json()["conversation_id"] not in (one, two)
        asked = talk("a@acme.example", message="which one?", ask_back=True).json()["run_id"]
        assert talk("b@acme.example", reply_to=asked).status_code == 404
        assert refused(talk("a\nb")) == (422, "email")
        assert refused(talk("a", query="goodbye"))[0] == 422
        assert refused(client.get("/api/examples?company_id=globex")) == (403, "company_id")


def test_limits_bind_one_tenant_and_say_when_to_come_back(site):
    with site.server.client(site.add("small", "--rate", 2)) as client:
        assert client.post("/api/chat", json=HELLO).status_code == 200
        assert client.post("/api/search", json={"query": "tax"}).status_code == 200
        over = client.post("/api/chat/stream", json=HELLO)
        assert over.status_code == 429 and 0 < int(over.headers["Retry-After"]) <= 60
        assert "2 requests a minute" in Mcp(client).call("query", code="print(1)")[1]

        small = sleuth(site.env, "tenant", "update", "small", "--rate", 0, "--tokens", 5, "--json")
        spent = client.get("/api/chat/history").json()["messages"][-1]["run_id"]
        usage = client.get(f"/api/runs/{spent}").json()["result"]["usage"]
        assert small["tokens_today"] == usage["input_tokens"] + usage["output_tokens"]
        over = client.post("/api/chat", json=HELLO)
        assert over.status_code == 429 and "5 tokens a day" in over.json()["detail"]
        assert client.post("/api/search", json={"query": "tax"}).status_code == 200
    with site.server.client(site.keys["acme"]) as client:
        assert client.post("/api/chat", json=HELLO).status_code == 200


def test_a_running_server_follows_changes_and_removal(site):
    old = site.add("brief", "--set", "max_rounds=2")
    with site.server.client(old) as client:
        with client.stream("POST", "/api/chat/stream", json={"query": "hold-change"}) as reply:
            stream = events(reply)
            site.model.holding("change")
            more = "--repo", site.folder / "globex/shop", "--tone", "in rhyme", "--rotate-key"
            new = sleuth(site.env, "tenant", "update", "brief", *more, "--json")["key"]
            assert client.get("/api/repositories").status_code == 401
            client.headers["Authorization"] = f"Bearer {new}"
            held = client.get("/api/repositories").json()["repositories"]
            assert [each["name"] for each in held] == ["shop", "shop-2"]
            site.model.let_go("change")
            assert list(stream)[-1]["result"]["answer"] == CLAIM
        body = {"query": "hold-removal", "repo": "shop"}
        with client.stream("POST", "/api/chat/stream", json=body) as reply:
            stream = events(reply)
            run_id = next(stream)["run_id"]
            site.model.holding("removal")
            assert any("in rhyme" in text for text in site.model.heard[-2:])
            sleuth(site.env, "tenant", "remove", "brief")
            assert list(stream)[-1]["type"] == "cancelled"
        site.model.let_go("removal")
        assert client.get("/api/repositories").status_code == 401
    with site.server.client(site.add("brief")) as client:
        assert client.get("/api/conversations").json() == {"conversations": []}
        assert client.get(f"/api/runs/{run_id}").status_code == 404
    stored = b"".join(path.read_bytes() for path in site.folder.glob("home/state.db*"))
    assert not any(key.encode() in stored for key in (old, new, *site.keys.values()))


def test_a_tenants_successor_and_the_servers_keys_get_nothing_of_it(tmp_path, repo, monkeypatch):
    monkeypatch.setenv("SLEUTH_API_KEYS", "the-operators")
    terms = Terms(repositories=[Registered("shop", str(repo), "shop")])
    with running(tmp_path, access=Access.for_address("127.0.0.1")) as server:
        tenants = Tenants(server.runtime.services.database())
        for _ in range(2):
            key = tenants.add("default", terms)[1]
            with server.client(Authorization=f"Bearer {key}") as client:
                client.put("/api/agents/config", json={"persist_history": False})
                client.post("/api/chat", json=HELLO)
                assert client.get("/api/chat/history").json()["total_messages"] == 2
            with server.client(Authorization="Bearer the-operators") as client:
                assert "another SLEUTH_TENANT" in client.get("/api/conversations").json()["detail"]
            tenants.remove("default")


def test_a_repository_that_is_lost_or_taken_away_goes_alone(tmp_path, repo, some_provider):
    shop, lost = Registered("shop", str(repo), "shop"), Registered("lost", f"{repo}-moved", "lost")
    with running(tmp_path) as server:
        tenants = Tenants(server.runtime.services.database())
        key = tenants.add("acme", Terms(repositories=[shop, lost], settings={"model": "openai:x"}))[
            1
        ]
        with server.client(Authorization=f"Bearer {key}") as client:
            assert client.get("/api/repositories/lost").json()["index"]["status"] == "failed"
            asked = [
                client.post("/api/chat", json={"query": "tax?", "repo": r})
                for r in ("shop", "lost")
            ]
            assert asked[0].json()["answer"] == CLAIM and "There is no folder" in asked[1].text
            tenants.update("acme", lambda _: Terms(repositories=[lost]))
            assert client.get(f"/api/runs/{asked[0].json()['run_id']}").status_code == 404


def test_an_open_server_locks_with_its_first_tenant_and_stays_locked(tmp_path, repo, closed_url):
    env = environment(closed_url, home=tmp_path / "home", embedding_model="none")
    server = Process(env, tmp_path / "log", "serve", "--port", 0, "--repo", repo)
    try:
        with server.ready().client() as client:
            assert client.get("/api/repositories").status_code == 200
            key = sleuth(env, "tenant", "add", "first", "--json")["key"]
            assert client.get("/api/repositories").status_code == 401
            assert until(lambda: client.get("/api/health").json()["key_required"])
            own = client.get("/api/repositories", headers={"Authorization": f"Bearer {key}"})
            assert own.json() == {"repositories": []}
            sleuth(env, "tenant", "remove", "first")
            assert client.get("/api/repositories").status_code == 401
    finally:
        server.stop()
