from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from sleuth.client import saved_runs
from sleuth.errors import UsageError
from sleuth.state import schema
from sleuth.state.runs import ALIVE_SECONDS, NotWaitingError, RunCancelled, Runs, UnknownRun


def test_a_run_outlives_the_process_that_saved_it(runs, database, settings):
    before = datetime.now(UTC)
    runs.start("r1", "/shop", "Who calls total?", "ollama:qwen:7b")
    assert (runs.get("r1").status, runs.get("r1").finished_at) == ("running", None)
    assert [runs.append("r1", {"step": step}) for step in "abc"] == [1, 2, 3]
    runs.finish("r1", "done", {"answer": "Nobody."})
    database.close()
    with saved_runs(settings) as again:
        run = again.get("r1")
        assert again.events("r1") == [{"step": "a"}, {"step": "b"}, {"step": "c"}]
        assert again.events("r1", after=2) == [{"step": "c"}]
        assert again.events("r1", after=10**30) == []
    assert (run.repository, run.question, run.model) == (
        "/shop",
        "Who calls total?",
        "ollama:qwen:7b",
    )
    assert (run.status, run.result) == ("done", {"answer": "Nobody."})
    assert before <= run.started_at <= run.finished_at <= datetime.now(UTC)


def test_the_list_is_newest_first_and_filtered(runs):
    for run_id, repository in (("a", "/shop"), ("b", "/blog"), ("c", "/shop")):
        runs.start(run_id, repository, "?", None)
    assert [run.id for run in runs.list()] == ["c", "b", "a"]
    assert [run.id for run in runs.list("/shop")] == ["c", "a"]
    assert [run.id for run in runs.list(limit=1)] == ["c"]
    assert runs.list(limit=-1) == []


def test_a_prefix_must_be_unique_unless_it_is_a_whole_id(runs):
    for run_id in ("ab12", "ab1", "ab2"):
        runs.start(run_id, "/shop", "?", None)
    assert (runs.get("ab1").id, runs.get(" ab2\n").id) == ("ab1", "ab2")
    with pytest.raises(UsageError, match="Several runs start with 'ab'"):
        runs.get("ab")
    runs.delete("ab1")
    assert runs.get("ab1").id == "ab12"


@pytest.mark.parametrize(
    "prefix", ["", "%", "a_", "AB", "' OR 1=1 --", "a\0", "\udce9", "a" * 65], ids=ascii
)
def test_a_prefix_is_only_text(runs, prefix):
    runs.start("ab1", "/shop", "?", None)
    with pytest.raises(UnknownRun):
        runs.get(prefix)


def test_an_id_is_used_once(runs):
    runs.start("r1", "/shop", "first", None)
    with pytest.raises(UsageError, match="exists already"):
        runs.start("r1", "/shop", "second", None)
    assert runs.get("r1").question == "first"


def test_deleting_a_run_deletes_its_text(runs, database, settings):
    runs.start("r1", "/shop", "?", None)
    runs.append("r1", {"source": "confidential"})
    runs.delete("r1")
    runs.start("r1", "/shop", "?", None)
    assert runs.events("r1") == []
    database.close()
    assert settings.state_url or b"confidential" not in (settings.home / "state.db").read_bytes()


def test_a_tenant_sees_and_changes_only_its_own(runs, database):
    runs.start("r1", "/shop", "mine", None)
    runs.append("r1", {"by": "me"})
    other = Runs(database, "other")
    assert other.list() == []
    for act in (
        other.get,
        other.events,
        other.delete,
        lambda run_id: other.append(run_id, {}),
        lambda run_id: other.finish(run_id, "failed", None),
    ):
        with pytest.raises(UnknownRun):
            act("r1")
    other.start("r1", "/shop", "theirs", None)
    assert other.append("r1", {"by": "them"}) == 1
    assert other.events("r1") == [{"by": "them"}]
    other.delete("r1")
    assert (runs.get("r1").status, runs.events("r1")) == ("running", [{"by": "me"}])


def test_any_text_comes_back_and_is_stored_as_postgresql_can_hold_it(runs, database):
    text = "a\0b \udce9 価格 🙂 \\u0000 '; --"
    runs.start("r1", text, text, text)
    runs.append("r1", {text: text})
    runs.finish("r1", "failed", {text: text})
    [run] = runs.list(text)
    assert (run.repository, run.question, run.model) == (text, text, text)
    assert run.result == runs.events("r1")[0] == {text: text}
    with database.reading() as raw:
        rows = [
            r for t in ("runs", "run_events") for r in raw.exec_driver_sql(f"SELECT * FROM {t}")
        ]
    assert all(str(value).isascii() and "\0" not in str(value) for row in rows for value in row)


def test_threads_get_each_number_once(runs):
    runs.start("r1", "/shop", "?", None)
    with ThreadPoolExecutor(8) as pool:
        numbers = list(pool.map(lambda n: runs.append("r1", {"n": n}), range(80)))
    assert [numbers[event["n"]] for event in runs.events("r1")] == list(range(1, 81))


def silence(database, run_id):
    """As if its process had been killed a while ago."""
    long_ago = datetime.now(UTC) - timedelta(seconds=ALIVE_SECONDS + 1)
    with database.writing() as connection:
        connection.execute(schema.runs.update().filter_by(id=run_id).values(alive_at=long_ago))


def test_a_silent_run_reads_as_failed_until_it_speaks_again(runs, database):
    runs.start("r1", "/shop", "?", None)
    silence(database, "r1")
    assert [runs.get("r1").status, runs.list()[0].status, runs.standings(["r1"])["r1"][0]] == [
        "failed"
    ] * 3
    assert (runs.append("r1"), runs.get("r1").status) == (0, "running")


def test_a_run_that_another_process_cancels_hears_of_it(runs):
    for run_id in ("going", "ended"):
        runs.start(run_id, "/shop", "?", None)
    runs.finish("ended", "done", {})
    for run_id in ("going", "ended"):
        runs.cancel(run_id)
    assert (runs.get("going").status, runs.get("ended").status) == ("cancelled", "done")
    with pytest.raises(RunCancelled):
        runs.append("going")


@pytest.mark.parametrize("end", ["killed", "failed", "cancelled"])
def test_a_question_takes_one_reply_at_a_time_until_one_has_a_result(runs, database, end):
    runs.start("asked", "/shop", "?", None)
    runs.finish("asked", "waiting", {})

    def reply(run_id):
        with suppress(NotWaitingError):
            runs.start(run_id, "/shop", "?", None, "asked")
            return run_id

    with ThreadPoolExecutor(4) as pool:
        (first,) = filter(None, pool.map(reply, "abcd"))
    assert runs.get("asked").status == "answered"
    silence(database, first) if end == "killed" else runs.finish(first, end, None)
    assert runs.get("asked").status == "waiting"
    runs.finish(reply("again"), "done", {})
    assert (runs.get("asked").status, reply("late")) == ("answered", None)


def test_the_unanswered_turn_of_a_conversation_is_its_latest_without_a_result(runs):
    before = datetime.now(UTC)
    turns = {"a": ("c1", None), "b": ("c1", None), "c": ("c1", {}), "d": ("c2", None)}
    for run_id, (conversation, result) in turns.items():
        runs.start(run_id, "shop", "Why?", None)
        runs.append(run_id, {"conversation_id": conversation, "query": '"conversation_id":"c1"'})
        runs.finish(run_id, "failed" if result is None else "done", result)
    assert runs.unanswered("c1", before).id == "b"
    assert runs.unanswered("c1", runs.get("c").started_at) is None
