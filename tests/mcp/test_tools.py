"""The tools, through the real client: over each transport, in each era of the protocol."""

import asyncio
import shutil
from contextlib import AsyncExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
import pytest_asyncio
from mcp import Client

from tests.chat.scripted import ChatScript
from tests.mcp.harness import (
    Held,
    call,
    environment,
    http_server,
    in_own_task,
    latest_run,
    over_stdio,
    refusal,
    until,
)
from tests.research.test_asking_back import ASK
from tests.scripted import ANSWER, CLAIM, COMPLETE, PROGRAM, serving

pytestmark = pytest.mark.asyncio(loop_scope="module")


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("world")
    root = shutil.copytree(Path(__file__).parents[1] / "sample", folder / "shop")
    (root / "many.py").write_text("".join(f"# needle {n}\n" for n in range(1, 8_001)))
    (root / "注文 v2.py").write_text(f"# {'価格 ' * 40}\n" * 400, encoding="utf-8")
    (root / "empty.py").write_text("")
    (root / ".env").write_text("TOKEN=hunter2hunter2\n")
    widget = 'def widget_{}(size):\n    """{}"""\n'
    words = "Makes a widget. " * 12
    (root / "widgets.py").write_text("".join(widget.format(n, words) for n in range(150)))
    (folder / "outside.py").write_text("SECRET = 1\n")
    model = ChatScript()
    with serving(model) as url:
        env = environment(folder / "home", OPENAI_BASE_URL=url, SLEUTH_MODEL=model.name)
        yield SimpleNamespace(root=root, home=folder / "home", model=model, env=env)


@pytest.fixture(scope="module")
def url(world):
    with http_server("--repo", world.root, env=world.env) as url:
        yield url


@pytest_asyncio.fixture(
    scope="module",
    loop_scope="module",
    params=["stdio-auto", "stdio-legacy", "http-auto", "http-legacy"],
)
async def client(request, world):
    transport, mode = request.param.split("-")
    async with AsyncExitStack() as stack:
        if transport == "http":
            client = Client(request.getfixturevalue("url"), mode=mode)
        else:
            client = over_stdio(env=world.env, cwd=world.root, mode=mode)
        yield await stack.enter_async_context(in_own_task(client))


@pytest.fixture
def model(world):
    world.model.replies.clear()
    world.model.requests.clear()
    return world.model


async def test_the_tools_are_listed_with_texts_that_editors_do_not_cut(client):
    tools = (await client.list_tools()).tools
    assert [tool.name for tool in tools] == [
        "ask",
        "query",
        "search",
        "read",
        "check",
        "mark",
        "examples",
    ]
    assert all(tool.output_schema for tool in tools)
    assert [tool.annotations.read_only_hint for tool in tools] == [True] * 5 + [False] * 2
    for text in [client.instructions, *(tool.description for tool in tools)]:
        assert 50 < len(text.encode()) <= 2_000


async def test_the_example_in_the_tool_text_runs(client):
    (text,) = (t.description for t in (await client.list_tools()).tools if t.name == "query")
    example = text.split("\n\n")[1].replace("Session.send", "add_tax").replace("src/", "shop/")
    fields, text = await call(client, "query", code=example)
    assert "# shop/tax.py:11-12 function add_tax" in fields["output"]
    assert "calls add_tax at line 17" in fields["output"]
    assert text.startswith(fields["output"])


async def test_a_wrong_program_comes_back_with_its_hint_and_its_output(client):
    text = await refusal(client, "query", code='print("so far")\nrag.scope().caller()')
    assert "line 2" in text.lower()
    assert "Did you mean" in text
    assert "callers" in text
    assert "so far" in text


async def test_more_programs_than_run_at_once_each_get_their_own_output(client):
    calls = (call(client, "query", code=f"print({n})") for n in range(10))
    outputs = [fields["output"] for fields, _ in await asyncio.gather(*calls)]
    assert outputs == [f"> {n}" for n in range(10)]


async def test_eight_thousand_hits_are_cut_with_their_total(client):
    fields, _ = await call(client, "query", code='show(rag.grep("needle"))')
    assert "gave 8000 lines" in fields["output"]
    assert "more not shown" in fields["output"]
    fields, _ = await call(client, "query", code='print(sum(1 for _ in rag.grep("needle")))')
    assert fields["output"].startswith("> 8000\n")


async def test_output_in_a_costly_script_fits_too(client):
    fields, _ = await call(client, "query", code='print("価格" * 100_000)')
    assert "characters cut" in fields["output"]


async def test_search_finds_filters_and_says_what_it_cut(client):
    filters = {"kind": "function"}
    fields, text = await call(client, "search", text="tax rate of a country", filters=filters)
    assert (fields["hits"][0]["name"], fields["hits"][0]["start_line"]) == ("shop.tax.rate", 6)
    assert "shop/tax.py:6-8 function shop.tax.rate" in text
    fields, text = await call(client, "search", text="widget", top_k=200, filters=filters)
    assert fields["total"] == 150
    assert f"Cut to the best {len(fields['hits'])} of 150 hits" in text


async def test_read_gives_numbered_lines_as_they_are_now(client, world):
    file = world.root / "fresh.py"
    for value in (1, 22):
        file.write_text(f"def fresh():\n    return {value}\n")
        fields, text = await call(client, "read", file=str(file), start_line=2, end_line=99)
        assert text == f"fresh.py:2-2 of 2\n2\t    return {value}"
        assert fields["notes"] == []
    fields, _ = await call(client, "read", file="./empty.py")
    assert (fields["text"], fields["total_lines"]) == ("1\t", 1)


@pytest.mark.parametrize(("file", "total"), [("many.py", 8_000), ("注文 v2.py", 400)])
async def test_a_long_read_says_where_to_go_on(client, file, total):
    fields, _ = await call(client, "read", file=file)
    last = fields["end_line"]
    assert fields["text"].split("\n")[-1].startswith(f"{last}\t")
    assert fields["notes"] == [
        f"Cut after {last} of {total} lines. Go on from start_line={last + 1}."
    ]


async def test_wrong_calls_say_what_to_do(client, world):
    for tool, arguments, advice in [
        ("read", {"file": "tax.py"}, "Did you mean 'shop/tax.py'?"),
        ("read", {"file": "../outside.py"}, "No indexed file"),
        ("read", {"file": str(world.root / ".." / "outside.py")}, "No indexed file"),
        ("read", {"file": ".env"}, "is not in the index"),
        ("read", {"file": "shop/tax.py", "start_line": 99}, "ends at line 12"),
        ("read", {"file": "shop/tax.py", "start": 3}, "Did you mean 'start_line'?"),
        ("read", {}, "`file`: Field required"),
        ("search", {"text": "tax", "repo": str(world.root)}, "This server holds shop."),
        ("search", {"text": "tax", "top_k": 0}, "`top_k`"),
        ("search", {"text": " "}, "is empty"),
        ("search", {"text": "tax", "filters": {"knd": "class"}}, "kind"),
        ("query", {"code": "#" * 100_001}, "the limit is 100,000"),
        ("ask", {}, "Give a `question`"),
        ("ask", {"question": "x" * 5_001}, "the limit is 5,000"),
        ("ask", {"run_id": "ghost"}, "Ask again"),
        ("ask", {"question": "Why?", "conversation_id": "ghost"}, "to start a new one"),
        ("grep", {}, "Use one of ask, query, search, read"),
    ]:
        assert advice in await refusal(client, tool, **arguments)


async def test_an_answer_has_its_verdict_and_a_follow_up_sees_it(client, model):
    model.replies += [PROGRAM, ANSWER, ANSWER, ANSWER]
    first, text = await call(client, "ask", question="How does add_tax work?")
    assert (first["status"], first["answer"]) == ("answered", CLAIM)
    assert first["verdict"]["valid"]
    assert first["sources"] == ["shop/tax.py:11-12"]
    assert text.startswith("Verdict: valid, score 1.00.")

    same = first["conversation_id"]
    second, _ = await call(client, "ask", question="And who calls it?", conversation_id=same)
    assert second["conversation_id"] == same
    assert "How does add_tax work?" in "".join(model.requests[-1])

    other, _ = await call(client, "ask", question="What is add_tax?")
    assert other["conversation_id"] != same
    assert "How does add_tax work?" not in "".join(model.requests[-1])
    assert same in await refusal(client, "ask", question="More?", run_id=first["run_id"])


async def test_small_talk_does_not_pass_for_a_checked_answer(client, model):
    fields, _ = await call(client, "ask", question="Hello")
    assert "verdict" not in fields
    assert fields["notes"] == ["Taken as greeting, so nothing was researched or judged."]


async def test_a_false_citation_is_not_hidden(client, model):
    model.replies += [f"{COMPLETE}<answer>`add_tax` is cached [ghost.py:3].</answer>"] * 2
    fields, text = await call(client, "ask", question="Is add_tax cached?")
    assert not fields["verdict"]["valid"]
    assert (fields["unverified"], fields["sources"]) == (["ghost.py:3"], [])
    assert text.startswith("Verdict: NOT VALID")
    assert "never shown:\n- ghost.py:3" in text


async def test_a_cancelled_question_reported_progress_and_stops_spending(client, model, world):
    held, progress = Held(PROGRAM), []
    model.replies += [held, ANSWER]
    asking = asyncio.create_task(call(client, "ask", progress, question="How does add_tax work?"))
    await until(lambda: held.asked.is_set() and progress)
    asking.cancel()
    await until(lambda: latest_run(world.home).status == "cancelled")
    held.released.set()
    await call(client, "query", code="print(1)")
    assert model.replies == [ANSWER]
    assert all(message for _, _, message in progress)


async def test_a_question_to_the_user_says_how_to_reply(client, model):
    model.replies += [PROGRAM, ASK, ANSWER]
    asked, text = await call(client, "ask", question="How is VAT worked out?", ask_back=True)
    run_id = asked["run_id"]
    assert (asked["status"], asked["ask"]["options"]) == ("waiting", ["The shop's", "Mine"])
    assert "2. Mine" in text
    assert f"reply_to={run_id!r}" in text
    assert "reply_to" in await refusal(client, "ask", run_id=run_id, question="2")
    fields, _ = await call(client, "ask", question="2", reply_to=run_id)
    assert (fields["answer"], fields["conversation_id"]) == (CLAIM, asked["conversation_id"])
    assert "The user replies: Mine" in model.requests[-1][-1]
    assert "not waiting" in await refusal(client, "ask", question="1", reply_to=run_id)
    assert "has had its reply" in await refusal(client, "ask", run_id=run_id)
    again, _ = await call(client, "ask", run_id=fields["run_id"], question="2")
    assert again["answer"] == CLAIM


async def test_examples_are_listed_marked_and_cleared(client, model):
    await call(client, "examples", clear=True)
    model.replies += [PROGRAM, ANSWER]
    run_id = (await call(client, "ask", question="How is VAT worked out?"))[0]["run_id"]
    await call(client, "mark", run_id=run_id, mark="good")
    fields, text = await call(client, "examples")
    assert [(one["run_id"], one["good"]) for one in fields["examples"]] == [(run_id, True)]
    assert 'named("add_tax")' in text
    fields, _ = await call(client, "examples", clear=True)
    assert (fields["total"], fields["notes"]) == (0, ["Removed 1."])
    assert "no run" in await refusal(client, "mark", run_id="nothing", mark="bad")
