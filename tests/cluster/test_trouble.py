"""Processes that die, freeze or are told to stop, and services that go away."""

import signal
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from tests.cluster.test_sharing import begin, follow
from tests.http.harness import FINAL, assert_whole, events, until, up_to_the_model
from tests.scripted import CLAIM
from tests.tenants.harness import sleuth

pytestmark = pytest.mark.xdist_group("cluster")


def assert_one_answer(received):
    numbers = [int(event["id"].partition(":")[2]) for event in received]
    assert numbers == sorted(set(numbers))
    assert [event["type"] for event in received if event["type"] in FINAL] == ["done"], received
    assert received[-1]["result"]["answer"] == CLAIM


def history(client, email):
    messages = client.get("/api/chat/history", params={"email": email}).json()["messages"]
    return [message["content"] for message in messages]


def test_a_killed_workers_question_is_answered_once_and_in_order(cluster):
    body = {"query": "hold-kill", "email": "kill"}
    with cluster.client() as client, client.stream("POST", "/api/chat/stream", json=body) as reply:
        stream = events(reply)
        received = [next(stream)]
        run_id = received[0]["run_id"]
        later = begin(client, "add_tax, later", email="kill")["run_id"]
        cluster.model.holding("kill")
        cluster.worker_of(run_id).kill()
        cluster.model.holding("kill", times=2)
        cluster.model.let_go("kill")
        received += stream
        assert_one_answer(received)
        assert any("begins again" in event.get("text", "") for event in received)
        assert_whole(follow(client, later), "done")
        assert history(client, "kill") == ["hold-kill", CLAIM, "add_tax, later", CLAIM]
    saved = sleuth(cluster.env | {"SLEUTH_TENANT": "acme"}, "runs", "show", run_id, "--json")
    assert saved["status"] == "done"
    assert [event["type"] for event in saved["events"]].count("started") == 1


def test_a_frozen_worker_that_wakes_saves_nothing_more(cluster):
    with cluster.client() as client:
        body = {"query": "which one? hold-freeze", "email": "freeze", "ask_back": True}
        asked = client.post("/api/chat", json=body).json()
        run_id = begin(client, "1", reply_to=asked["run_id"])["run_id"]
        cluster.model.holding("freeze")
        frozen = cluster.worker_of(run_id)
        frozen.process.send_signal(signal.SIGSTOP)
        try:
            cluster.model.let_go("freeze")
            assert_one_answer(follow(client, run_id))
        finally:
            frozen.process.send_signal(signal.SIGCONT)
        until(lambda: any(e.get("run_id") == run_id and "ms" in e for e in frozen.lines()))
        assert_one_answer(follow(client, run_id))
        assert history(client, "freeze")[2:] == ["The shop's", CLAIM]
        assert client.get(f"/api/runs/{asked['run_id']}").json()["status"] == "answered"


def test_a_worker_that_is_stopped_hands_back_an_evaluation_whose_replies_are_not_paid_twice(
    cluster,
):
    batch = {"questions": [{"question": "hold-stop"}]}
    with cluster.client() as client:
        job = client.post("/api/jobs/evaluation", json=batch).json()
        cluster.model.holding("stop")
        assert cluster.worker_of(job["job_id"]).stop() == 0
        cluster.model.let_go("stop")
        ended = cluster.ended(client, job)
    assert (ended["status"], ended["attempts"]) == ("done", 2)
    first_calls = [t for t in cluster.model.heard if "hold-stop" in t and "An opening query" in t]
    assert len(first_calls) == 3  # the program once, and the held answer twice


def test_a_client_of_a_killed_api_process_resumes_on_the_other(cluster):
    body = {"query": "hold-api", "email": "api"}
    with cluster.client(0) as one, one.stream("POST", "/api/chat/stream", json=body) as reply:
        stream = events(reply)
        received = up_to_the_model(stream)
        cluster.apis[0].kill()
        with pytest.raises(httpx2.TransportError):
            for event in stream:
                received.append(event)
    resume = {"Last-Event-ID": received[-1]["id"]}
    with (
        cluster.client(1) as two,
        two.stream("POST", "/api/chat/stream", json=body, headers=resume) as reply,
    ):
        cluster.model.let_go("api")
        received += events(reply)
        assert_whole(received, "done")
        assert history(two, "api") == ["hold-api", CLAIM]


def test_an_api_process_that_is_stopped_finishes_what_cannot_resume(cluster):
    api, body = cluster.apis[1], {"query": "hold-drain"}
    with cluster.client(1) as client, ThreadPoolExecutor() as pool:
        whole = pool.submit(client.post, "/api/chat", json=body | {"email": "whole"})
        with client.stream("POST", "/api/chat/stream", json=body | {"email": "part"}) as reply:
            cluster.model.holding("drain", times=2)
            api.process.terminate()
            received = list(events(reply))
        assert received[-1]["type"] not in FINAL
        cluster.model.let_go("drain")
        assert whole.result().json()["answer"] == CLAIM
    assert api.process.wait(60) == 0
    with cluster.client(0) as client:
        assert_whole(follow(client, received[0]["run_id"]), "done")


@pytest.mark.parametrize("service", ["Redis", "PostgreSQL", "Neo4j"])
def test_a_stopped_service_is_named_and_costs_no_accepted_question(cluster, service):
    name = service.lower()
    asked = [f"hold-{name}", "add_tax, queued"]
    processes = [each.process.pid for each in (*cluster.apis, *cluster.workers)]
    with cluster.client(0) as one, cluster.client(1) as two:
        runs = [begin(one, text, email=name)["run_id"] for text in asked]
        cluster.model.holding(name)
        cluster.service(service, "stop")
        try:
            cluster.model.let_go(name)
            for client in (one, two):
                for route in ("/api/chat", "/api/chat/stream"):
                    reply = client.post(route, json={"query": "refused", "email": name}, timeout=10)
                    assert reply.status_code == 503 and service in reply.json()["detail"]
                ready = client.get("/api/ready", timeout=10)
                assert ready.status_code == 503 and service in ready.json()["detail"]
                assert client.get("/api/health").status_code == 200
        finally:
            cluster.service(service, "start")
        for client in (one, two):
            until(lambda client=client: client.get("/api/ready").status_code == 200)
        for run_id in runs:
            assert_one_answer(received := follow(two, run_id))
            assert [note for note in received[-1]["result"]["notes"] if service in note] == []
        after = one.post("/api/chat", json={"query": "add_tax, after", "email": name})
        assert after.json()["answer"] == CLAIM
        assert history(two, name)[::2] == [*asked, "add_tax, after"]
    running = [each.process for each in (*cluster.apis, *cluster.workers)]
    assert [process.pid for process in running if process.poll() is None] == processes
