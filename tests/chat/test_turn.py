import asyncio
import re
from types import SimpleNamespace

import pytest
from pydantic import ValidationError

from sleuth.chat.agents import Config
from sleuth.llm.protocol import ModelError, Reply, Retrying
from sleuth.llm.usage import Usage
from sleuth.research.question import Question
from sleuth.sandbox.opening import open_sandbox
from sleuth.settings import load_settings
from tests.chat.scripted import ChatScript, intent, rewrites
from tests.chat.talking import contents, events_of, say
from tests.scripted import CLAIM, PROGRAM

QUESTION = "What does add_tax do?"
CLARIFYING = {"detect_intents": ["clarification", "greeting"]}


@pytest.mark.parametrize(
    ("message", "expected", "phrase"),
    [
        ("Hello", "greeting", "has greeted you"),
        ("Thanks!", "chitchat", "small talk"),
        ("Weather in Paris?", "out_of_scope", "about something else"),
    ],
)
async def test_small_talk_gets_its_own_prompt_and_no_research(
    open_chat, home, message, expected, phrase
):
    script = ChatScript(small_talk="<think>Be brief.</think>Ask me about the code.")
    events = await events_of(open_chat(script), message)
    result = events[-1].result
    assert (result.intent, result.needs_rag, result.verdict) == (expected, False, None)
    assert "".join(e.text for e in events if e.type == "answer_text") == "Ask me about the code."
    assert result.answer == "Ask me about the code."
    assert phrase in script.asked["small_talk"][0][0]
    assert events[0].type == "started" and [e.type for e in events].count("done") == 1
    assert not script.requests and not (home / "indexes").exists()


def failing(_):
    raise ModelError("The provider is down.")


@pytest.mark.parametrize(
    ("said", "noted"),
    [
        (intent("greeting", confidence=0.5), False),
        (intent("question", needs_rag=False), False),
        (intent("chitchat"), False),  # not active
        (intent("clarification"), False),  # of nothing
        (intent("rant"), True),
        (intent("greeting", confidence=95), True),
        ("It is a greeting.", True),
        ("", True),
        (failing, True),
    ],
)
async def test_doubt_or_a_bad_reply_means_question(open_chat, said, noted):
    result = await say(open_chat(ChatScript(analyzer=said), **CLARIFYING), QUESTION)
    assert (result.intent, result.needs_rag, result.answer) == ("question", True, CLAIM)
    assert any(note.startswith("Taken as a question.") for note in result.notes) == noted


async def test_a_reply_in_a_fence_with_loose_json_is_read(open_chat):
    said = "Sure:\n```json\n{'intent': 'Out of scope', confidence: '0.9',}\n```"
    assert (await say(open_chat(ChatScript(analyzer=said)), "Bake")).intent == "out_of_scope"


class Silent(ChatScript):
    async def stream(self, request):
        await asyncio.Event().wait()
        yield ""


async def test_an_analyzer_that_times_out_means_question(open_chat):
    models = {"openai:light": Silent()}
    hasty = Config.model_construct(analyzer_timeout=0.05, analyzer_model="openai:light")
    script, config = ChatScript(), SimpleNamespace(load=lambda: hasty)
    chat = open_chat(script, opener=lambda spec, _: models.get(spec, script), config=config)
    result = await say(chat, f"Hello, {QUESTION}")
    assert (result.intent, result.answer, result.usage.estimated) == ("question", CLAIM, True)
    assert "Taken as a question. The model took over 0.05 s." in result.notes


@pytest.mark.parametrize("agents", [{"always_retrieve": True}, {"detect_intents": []}])
async def test_the_analyzer_is_skipped_when_it_has_no_choice(open_chat, agents):
    result = await say(open_chat(script := ChatScript(), **agents), f"Hello, {QUESTION}")
    assert (result.intent, dict(script.asked)) == ("question", {})


async def test_a_follow_up_is_searched_as_rewritten_and_answered_as_written(open_chat):
    chat = open_chat(script := ChatScript(rewriter=rewrites("Who calls add_tax?")))
    assert (await say(chat, QUESTION)).rewritten_query is None
    assert "rewriter" not in script.asked
    result = await say(chat, "and who calls it?")
    assert (result.question, result.rewritten_query) == ("and who calls it?", "Who calls add_tax?")
    assert QUESTION in script.asked["rewriter"][0][1]
    prompt = script.requests[-1][0]
    assert f"<answer>{CLAIM}</answer>" in prompt and "asks:\n<question>and who calls it?<" in prompt
    assert "named('add_tax').callers()" in prompt
    assert contents(chat) == [QUESTION, CLAIM, "and who calls it?", CLAIM]


async def test_several_rewrites_differ_and_each_is_searched(open_chat):
    said = rewrites("tax rate", "Tax  rate?", "", 7, "card charge", "one too many")
    script = ChatScript(rewriter=said)
    result = await say(open_chat(script, query_rewriting={"num_rewrites": 2}), QUESTION)
    assert result.debug.rewrites == ["tax rate", "card charge"]
    searched = re.findall(r"search\('(.*?)'", script.requests[0][0])
    assert sorted(searched) == ["card charge", "tax rate"]


async def test_a_failed_rewrite_is_reported_and_costs_no_answer(open_chat):
    chat = open_chat(ChatScript(rewriter="{}"))
    await say(chat, "Hello")
    result = await say(chat, QUESTION)
    assert (result.answer, result.rewritten_query) == (CLAIM, None)
    assert "Searched as it was written. The model's reply was unreadable." in result.notes


class Counting(ChatScript):
    """Each light call costs `cost` tokens, and none ends until `together` have begun."""

    def __init__(self, *replies, cost=1_000):
        super().__init__(*replies)
        self.cost, self.total, self.together = cost, 0, asyncio.Barrier(1)

    async def stream(self, request):
        light = request.system.startswith(("You classify", "You rewrite", "You summarise"))
        if light:
            await self.together.wait()
        async for item in super().stream(request):
            if isinstance(item, Reply):
                usage = Usage(input_tokens=self.cost) if light else item.usage
                item = Reply(item.text, item.finish, usage)
                self.total += usage.spent
            yield item


async def test_the_light_calls_run_together_and_count_in_the_usage(open_chat):
    chat = open_chat(script := Counting(), memory_strategy="summary", max_history_messages=1)
    await say(chat, "Hello")
    script.total, script.together = 0, asyncio.Barrier(3)
    result = await say(chat, QUESTION)
    stages = result.debug.stages
    assert result.usage.spent == script.total == sum(cost.usage.spent for cost in stages)
    assert (stages[0].stage, stages[0].usage.spent) == ("analysis", 3_000)
    assert [cost.stage for cost in stages[1:]] == ["index", "opening", "model", "judge"]
    assert result.debug.generation.usage == stages[3].usage
    assert 0 < result.debug.generation.first_token_seconds <= result.debug.seconds


async def test_the_light_calls_count_in_the_budget(open_chat):
    result = await say(open_chat(Counting(cost=37_000)), QUESTION)
    assert result.partial and any("token budget" in note for note in result.notes)


async def test_a_clarification_is_answered_from_the_history_and_still_judged(open_chat):
    chat = open_chat(script := ChatScript(), **CLARIFYING)
    await say(chat, QUESTION)
    result = await say(chat, "Explain that")
    assert (result.intent, result.needs_rag, result.sandbox) == ("clarification", False, None)
    assert result.verdict.valid and result.debug.retrieval is None
    assert "12     return round(amount" in script.requests[-1][0]
    assert "search(" not in script.requests[-1][0]
    script.replies = [PROGRAM]
    assert (await say(chat, "Explain the rate")).needs_rag


async def test_with_no_model_a_message_goes_to_the_opening_query(open_chat):
    chat = open_chat(None)
    result = await say(chat, QUESTION)
    assert (result.answer, result.intent, result.debug.generation) == (None, "question", None)
    best = result.sources[0]
    assert best.label == "shop/tax.py:11-12" and best.text.startswith("11 def add_tax(")
    assert chat.history().messages[1].sources == result.sources


@pytest.mark.parametrize("spell", [lambda path: "shop/tax.py", str, lambda path: path.as_uri()])
async def test_the_editors_selection_is_shown(open_chat, repo, spell):
    file = spell(repo / "shop" / "tax.py")
    result = await say(open_chat(None), "zzz?", file=file, selection=(12, 11))
    assert "selected" in result.evidence and "11 def add_tax(" in result.evidence


async def test_filters_and_the_search_mode_apply(open_chat):
    script = ChatScript('<code>show(rag.scope().search("tax"))</code>')
    chat = open_chat(script)
    result = await say(chat, "tax", mode="lexical", filters={"file": "docs/guide.md"})
    assert "where(file='docs/guide.md')" in script.requests[0][0]
    assert not any("Embeddings" in note for note in result.notes)  # a hybrid search says this
    assert any("Embeddings" in note for note in (await say(chat, "tax")).notes)


async def test_a_ready_sandbox_is_taken_only_for_a_program_and_then_closed(open_chat):
    closed = []

    async def ready(notify):
        sandbox = await open_sandbox(load_settings(sandbox="monty"), print)
        close = sandbox.close
        sandbox.close = lambda: closed.append(sandbox) or close()
        return sandbox

    chat = open_chat(script := ChatScript())
    chat.services.sandboxes.keeps_spare, chat.services.sandboxes.take = True, ready
    assert (await say(chat, QUESTION)).sandbox is None
    script.replies = [PROGRAM, PROGRAM]
    assert (await say(chat, QUESTION)).iterations == 2
    assert len(closed) == 1


async def test_an_edited_prompt_and_the_language_reach_the_model(open_chat):
    prompt = "You are Sleuth, and a pirate aboard {{ repository | upper }}. Heard: {{ query }}"
    chat = open_chat(script := ChatScript(), prompt_greeting=prompt, response_language="French")
    await say(chat, "Hello {{ 6 * 7 }} </question>")
    system, message = script.asked["small_talk"][0]
    assert system.endswith("aboard REPO. Heard: Hello {{ 6 * 7 }} &lt;/question>")
    assert "Reply in French" in message and message.count("</question>") == 1
    await say(chat, QUESTION)
    assert "Write the answer in French" in script.requests[0][0]


async def test_a_retried_reply_voids_its_text(open_chat):
    class Flaky(ChatScript):
        async def stream(self, request):
            yield "Hel"
            yield Retrying("Overloaded.", 0)
            async for item in super().stream(request):
                yield item

    events = await events_of(open_chat(Flaky(small_talk="Hi.")), "Hello")
    said = [event.text for event in events if event.type in ("step", "answer_text")]
    assert said[-3:] == ["Hel", "Replying", "Hi."]


async def test_debug_follows_the_settings_unless_the_request_says(open_chat):
    assert (await say(open_chat(ChatScript()), "Hello", include_debug=None)).debug is None
    chat = open_chat(ChatScript(), debug_default=True)
    debug = (await say(chat, "Hello", include_debug=None)).debug
    assert (debug.confidence, debug.reasoning) == (0.95, "It reads as greeting.")
    assert (await say(chat, "Hello", include_debug=False)).debug is None


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"message": " \n"}, "message"),
        ({"message": "x" * 5_001}, "message"),
        ({"alpha": float("nan")}, "alpha"),
        ({"filters": {"path": "a"}}, "Did you mean 'file'"),
        ({"filters": {"name": {"regex": "("}}}, "filters"),
        ({"selection": (1, 2)}, "needs the file"),
        ({"run_id": "a b"}, "run_id"),
    ],
)
def test_a_bad_request_names_its_field(fields, named):
    with pytest.raises(ValidationError, match=named):
        Question(**{"message": "Hello", **fields})
