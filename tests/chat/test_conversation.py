import asyncio
import shutil

import pytest

from sleuth.errors import UsageError
from sleuth.llm.protocol import ModelError
from sleuth.state.conversations import UnknownConversation
from tests.chat.scripted import ChatScript, latest
from tests.chat.talking import contents, events_of, say
from tests.saved import runs_in
from tests.scripted import CLAIM, COMPLETE

QUESTION = "What does add_tax do?"


def saved_run(home, run_id):
    with runs_in(home) as runs:
        return runs.get(run_id), runs.events(run_id)


class Gated(ChatScript):
    """Echoes small talk, and holds back the reply to a message that says "wait"."""

    def __init__(self):
        super().__init__(small_talk=lambda text: f"re {latest(text)}")
        self.reached, self.gate = asyncio.Event(), asyncio.Event()

    async def stream(self, request):
        if request.messages[0].content.endswith("wait</question>"):
            self.reached.set()
            await self.gate.wait()
        async for item in super().stream(request):
            yield item


async def until_waiting(chat, message, **fields):
    """Start a turn, and give the task that reads on once the turn is in the queue."""
    stream = chat.turn(message, **fields)
    assert [(await anext(stream)).type, (await anext(stream)).stage] == ["started", "waiting"]

    async def rest():
        return [event async for event in stream]

    task = asyncio.create_task(rest())
    await asyncio.sleep(0)
    return task


@pytest.mark.parametrize("persist", [True, False])
async def test_new_current_history_list_and_delete(open_chat, persist):
    chat = open_chat(Gated(), persist_history=persist)
    assert chat.store.current("default") is None and chat.history().total_messages == 0
    first = (await say(chat, "hello 1")).conversation_id
    assert (await say(chat, "hello 2")).conversation_id == first == chat.store.current("default").id
    other = (await say(chat, "hello other", client="vim")).conversation_id
    second = chat.store.new("default").id
    assert contents(chat) == []
    await say(chat, "hello 3", conversation_id=first)
    assert (await say(chat, "hello 4")).conversation_id == second
    listed = [(one.id, one.title, one.total_messages) for one in chat.store.list()]
    assert listed == [(second, "hello 4", 2), (first, "hello 1", 6), (other, "hello other", 2)]
    assert [one.id for one in chat.store.list("vim")] == [other]
    chat.store.delete(first)
    for call in (chat.history, chat.store.delete):
        with pytest.raises(UnknownConversation):
            call(first)
    with pytest.raises(UnknownConversation):
        await say(chat, "hello", conversation_id=first)
    assert contents(open_chat(Gated())) == ["hello 4", "re hello 4"] * persist


async def test_another_repository_or_tenant_does_not_have_the_conversation(open_chat, repo):
    found = (await say(open_chat(Gated()), "hello")).conversation_id
    copy = shutil.copytree(repo, repo.with_name("copy"))
    for chat in (open_chat(Gated(), folder=copy), open_chat(Gated(), {"tenant": "other"})):
        assert chat.store.list() == [] and chat.store.current("default") is None
        for call in (chat.history, chat.store.delete):
            with pytest.raises(UnknownConversation):
                call(found)


@pytest.mark.parametrize("message", ["hello", QUESTION])
async def test_every_turn_is_a_saved_run(open_chat, home, message):
    events = await events_of(open_chat(ChatScript()), message, run_id="mine")
    run, saved = saved_run(home, "mine")
    assert (run.status, run.result) == ("done", events[-1].result.model_dump(mode="json"))
    lasting = [e for e in events if e.type not in ("answer_text", "progress", "done")]
    assert saved == [event.model_dump(mode="json") for event in lasting]


async def test_a_run_id_that_is_taken_costs_nothing(open_chat, home):
    chat = open_chat(script := Gated())
    await say(chat, "hello 1", run_id="mine")
    with pytest.raises(UsageError, match="exists already"):
        await anext(chat.turn("hello 2", run_id="mine"))
    assert len(script.asked["analyzer"]) == 1 and len(contents(chat)) == 2
    assert saved_run(home, "mine")[0].status == "done"


async def test_turns_run_in_order_and_one_cancelled_in_the_queue_leaves_no_mark(open_chat, home):
    chat = open_chat(script := Gated())
    first = asyncio.create_task(say(chat, "hello wait"))
    await script.reached.wait()
    tasks = [await until_waiting(chat, f"hello {n}", run_id=f"run{n}") for n in "234"]
    assert (await say(chat, "hello", client="other")).answer == "re hello"
    tasks[1].cancel()
    await asyncio.wait([tasks[1]])
    script.gate.set()
    await asyncio.gather(first, tasks[0], tasks[2])
    assert (contents(chat))[::2] == ["hello wait", "hello 2", "hello 4"]
    assert "re hello 2" in script.asked["small_talk"][-1][1]
    assert saved_run(home, "run3")[0].status == "cancelled"


async def test_a_failed_or_cancelled_turn_leaves_the_history_whole(open_chat, home):
    def down(_):
        raise ModelError("The provider is down.")

    chat = open_chat(script := Gated())
    await say(chat, "hello 1")
    script.replies = [down]
    with pytest.raises(ModelError):
        await say(chat, QUESTION, run_id="failed")
    task = asyncio.create_task(say(chat, "hello wait", run_id="cancelled"))
    await script.reached.wait()
    task.cancel()
    await asyncio.wait([task])
    await say(chat, "hello 2")
    assert contents(chat) == ["hello 1", "re hello 1", "hello 2", "re hello 2"]
    assert [saved_run(home, name)[0].status for name in ("failed", "cancelled")] == [
        "failed",
        "cancelled",
    ]


async def test_wherever_the_reader_leaves_the_run_and_the_history_agree(open_chat, home):
    chat = open_chat(Gated())
    for count in range(1, 9):
        stream = chat.turn("hello", run_id=f"r{count}", client=str(count))
        for _ in range(count):
            await anext(stream)
        await stream.aclose()
        outcome = saved_run(home, f"r{count}")[0].status, contents(chat, client=str(count))
        assert outcome in [("cancelled", []), ("done", ["hello", "re hello"])]


async def test_a_conversation_deleted_during_a_turn_stays_deleted(open_chat):
    chat = open_chat(script := Gated())
    task = asyncio.create_task(say(chat, "hello wait"))
    await script.reached.wait()
    chat.store.delete(chat.store.current("default").id)
    script.gate.set()
    assert (await task).notes[0].startswith("This turn was not added to the conversation.")
    assert chat.store.list() == []


async def test_a_model_that_fails_to_open_is_tried_again(open_chat):
    failures = [ModelError("No server.")]

    def opener(*_):
        if failures:
            raise failures.pop()
        return Gated()

    chat = open_chat(Gated(), opener=opener)
    with pytest.raises(ModelError, match="No server"):
        await say(chat, "hello")
    assert (await say(chat, "hello")).answer == "re hello"


async def test_a_key_is_never_saved(open_chat, home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-made-up-0123456789")
    await say(open_chat(Gated()), f"hello {key}")
    assert key.encode() not in b"".join(path.read_bytes() for path in home.glob("state.db*"))


async def test_fifty_conversations_at_once_share_one_model_and_never_cross(open_chat):
    def answer(messages):
        return f"{COMPLETE}<answer>{latest(messages[0]).split()[-1]}: {CLAIM}</answer>"

    script, opened = Gated(), []
    script.then = answer
    chat = open_chat(script, opener=lambda *_: opened.append(1) or script)
    messages = {f"c{n}": [f"hello c{n}", f"{QUESTION} c{n}"] for n in range(50)}
    await asyncio.gather(*(say(chat, m, client=c) for c, both in messages.items() for m in both))
    for client, (hello, question) in messages.items():
        expected = [hello, f"re {hello}", question, f"{client}: {CLAIM}"]
        assert contents(chat, client=client) == expected
    for prompt, *_ in script.requests:
        assert prompt.count("<answer>re hello") == 1
        assert f"re hello {latest(prompt).split()[-1]}<" in prompt
    assert len(opened) == 1
