"""A cluster in which nothing fails."""

import csv
import io
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.http.harness import assert_whole, events, refused
from tests.scripted import CLAIM
from tests.tenants import isolation
from tests.tenants.harness import Process, marked_repository, sleuth

pytestmark = pytest.mark.xdist_group("cluster")


def begin(client, query, **more):
    with client.stream("POST", "/api/chat/stream", json={"query": query, **more}) as reply:
        return next(events(reply))


def follow(client, run_id):
    with client.stream("GET", f"/api/runs/{run_id}/events") as reply:
        return list(events(reply))


def test_two_tenants_never_see_a_line_of_each_other(cluster):
    isolation.check_no_line_crosses(cluster.apis, cluster.keys, cluster.model)


def test_another_tenants_ids_are_unknown(cluster):
    isolation.check_foreign_ids_are_unknown(cluster.apis[0], cluster.keys, cluster.model)


def test_turns_keep_their_order_over_processes_and_can_be_cancelled(cluster):
    who, asked = {"email": "order"}, ["hold-order 0", "add_tax 1", "add_tax 2", "add_tax 3"]
    with cluster.client(0) as one, cluster.client(1) as two:
        runs = [begin((one, two)[n % 2], text, **who)["run_id"] for n, text in enumerate(asked)]
        cluster.model.holding("order")
        assert one.post("/api/chat", json={"query": "hello", "email": "free"}).status_code == 200
        waiting = two.get("/api/chat/history", params=who).json()
        assert [run["run_id"] for run in waiting["active_runs"]] == runs
        statuses = [one.get(f"/api/runs/{run}").json()["status"] for run in runs]
        assert statuses == ["running", "queued", "queued", "queued"]
        assert one.delete(f"/api/conversations/{waiting['conversation_id']}").status_code == 409
        assert two.post(f"/api/runs/{runs[2]}/cancel").json()["status"] == "cancelled"
        cluster.model.let_go("order")
        assert_whole(follow(one, runs[3]), "done")
        assert_whole(follow(one, runs[2]), "cancelled")

        running = begin(one, "hold-cancel", **who)["run_id"]
        cluster.model.holding("cancel")
        assert two.post(f"/api/runs/{running}/cancel").json()["status"] == "cancelled"
        cluster.model.let_go("cancel")
        messages = one.get("/api/chat/history", params=who).json()["messages"]
        assert [each["content"] for each in messages[::2]] == [asked[0], asked[1], asked[3]]


def test_first_messages_at_once_share_one_conversation(cluster):
    def greet(number):
        with cluster.client(number % 2) as client:
            return client.post("/api/chat", json={"query": "hello", "email": "rush"}).json()

    with ThreadPoolExecutor(6) as pool:
        assert len({result["conversation_id"] for result in pool.map(greet, range(6))}) == 1


def test_a_setting_reaches_every_process(cluster):
    route = "/api/agents/config"
    with cluster.client(0, "globex") as one, cluster.client(1, "globex") as two:
        one.put(route, json={"response_language": "Welsh"})
        two.post("/api/chat", json={"query": "hello"})
        assert "Reply in Welsh" in cluster.model.heard[-1]
        assert refused(one.put(route, json={"persist_history": False})) == (422, "persist_history")
        assert two.get(route).json()["persist_history"]


def test_an_evaluation_runs_on_a_worker_and_is_its_tenants_alone(cluster):
    question = {"question": "What does add_tax do?", "files": ["shop/tax.py"]}
    with cluster.client(0) as one, cluster.client(1) as two, cluster.client(0, "globex") as other:
        elsewhere = {"questions": [question | {"repository": str(cluster.folder)}]}
        assert refused(one.post("/api/jobs/evaluation", json=elsewhere))[0] == 422
        queued = one.post("/api/jobs/evaluation", json={"questions": [question]})
        assert queued.status_code == 202
        job = cluster.ended(two, queued.json())
        assert job["status"] == "done", job
        path = f"/api/jobs/{job['job_id']}"
        assert two.get(f"{path}/files/summary.json").json() == job["result"]
        table = two.get(f"{path}/files/results.csv").content.decode("utf-8-sig")
        assert [row["answer"] for row in csv.DictReader(io.StringIO(table))] == [CLAIM]
        for reply in (
            other.get(path),
            other.get(f"{path}/files/report.html"),
            other.post(f"{path}/cancel"),
            other.delete(path),
            one.get(f"{path}/files/calls.jsonl"),
        ):
            assert reply.status_code == 404
        assert job["job_id"] not in other.get("/api/jobs").text
        assert [one.delete(path).status_code for _ in range(2)] == [200, 404]


def test_a_new_tenant_is_indexed_kept_current_limited_and_removed(cluster, tmp_path):
    repo = marked_repository(tmp_path, "first")
    key = sleuth(cluster.env, "tenant", "add", "new", "--repo", repo, "--json")["key"]
    with cluster.apis[0].client(key) as one, cluster.apis[1].client(key) as two:
        assert one.post("/api/chat", json={"query": "add_tax?"}).json()["answer"] == CLAIM
        (repo / "first.md").write_text("# Second\n")
        assert cluster.ended(one, two.post("/api/jobs/index").json())["status"] == "done"
        assert one.get("/api/source", params={"file": "first.md"}).json()["text"] == "# Second"

        repo.rename(tmp_path / "moved")
        assert (
            "There is no folder" in cluster.ended(one, two.post("/api/jobs/index").json())["error"]
        )
        index = one.get("/api/repositories/shop").json()["index"]
        assert index["status"] == "ready" and "last indexing failed" in index["notes"][-1]

        assert sleuth(cluster.env, "tenant", "update", "new", "--rate", 3, "--json")["tokens_today"]
        statuses = [
            c.post("/api/chat", json={"query": "hello"}).status_code for c in [one, two] * 2
        ]
        assert statuses == [200, 200, 200, 429]
        sleuth(cluster.env, "tenant", "remove", "new")
        assert two.get("/api/repositories").status_code == 401
    left = sleuth(cluster.env | {"SLEUTH_TENANT": "new"}, "repos", "list", "--json")
    assert left == {"repositories": []}


def test_a_server_can_queue_for_repositories_of_its_own(cluster, tmp_path):
    env = cluster.env | {"SLEUTH_API_KEYS": "the-operators", "SLEUTH_TENANT": "house"}
    repo = marked_repository(tmp_path, "ourown")
    server = Process(env, tmp_path / "log", "serve", "--port", 0, "--repo", repo)
    try:
        with server.ready().client("the-operators") as client:
            result = client.post("/api/chat", json={"query": "add_tax?"}).json()
    finally:
        server.stop()
    assert "ourown" in result["sources"][0]["text"]
    assert cluster.worker_of(result["run_id"])


def test_the_manual_names_every_route_and_the_doctor_finds_the_workers(cluster):
    docs = Path(__file__).parents[2] / "docs"
    manual = "".join((docs / name).read_text("utf-8") for name in ("http.md", "cluster.md"))
    with cluster.client() as client:
        assert [
            p for p in client.get("/openapi.json").json()["paths"] if f"{p}`" not in manual
        ] == []
    checks = sleuth(cluster.env, "doctor", "--json")["checks"]
    assert {"state", "store", "queue"} <= {c["name"] for c in checks if c["status"] == "ok"}


def test_logs_follow_a_run_and_hold_no_secret(cluster):
    with cluster.client() as client:
        body = {"query": "hello confidential", "email": "private@acme.example"}
        run_id = client.post("/api/chat", json=body).json()["run_id"]
        client.get("/api/chat/history", params={"email": body["email"]})
    lines = [line for each in (*cluster.apis, *cluster.workers) for line in each.lines()]
    about = [line for line in lines if line.get("run_id") == run_id]
    assert {line["message"] for line in about} >= {"Run accepted", "Run started", "Request"}
    assert {line["tenant"] for line in about} == {"acme"}
    passwords = [urlsplit(cluster.env[f"SLEUTH_{n}_URL"]).password for n in ("STATE", "QUEUE")]
    secrets = ["confidential", "private@", *passwords, *cluster.keys.values()]
    assert [secret for secret in secrets if secret in repr(lines)] == []
