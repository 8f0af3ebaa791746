import asyncio
import json

import pytest
from typer.testing import CliRunner

from sleuth.cli.main import app
from sleuth.research.result import Result
from sleuth.runs.checkpoint import continuation
from sleuth.state.runs import NotWaitingError
from tests.chat.scripted import ChatScript, rewrites
from tests.chat.talking import say
from tests.research.test_asking_back import ASK, QUESTION
from tests.saved import runs_in
from tests.scripted import ANSWER, CLAIM, PROGRAM


async def test_a_reply_joins_its_conversation_and_skips_the_analyzer(open_chat):
    asked = await say(open_chat(ChatScript(PROGRAM, ASK)), QUESTION, ask_back=True)
    assert (asked.answer, asked.sources) == (None, [])
    chat = open_chat(script := ChatScript())
    assert chat.history().messages[-1].waiting
    chat.store.new("default")
    result = await say(chat, "2", reply_to=asked.run_id)
    assert (result.question, result.reply, result.verdict.valid) == (QUESTION, "Mine", True)
    assert not script.asked
    messages = chat.history(asked.conversation_id).messages
    assert [m.content for m in messages] == [QUESTION, str(asked.ask), "Mine", CLAIM]
    assert (messages[1].ask, messages[1].waiting) == (asked.ask, False)


async def test_of_two_replies_at_once_only_one_is_researched(open_chat):
    chat = open_chat(ChatScript(PROGRAM, ASK))
    asked = await say(chat, QUESTION, ask_back=True)
    replies = (say(chat, number, reply_to=asked.run_id) for number in "12")
    first, second = await asyncio.gather(*replies, return_exceptions=True)
    assert (first.answer, type(second)) == (CLAIM, NotWaitingError)
    assert chat.history().total_messages == 4


@pytest.mark.parametrize(
    ("rewriter", "learned"), [(rewrites("Who calls add_tax?"), ["Who calls add_tax?"]), ("?", [])]
)
async def test_a_follow_up_is_learned_only_as_it_stands_alone(
    open_chat, repo, home, rewriter, learned
):
    chat = open_chat(ChatScript(PROGRAM, ANSWER, PROGRAM, rewriter=rewriter))
    await say(chat, QUESTION)
    assert (await say(chat, "and who calls it?")).verdict.valid
    with runs_in(home) as runs:
        assert [one.question for one in runs.examples(str(repo)).list()] == [*learned, QUESTION]


@pytest.mark.parametrize(
    ("agents", "fields"),
    [
        ({"max_history_messages": 0}, {}),
        ({"max_history_messages": 0, "query_rewriting": {"num_rewrites": 2}}, {}),
        ({}, {"file": "README.md"}),
    ],
)
async def test_a_message_that_leans_on_something_else_is_not_learned(
    open_chat, repo, home, agents, fields
):
    script = ChatScript(PROGRAM, ANSWER, PROGRAM, rewriter=rewrites("What calls it?"))
    chat = open_chat(script, **agents)
    first = await say(chat, QUESTION)
    assert (await say(chat, "and who calls it?", **fields)).verdict.valid
    with runs_in(home) as runs:
        assert [one.run_id for one in runs.examples(str(repo)).list()] == [first.run_id]


async def test_a_reply_searches_as_its_question_did(open_chat, home):
    chat, filters = open_chat(ChatScript(PROGRAM, ASK)), {"is_test": False}
    asked = await say(chat, QUESTION, ask_back=True, mode="lexical", alpha=0.2, filters=filters)
    with runs_in(home) as runs:
        _, background = continuation(Result.model_validate(runs.get(asked.run_id).result), "1")
    assert background.focus.filters == filters
    used = (await say(chat, "1", reply_to=asked.run_id)).debug.retrieval
    assert (used.mode, used.alpha) == ("lexical", 0.2)


def sleuth(*arguments, typed=""):
    done = CliRunner().invoke(app, list(arguments), typed, catch_exceptions=False)
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_the_terminal_marks_the_last_researched_answer(repo, use_model):
    script = ChatScript(PROGRAM, ANSWER, PROGRAM, ASK)
    use_model(script)
    options = ("--repo", str(repo), "--sandbox", "monty", "--json", "--ask-back")
    turns = sleuth("chat", *options, typed=f"{QUESTION}\nthanks\n{QUESTION}\n/good\n")

    def marks():
        return [sleuth("runs", "show", turn["run_id"], "--json")[0]["mark"] for turn in turns]

    assert turns[2]["ask"] and marks() == ["good", None, None]
    sleuth("chat", "--resume", *options, typed="/bad\n")
    assert marks() == ["bad", None, None]


def test_the_terminal_takes_a_reply_and_a_mark(repo, use_model):
    script = ChatScript(PROGRAM, ASK)
    use_model(script)
    options = ("--repo", str(repo), "--sandbox", "monty", "--json", "--ask-back")
    (asked,) = sleuth("chat", *options, typed=QUESTION)
    (answered,) = sleuth("chat", "--resume", *options, typed="1\n/good\n")
    assert (answered["reply"], answered["answer"]) == ("The shop's", CLAIM)
    assert sleuth("runs", "show", answered["run_id"], "--json")[0]["mark"] == "good"
    (saved,) = sleuth("runs", "show", asked["run_id"], "--json")
    assert (saved["status"], "checkpoint" in saved["result"]) == ("answered", False)
