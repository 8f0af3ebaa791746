import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sleuth.llm.protocol import Message
from sleuth.research.background import Transcript
from tests.chat.scripted import ChatScript, latest
from tests.chat.talking import say
from tests.scripted import COMPLETE, PROGRAM

QUESTION = "What does add_tax do?"
ELSEWHERE = {"filters": {"language": "typescript"}}
"""A turn with these is not shown shop/tax.py."""


def echoing(**roles):
    return ChatScript(small_talk=lambda text: f"re {latest(text)}", **roles)


def sent(text):
    return re.findall(r"<(?:question|answer)>(.*?)</", text)


@pytest.mark.parametrize("size", [0, 1, 3, 50])
async def test_the_window_is_exactly_the_last_messages(open_chat, size):
    chat = open_chat(script := echoing(), max_history_messages=size)
    for number in "123":
        await say(chat, f"hello {number}")
    result = await say(chat, QUESTION)
    earlier = [f"{prefix}hello {number}" for number in "123" for prefix in ("", "re ")]
    window = earlier[-size:] if size else []
    assert (
        sent(script.requests[0][0]) == sent(script.asked["analyzer"][-1][1]) == [*window, QUESTION]
    )
    assert result.debug.history_messages == len(window)
    history = chat.history()
    assert (history.total_messages, len(history.messages), history.has_summary) == (8, 8, False)


async def test_a_summary_takes_in_each_older_message_once(open_chat):
    summaries = iter(["first", "", "third"])
    script = echoing(summary=lambda _: next(summaries))
    chat = open_chat(script, memory_strategy="summary", max_history_messages=2)
    results = [await say(chat, f"hello {number}") for number in "1234"]
    assert results[3].notes[0].startswith("The summary was not brought up to date.")
    assert (await say(chat, QUESTION)).debug.has_summary
    asked = [message for _, message in script.asked["summary"]]
    assert sent(asked[0]) == ["hello 1", "re hello 1"]
    assert sent(asked[2]) == ["hello 2", "re hello 2", "hello 3", "re hello 3"]
    assert ">first<" in asked[2] and ">third<" in script.requests[0][0]
    assert sent(script.requests[0][0]) == ["hello 4", "re hello 4", QUESTION]
    history = chat.history()
    assert (len(history.messages), history.has_summary) == (10, True)


async def test_earlier_evidence_verifies_after_a_restart_until_its_file_changes(open_chat, repo):
    await say(open_chat(ChatScript()), QUESTION)
    chat = open_chat(script := ChatScript())
    await say(chat, "Thanks")
    (repo / "shop" / "other.py").write_text("x = 1\n")
    for _ in range(2):
        result = await say(chat, "Say it again", **ELSEWHERE)
        assert result.verdict.valid and result.sources[0].text.startswith("11 def add_tax(")
        assert "def add_tax" not in script.requests[-1][0]
    assert not (await say(chat, "Say it again", client="other", **ELSEWHERE)).verdict.valid

    with (repo / "shop" / "tax.py").open("a") as file:
        file.write("# edited\n")
    result = await say(chat, "Say it again", **ELSEWHERE)
    assert result.verdict.unverified == ("shop/tax.py:11-12",)
    assert re.search(r"have changed since.*shop/tax\.py", script.requests[-1][0])


async def test_lines_of_an_earlier_turn_are_shown_again_when_asked_for(open_chat):
    chat = open_chat(script := ChatScript())
    await say(chat, QUESTION)
    script.replies = [PROGRAM]
    await say(chat, "Say it again", **ELSEWHERE)
    assert "11 def add_tax(" in script.requests[-1][-1]


async def test_an_old_receipt_never_passes_for_a_new_one(open_chat):
    chat = open_chat(ChatScript(then=f"{COMPLETE}<answer>There is one `add_tax` [q1].</answer>"))
    assert (await say(chat, QUESTION)).verdict.valid
    assert (await say(chat, QUESTION)).verdict.unverified == ("q1",)


async def test_with_no_memory_nothing_earlier_verifies(open_chat):
    chat = open_chat(ChatScript(), max_history_messages=0)
    await say(chat, QUESTION)
    assert not (await say(chat, "Say it again", **ELSEWHERE)).verdict.valid


async def test_a_long_history_fits_a_small_model(open_chat):
    script = ChatScript(small_talk="word " * 900)
    script.context_tokens = 4_000  # the script checks each request against it
    chat = open_chat(script, max_history_messages=50)
    for _ in range(25):
        await say(chat, "hello " * 500)
    assert (await say(chat, QUESTION)).verdict.valid
    assert script.requests[0][0].count("</answer>") == 25


@given(st.lists(st.integers(1, 3_000), min_size=1, max_size=12), st.integers(500, 9_000))
def test_a_transcript_keeps_every_message_within_its_room(lengths, room):
    text = Transcript([Message("user", "§" * length) for length in lengths]).render(room)
    assert text.count("<question>") == len(lengths)
    assert min(room, sum(lengths)) - 50 * len(lengths) <= text.count("§") <= room
    if sum(lengths) <= room:
        assert text.count("§") == sum(lengths)
