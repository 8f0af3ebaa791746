from concurrent.futures import ThreadPoolExecutor

from sleuth.runs.runner import RunLimits
from tests.http.harness import events, refused, running, until, up_to_the_model
from tests.scripted import ANSWER, CLAIM, PROGRAM
from tests.state.test_runs import silence

QUESTION = {"query": "How does add_tax work?"}


def said(client, **where):
    messages = client.get("/api/chat/history", params=where).json()["messages"]
    return [message["content"] for message in messages if message["role"] == "user"]


def test_a_question_gets_a_judged_answer_with_its_sources(server, client):
    server.script.replies = [PROGRAM, ANSWER]
    reply = client.post("/api/chat", json=QUESTION | {"include_debug": True}).json()
    assert (reply["query"], reply["answer"]) == (QUESTION["query"], CLAIM)
    assert (reply["intent"], reply["needs_rag"], reply["rewritten_query"]) == (
        "question",
        True,
        None,
    )
    assert (reply["verdict"]["valid"], reply["sandbox"], reply["iterations"]) == (True, "monty", 1)
    assert reply["usage"]["input_tokens"] > 0
    assert reply["debug"]["intent"] == "question"
    (source,) = reply["sources"]
    assert (source["file"], source["start_line"], source["verified"]) == ("shop/tax.py", 11, True)
    assert "def add_tax" in source["text"]

    history = client.get("/api/chat/history").json()
    assert (history["total_messages"], history["has_summary"]) == (2, False)
    assert history["conversation_id"] == reply["conversation_id"]
    assert history["messages"][1]["sources"] == reply["sources"]
    run = client.get(f"/api/runs/{reply['run_id']}").json()
    assert (run["status"], run["result"]) == ("done", reply)
    assert [step["round"] for step in run["steps"] if step["type"] == "code"] == [1]


def test_search_options_and_the_selection_reach_the_opening_query(client):
    options = {"search_type": "lexical", "alpha": 0.25, "include_debug": True}
    editor = {"file": "shop/tax.py", "selection": {"start_line": 7, "end_line": 8}}
    body = {"query": "What is charged?", "filters": {"file": "shop/payments.py"}}
    reply = client.post("/api/chat", json=body | options | editor).json()
    retrieval = reply["debug"]["retrieval"]
    assert (retrieval["mode"], retrieval["alpha"]) == ("lexical", 0.25)
    found = {(scope["file"], scope["name"]) for scope in reply["context"]}
    assert {("shop/tax.py", "rate"), ("shop/payments.py", "charge")} <= found


def test_each_client_has_its_own_current_conversation(server, client):
    first = client.post("/api/chat", json={"query": "hello one"}).json()["conversation_id"]
    client.post("/api/chat", json={"query": "hello other"}, headers={"X-Client-Id": "other"})
    client.post("/api/chat", json={"query": "hello two"})
    assert said(client) == ["hello one", "hello two"]

    assert client.post("/api/chat/new").json() == {"success": True}
    assert said(client) == []
    client.post("/api/chat", json={"query": "hello anew"})
    client.post("/api/chat", json={"query": "hello three", "conversation_id": first})
    assert said(client) == ["hello anew"]
    assert said(client, conversation_id=first) == ["hello one", "hello two", "hello three"]
    listed = client.get("/api/conversations").json()["conversations"]
    assert [(c["title"], c["is_current"]) for c in listed] == [
        ("hello one", False),
        ("hello anew", True),
    ]

    assert client.delete(f"/api/conversations/{first}").json() == {"success": True}
    assert refused(client.get(f"/api/conversations/{first}")) == (404, "conversation_id")


def test_first_messages_sent_at_once_share_one_conversation(client):
    with ThreadPoolExecutor(6) as pool:
        replies = pool.map(
            lambda n: client.post("/api/chat", json={"query": f"hello {n}"}), "abcdef"
        )
        assert len({reply.json()["conversation_id"] for reply in replies}) == 1
    assert sorted(said(client)) == [f"hello {n}" for n in "abcdef"]


def test_a_providers_failure_is_a_502_and_leaves_the_history_whole(client):
    client.post("/api/chat", json={"query": "hello"})
    failed = client.post("/api/chat", json={"query": "outage of add_tax?"})
    assert failed.status_code == 502
    assert "overloaded" in failed.json()["detail"]
    run = client.get(f"/api/runs/{failed.json()['run_id']}").json()
    assert (run["status"], run["error"]) == ("failed", failed.json()["detail"])
    assert client.post("/api/chat", json=QUESTION).status_code == 200
    assert said(client) == ["hello", QUESTION["query"]]


def test_a_cancelled_question_is_a_409_and_is_not_in_the_history(server, client):
    server.script.go.clear()
    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(client.post, "/api/chat", json=QUESTION)
        (active,) = until(lambda: client.get("/api/chat/history").json()["active_runs"])
        conversation = client.get("/api/chat/history").json()["conversation_id"]
        assert refused(client.delete(f"/api/conversations/{conversation}"))[0] == 409
        assert client.post(f"/api/runs/{active['run_id']}/cancel").json()["status"] == "cancelled"
        assert asking.result().status_code == 409
    assert said(client) == []


def test_overload_is_a_429_that_passes(tmp_path):
    with (
        running(tmp_path, limits=RunLimits(running=1, queued=0)) as server,
        server.client() as client,
    ):
        server.script.go.clear()
        with client.stream("POST", "/api/chat/stream", json=QUESTION) as response:
            stream = events(response)
            up_to_the_model(stream)
            for route in ("/api/chat", "/api/chat/stream"):
                crowded = client.post(route, json=QUESTION)
                assert (crowded.status_code, crowded.headers["Retry-After"]) == (429, "2")
            server.script.go.set()
            list(stream)
        assert client.post("/api/chat", json=QUESTION).status_code == 200


def test_two_repositories_with_no_model_and_a_restart(tmp_path):
    with running(tmp_path, ("a", "b"), model=None) as server, server.client() as client:
        (server.folders[1] / "only.py").write_text("def only_in_b():\n    pass\n")
        assert refused(client.post("/api/chat", json=QUESTION)) == (422, "repo")
        reply = client.post("/api/chat", json={"query": "only_in_b", "repo": "b"}).json()
        assert (reply["answer"], reply["sources"][0]["file"]) == (None, "only.py")
        assert said(client, repo="a") == []
        again = {"query": "rate", "conversation_id": reply["conversation_id"]}
        assert client.post("/api/chat", json=again).status_code == 200
        wrong = client.post("/api/chat", json=again | {"repo": "a"})
        assert refused(wrong) == (404, "conversation_id")
    run = f"/api/runs/{reply['run_id']}"
    with running(tmp_path, ("b",), model=None) as server, server.client() as client:
        assert said(client) == ["only_in_b", "rate"]
        assert client.get(run).json()["result"] == reply
        assert refused(client.get(run[:-1])) == (404, "run_id")
        assert refused(client.get(f"{run}/events")) == (404, "run_id")
    with running(tmp_path, ("a",), model=None) as server, server.client() as client:
        assert refused(client.get(run)) == (404, "run_id")


def test_settings_change_in_part_and_reset_to_the_profile(client):
    route = "/api/agents/config"
    before = client.get(route).json()
    assert client.put(route, json=before).json() == before
    changed = client.put(route, json={"query_rewriting": {"num_rewrites": 3}}).json()
    assert changed["query_rewriting"] == {"enabled": True, "num_rewrites": 3}
    assert changed["modified"] == ["query_rewriting.num_rewrites"]

    for change, field in [
        ({"debug_default": True, "max_history_messages": 51}, "max_history_messages"),
        ({"query_rewriting": {"num_rewrites": True}}, "query_rewriting.num_rewrites"),
        ({"prompt_greeting": "{% if %}"}, "prompt_greeting"),
        ({"store_url": "bolt://elsewhere"}, "store_url"),
    ]:
        assert refused(client.put(route, json=change)) == (422, field)
    assert client.get(route).json() == changed

    client.put(route, json={"debug_default": True})
    assert client.post("/api/chat", json={"query": "hello"}).json()["debug"]["intent"] == "greeting"
    assert client.post(f"{route}/reset").json() == before
    defaults = client.get("/api/agents/defaults").json()
    assert defaults["profiles"]["faq_support"]["max_history_messages"] == 15
    assert "greeted" in defaults["prompts"]["prompt_greeting"]


def test_a_turn_in_flight_when_the_server_stops_gets_503(tmp_path):
    with ThreadPoolExecutor(1) as pool, running(tmp_path) as server, server.client() as client:
        server.script.go.clear()
        sender = server.client()
        sent = pool.submit(sender.post, "/api/chat", json=QUESTION)
        until(lambda: client.get("/api/chat/history").json()["active_runs"])
    sender.close()
    assert sent.result().status_code == 503
    assert "stopping" in sent.result().json()["detail"]


def test_a_run_whose_process_was_killed_can_be_cancelled_and_later_reads_as_failed(server, client):
    services = server.runtime.services
    for run_id in ("just-killed", "killed-before"):
        services.runs().start(run_id, server.runtime.repositories.get(None).label, "?", None)
    silence(services.database(), "killed-before")
    assert client.post("/api/runs/just-killed/cancel").json()["status"] == "cancelled"
    dead = client.get("/api/runs/killed-before").json()
    assert (dead["status"], dead["error"]) == ("failed", "Its process ended before it did.")


def test_a_turn_may_start_its_conversation_and_a_failed_question_stays_readable(client):
    first = client.post("/api/chat", json={"query": "hello"}).json()["conversation_id"]
    both = {"query": "hello", "new_conversation": True, "conversation_id": first}
    assert refused(client.post("/api/chat", json=both)) == (422, "new_conversation")
    failed = client.post("/api/chat", json={"query": "outage", "new_conversation": True}).json()
    new, old = client.get("/api/conversations").json()["conversations"]
    assert (new["title"], new["total_messages"], old["conversation_id"]) == ("outage", 0, first)
    assert client.get("/api/conversations?offset=1").json()["conversations"] == [old]
    history = client.get("/api/chat/history").json()
    assert history["unanswered"] == {"run_id": failed["run_id"], "query": "outage"}
    assert client.get(f"/api/conversations/{first}").json()["unanswered"] is None
