from tests.http.harness import events, refused, running
from tests.research.test_asking_back import ASK, QUESTION
from tests.research.test_deep import SPLIT
from tests.scripted import ANSWER, CLAIM, COMPLETE, PROGRAM


def test_a_reply_works_after_a_restart_and_only_once(tmp_path):
    with running(tmp_path) as server, server.client() as client:
        server.script.replies += [PROGRAM, ASK]
        response = client.post("/api/chat", json={"query": QUESTION, "ask_back": True})
        asked = response.json()
        run = f"/api/runs/{asked['run_id']}"
        assert asked["ask"] == {"question": "Which?", "options": ["The shop's", "Mine"]}
        assert client.get(run).json()["status"] == "waiting"
        sent = [response, client.get(run), client.get(f"{run}/events")]
    with running(tmp_path) as server, server.client() as client:
        sent += [client.post(f"{run}/cancel"), client.get("/api/chat/history")]
        assert sent[-2].json()["status"] == "waiting"
        message = sent[-1].json()["messages"][-1]
        assert (message["ask"], message["waiting"]) == (asked["ask"], True)
        assert [each.url for each in sent if "checkpoint" in each.text] == []

        reply = {"query": "2", "reply_to": asked["run_id"]}
        result = client.post("/api/chat", json=reply, headers={"X-Client-Id": "other"}).json()
        assert (result["answer"], result["conversation_id"]) == (CLAIM, asked["conversation_id"])
        assert client.get(run).json()["status"] == "answered"
        assert client.get(f"/api/runs/{result['run_id']}").json()["query"] == QUESTION
        for route in ("/api/chat", "/api/chat/stream"):
            assert refused(client.post(route, json=reply)) == (409, "reply_to")
            assert refused(client.post(route, json=reply | {"reply_to": "no"})) == (404, "reply_to")


def test_a_deep_run_streams_its_split_and_can_be_read(server, client):
    server.script.replies = [SPLIT, COMPLETE, COMPLETE]
    body = {"query": "What does add_tax do?", "deep": True}
    with client.stream("POST", "/api/chat/stream", json=body) as response:
        received = list(events(response))
    (split,) = (event for event in received if event["type"] == "split")
    assert [specialist for specialist, _ in split["parts"]] == ["search", "graph"]
    steps = client.get(f"/api/runs/{received[0]['run_id']}").json()["steps"]
    assert {"type": "split", "parts": split["parts"]} in steps


def test_tools_can_be_chosen(server, client):
    server.script.replies = [[("read", '{"name": "add_tax"}')], CLAIM]
    result = client.post("/api/chat", json={"query": QUESTION, "mode": "tools"}).json()
    assert (result["answer"], result["iterations"], result["sandbox"]) == (CLAIM, 1, None)
    assert refused(client.post("/api/chat", json={"query": "?", "mode": "hybrid"})) == (422, "mode")


def test_a_mark_shows_on_the_run_and_its_message_and_rules_its_example(server, client):
    def taught():
        server.script.replies = [PROGRAM, ANSWER]
        client.post("/api/chat/new", json={})
        return client.post("/api/chat", json={"query": QUESTION}).json()["run_id"]

    def examples():
        return [(e["run_id"], e["good"]) for e in client.get("/api/examples").json()["examples"]]

    run_id = taught()
    run = f"/api/runs/{run_id}"
    for mark, left in (("good", [(run_id, True)]), (None, [(run_id, False)]), ("bad", [])):
        assert client.put(f"{run}/mark", json={"mark": mark}).json() == {"mark": mark}
        assert client.get(run).json()["mark"] == mark
        assert client.get("/api/chat/history").json()["messages"][-1]["mark"] == mark
        assert examples() == left
    assert refused(client.put(f"{run}/mark", json={})) == (422, "mark")
    assert refused(client.put(f"{run[:-1]}/mark", json={"mark": "good"})) == (404, "run_id")
    taught()
    assert (client.delete("/api/examples").json()["removed"], examples()) == (1, [])
