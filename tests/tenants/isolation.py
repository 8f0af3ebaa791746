"""Checks that hold for tenants on one process and on a cluster alike."""

import re
from concurrent.futures import ThreadPoolExecutor

from tests.http.harness import events
from tests.scripted import CLAIM
from tests.tenants.harness import EVERY_QUERY, MARKS, Mcp

_FILE = {"file": "shop/tax.py"}


def use_everything(client, tenant):
    """What each way to read code gives the tenant, and what it may be given besides."""
    seen, who = {}, {"email": f"reader@{tenant}.example"}
    asked = client.post("/api/chat", json={"message": "Run every query on add_tax", **who})
    result = asked.json()
    assert (result["answer"], result["iterations"]) == (CLAIM, 1), result
    with client.stream("POST", "/api/chat/stream", json={"query": "And add_tax?", **who}) as reply:
        seen["stream"] = repr(list(events(reply)))
    run, talk = f"/api/runs/{result['run_id']}", f"/api/conversations/{result['conversation_id']}"
    steps = client.get(run).json()["steps"]
    assert [step["error"] for step in steps if step["type"] == "results"] == [None, None]
    for path in (run, f"{run}/events", talk, "/api/examples"):
        seen[path] = client.get(path).text
    seen["chat"], seen["history"] = asked.text, client.get("/api/chat/history", params=who).text
    for path in ("/api/source", "/api/render/source"):
        seen[path] = client.get(path, params=_FILE).text
    for mode in ("hybrid", "semantic", "lexical"):
        body = {"query": "tax", "search_type": mode, "top_k": 50}
        seen[mode] = client.post("/api/search", json=body).text
    cited = {"kind": "lines", "verified": True, "start_line": 18, "end_line": 19, **_FILE}
    seen["calls"] = client.post("/api/calls", json={"citations": [cited]}).text
    mcp = Mcp(client)
    for tool, arguments in {
        "query": {"code": EVERY_QUERY},
        "search": {"text": "tax", "top_k": 50},
        "read": _FILE,
        "ask": {"question": "What does add_tax do?"},
    }.items():
        failed, seen[f"mcp {tool}"] = mcp.call(tool, **arguments)
        assert not failed, seen[f"mcp {tool}"]
    besides = [seen.pop("/api/examples"), seen.pop("mcp ask"), mcp.call("examples")[1]]
    besides += [client.get("/api/repositories").text, client.get("/api/conversations").text]
    return seen, besides


def check_no_line_crosses(servers, keys, model):
    """Both tenants at once, on each server, so that each also meets what the other has cached."""
    before = len(model.heard)

    def visit(server, tenant):
        with server.client(keys[tenant]) as client:
            seen, besides = use_everything(client, tenant)
        (other,) = (mark for name, mark in MARKS.items() if name != tenant)
        assert [way for way, text in seen.items() if MARKS[tenant] not in _unasked(text)] == []
        assert [text for text in [*seen.values(), *besides] if other in _unasked(text)] == []

    with ThreadPoolExecutor() as pool:
        for server in servers:
            list(pool.map(visit, [server] * 2, MARKS))
    research = [_unasked(text) for text in model.heard[before:] if "<code>" in text]
    assert len(research) >= 12
    for request in research:
        (tenant,) = (name for name, mark in MARKS.items() if mark in request)
        assert re.findall(r"answering for (\w+) Ltd", request) == [tenant.title()]
        assert re.findall(r"as (\w+) likes it", request) == [tenant]


def check_foreign_ids_are_unknown(server, keys, model):
    with server.client(keys["acme"]) as own, server.client(keys["globex"]) as other:
        waiting = own.post("/api/chat", json={"query": "which add_tax?", "ask_back": True}).json()
        name = f"foreign{len(model.heard)}"
        with own.stream("POST", "/api/chat/stream", json={"query": f"hold-{name}"}) as reply:
            going = next(events(reply))
        model.holding(name)
        talk, hello = going["conversation_id"], {"query": "hello"}
        replies = [
            other.get(f"/api/conversations/{talk}"),
            other.delete(f"/api/conversations/{talk}"),
            other.get("/api/chat/history", params={"conversation_id": talk}),
            other.post("/api/chat", json=hello | {"conversation_id": talk}),
            other.post("/api/chat/stream", json=hello | {"conversation_id": talk}),
            other.get("/api/source", params={"file": f"{MARKS['acme']}.md"}),
        ]
        mcp = Mcp(other)
        for run_id in (waiting["run_id"], going["run_id"]):
            replies += [
                other.get(f"/api/runs/{run_id}"),
                other.get(f"/api/runs/{run_id}/events"),
                other.post(f"/api/runs/{run_id}/cancel"),
                other.put(f"/api/runs/{run_id}/mark", json={"mark": "bad"}),
                other.post("/api/chat", json={"query": "1", "reply_to": run_id}),
                other.post(
                    "/api/chat/stream", json=hello, headers={"Last-Event-ID": f"{run_id}:1"}
                ),
            ]
            assert mcp.call("ask", run_id=run_id)[0]
            assert mcp.call("ask", question="1", reply_to=run_id)[0]
            assert mcp.call("mark", run_id=run_id, mark="bad")[0]
        assert mcp.call("ask", question="hello", conversation_id=talk)[0]
        assert [(r.url.path, r.status_code) for r in replies if r.status_code != 404] == []
        assert going["run_id"] not in other.get("/api/conversations").text
        assert other.post("/api/chat", json=hello | {"company_id": "acme"}).status_code == 403

        model.let_go(name)
        assert "event: done" in own.get(f"/api/runs/{going['run_id']}/events").text
        answered = own.post("/api/chat", json={"query": "1", "reply_to": waiting["run_id"]})
        assert answered.json()["answer"] == CLAIM


def _unasked(text):
    """Without the program's own search, which names both marks."""
    return text.replace(" ".join(MARKS.values()), "")
