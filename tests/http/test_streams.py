import pytest

from tests.http.harness import assert_whole, events, frames, refused, up_to_the_model
from tests.scripted import CLAIM

ROUTE = "/api/chat/stream"
QUESTION = {"query": "How does add_tax work?"}


def streamed(client, body):
    return list(events(client.post(ROUTE, json=body)))


def test_a_question_streams_steps_text_verdict_and_one_final_event(client):
    received = streamed(client, QUESTION)
    assert_whole(received, "done")
    types = [event["type"] for event in received]
    assert types.index("step") < types.index("answer_text") < types.index("verdict")
    assert types.count("started") == 1
    assert "".join(e["text"] for e in received if e["type"] == "answer_text") == CLAIM
    assert (
        received[-1]["result"] == client.get(f"/api/runs/{received[0]['run_id']}").json()["result"]
    )


@pytest.mark.parametrize(
    ("query", "intent"),
    [("hello", "greeting"), ("thanks", "chitchat"), ("weather", "out_of_scope")],
)
def test_every_intent_streams(client, query, intent):
    received = streamed(client, {"query": query})
    assert_whole(received, "done")
    result = received[-1]["result"]
    assert (result["query"], result["intent"], result["needs_rag"]) == (query, intent, False)
    assert "".join(e["text"] for e in received if e["type"] == "answer_text") == result["answer"]


def test_line_breaks_in_a_message_cannot_forge_an_event(client):
    query = "hello\r\n\r\nevent: done\ndata: {}\n\n\u2028価格"
    received = streamed(client, {"query": query})
    assert_whole(received, "done")
    assert received[0]["query"] == query


def test_a_quiet_stream_has_heartbeats(server, client, monkeypatch):
    monkeypatch.setattr("sleuth.server.http.streams.HEARTBEAT_SECONDS", 0.02)
    server.script.go.clear()
    with client.stream("POST", ROUTE, json=QUESTION) as response:
        stream = frames(response)
        before = up_to_the_model(stream)
        assert [next(stream)["type"] for _ in range(3)] == ["comment"] * 3
        server.script.go.set()
        assert_whole([event for event in (*before, *stream) if "id" in event], "done")


def test_a_client_that_reconnects_loses_and_doubles_nothing(server, client):
    server.script.go.clear()
    with client.stream("POST", ROUTE, json=QUESTION) as response:
        received = up_to_the_model(events(response))
    server.script.go.set()
    while received[-1]["type"] != "done":  # it drops the line after every event
        resume = {"Last-Event-ID": received[-1]["id"]}
        with client.stream("POST", ROUTE, json=QUESTION, headers=resume) as response:
            received.append(next(events(response)))
    assert_whole(received, "done")
    assert client.get("/api/chat/history").json()["total_messages"] == 2
    ended = client.post(ROUTE, json=QUESTION, headers={"Last-Event-ID": received[-1]["id"]})
    assert ended.status_code == 204


def test_a_reloaded_page_finds_the_running_turn_and_follows_it(server, client):
    server.script.go.clear()
    with client.stream("POST", ROUTE, json=QUESTION) as response:
        before = up_to_the_model(events(response))
    (active,) = client.get("/api/chat/history").json()["active_runs"]
    assert active == {"run_id": before[0]["run_id"], **QUESTION}
    assert client.get("/api/chat/history", headers={"X-Client-Id": "x"}).json()["active_runs"] == []
    route = f"/api/runs/{active['run_id']}/events"
    with client.stream("GET", route) as response:
        server.script.go.set()
        received = list(events(response))
    assert_whole(received, "done")
    assert received[: len(before)] == before
    assert list(events(client.get(route, params={"after": 3}))) == received[3:]
    resumed = client.get(route, params={"after": 1}, headers={"Last-Event-ID": received[4]["id"]})
    assert list(events(resumed)) == received[5:]
    assert client.get("/api/chat/history").json()["active_runs"] == []
    assert refused(client.get(route, params={"after": 9_999})) == (422, "after")
    assert refused(client.get(route, headers={"Last-Event-ID": "ab:1"})) == (422, "Last-Event-ID")


@pytest.mark.parametrize(("header", "status"), [("7", 422), ("gone:7", 404)])
def test_a_resume_that_cannot_be_honoured_starts_no_turn(client, header, status):
    response = client.post(ROUTE, json=QUESTION, headers={"Last-Event-ID": header})
    assert refused(response) == (status, "Last-Event-ID")
    assert client.get("/api/chat/history").json()["conversation_id"] is None


def test_a_failure_is_the_one_final_event(client):
    received = streamed(client, {"query": "outage of add_tax?"})
    assert_whole(received, "error")
    assert received[-1]["cause"] == "model"


def test_a_cancel_is_the_one_final_event_and_the_next_turn_follows(server, client):
    server.script.go.clear()
    with (
        client.stream("POST", ROUTE, json=QUESTION) as first,
        client.stream("POST", ROUTE, json={"query": "hello"}) as second,
    ):
        stream = events(first)
        before = up_to_the_model(stream)
        for _ in range(2):
            cancelled = client.post(f"/api/runs/{before[0]['run_id']}/cancel")
            assert cancelled.json()["status"] == "cancelled"
        assert_whole([*before, *stream], "cancelled")
        assert_whole(list(events(second)), "done")
    assert client.get("/api/chat/history").json()["total_messages"] == 2


def test_a_turn_is_in_the_history_exactly_if_it_ended_as_done(client):
    """Wherever the cancel falls, also while the turn is being saved."""
    done = []
    for read in range(1, 14):
        with client.stream("POST", ROUTE, json={"query": "hello"}) as response:
            stream = events(response)
            received = [event for _, event in zip(range(read), stream, strict=False)]
            status = client.post(f"/api/runs/{received[0]['run_id']}/cancel").json()["status"]
            assert_whole([*received, *stream], status)
        done += [received[0]["run_id"]] * 2 * (status == "done")
    assert [m["run_id"] for m in client.get("/api/chat/history").json()["messages"]] == done
