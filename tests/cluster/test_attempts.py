"""The moments of a worker's death that are too short to hit with a signal."""

from contextlib import aclosing

import pytest

from sleuth.cluster import runner
from sleuth.cluster.client import JobClient
from sleuth.cluster.connection import Cluster
from sleuth.cluster.handlers import answer
from sleuth.cluster.payloads import TurnPayload, place
from sleuth.research.question import Question
from sleuth.runs.live import Detached
from sleuth.runs.services import Services
from sleuth.settings import load_settings
from sleuth.sources import Registered
from sleuth.state.jobs import Attempts, Jobs
from sleuth.state.protocol import StateError
from sleuth.state.runs import Runs
from sleuth.workspace.workspace import Workspace
from tests.chat.scripted import ChatScript
from tests.scripted import CLAIM
from tests.services import require
from tests.store.servers import server_settings


@pytest.mark.parametrize(("saved", "calls"), [(True, 1), (False, 2)])
async def test_a_turn_is_run_again_only_if_its_messages_were_not_saved(
    repo, use_model, postgres_url, monkeypatch, saved, calls
):
    use_model(script := ChatScript())
    services = Services(load_settings(model="openai:x", sandbox="monty", state_url=postgres_url))
    registered, attempts = Registered("shop", str(repo), "shop"), Attempts(services.database())
    talks, workspace = services.conversations(str(repo)), Workspace(registered, services.settings)
    request = Question(message="What does add_tax do?", conversation_id=talks.new("vim").id)
    payload = TurnPayload(repository=registered, question=request.message, request=request)
    number = place(Jobs(services.database(), "default"), payload).number

    def refuse(*_):
        raise StateError("The connection broke.")

    def attempt(claim):
        return answer(attempts.begin(number, claim), payload, workspace, services, lambda _: None)

    if saved:
        await attempt(1)
    else:
        with monkeypatch.context() as patch, pytest.raises(StateError, match="broke"):
            patch.setattr(Runs, "finish", refuse)  # which comes after the messages
            await attempt(1)
        assert talks.get(request.conversation_id).total_messages == 0
    assert (await attempt(2)).result.answer == CLAIM
    assert len(script.requests) == calls
    assert talks.get(request.conversation_id).total_messages == 2
    assert [run.status for run in services.runs().list()] == ["done"]
    await services.aclose()


@pytest.fixture
async def services(postgres_url):
    """Those that all tests share, on which no worker runs."""
    queue_url = require("SLEUTH_TEST_REDIS_URL", "Redis")
    settings = load_settings(state_url=postgres_url, queue_url=queue_url, **server_settings())
    async with aclosing(Services(settings)) as services:
        yield services


@pytest.fixture
async def client(services):
    cluster = Cluster(services)
    async with aclosing(cluster.bus):
        yield JobClient(cluster, services)


@pytest.fixture
def begun_reply(services):
    """As a worker leaves it that dies while it answers a reply."""
    database, runs = services.database(), services.runs()
    runs.start("asked", "shop", "?", None)
    runs.finish("asked", "waiting", {})
    talk = services.conversations("shop").new("vim").id
    request = Question(message="1", conversation_id=talk, reply_to="asked")
    payload = TurnPayload(
        repository=Registered("shop", None, "shop"), question="?", request=request
    )
    job = Attempts(database).begin(place(Jobs(database, "default"), payload).number, 1)
    runs.start(job.id, "shop", "?", None, "asked")
    assert runs.get("asked").status == "answered"
    return job


async def test_a_client_hears_that_the_last_worker_died(client, begun_reply, monkeypatch):
    monkeypatch.setattr(runner, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(runner, "_LOOK_SECONDS", 0)
    run = runner.QueuedRun(begun_reply, runner.QueueRunner(client))
    with pytest.raises(Detached, match=f"No worker is running.*/api/runs/{run.id}"):
        await run.wait(1, 30)


async def test_a_client_hears_of_a_query_that_hangs(client, services, begun_reply, monkeypatch):
    for name in ("PATIENCE_SECONDS", "_LOOK_SECONDS", "PROBE_SECONDS"):
        monkeypatch.setattr(runner, name, 0.01)
    run = runner.QueuedRun(begun_reply, runner.QueueRunner(client))
    with services.database().writing() as other:
        other.exec_driver_sql("LOCK TABLE jobs")
        with pytest.raises(Detached, match="PostgreSQL did not answer"):
            await run.wait(1, 30)


async def test_a_reply_that_is_given_up_after_a_death_can_be_sent_again(
    client, services, begun_reply
):
    await client.cancel(begun_reply)
    assert services.runs().get("asked").status == "waiting"
