"""No call outlasts a client's patience. The 45 s are shortened here."""

from contextlib import ExitStack

from sleuth.index.refresh import refresh
from sleuth.index.repository import locate
from sleuth.settings import load_settings
from tests.chat.scripted import ChatScript
from tests.mcp.harness import Held, call, environment, over_stdio, refusal
from tests.scripted import ANSWER, CLAIM, serving

IMPATIENT = "import sleuth.server.mcp.call\nsleuth.server.mcp.call.WAIT_SECONDS = 1"


async def persist(client, tool, past, **arguments):
    """Call again, as a model would, for as long as the call ends at this stage."""
    for _ in range(60):
        result = await client.call_tool(tool, arguments)
        if past not in result.content[0].text:
            return result
    raise AssertionError(result)


async def test_a_long_first_index_and_a_slow_model_are_waited_out_by_calling_again(repo):
    settings = load_settings()
    store = refresh(locate(repo, settings.home), settings).store
    (repo / "new.py").write_text("def novel():\n    pass\n")
    held = Held(ANSWER)
    with serving(ChatScript(held)) as url, ExitStack() as other_indexer:
        other_indexer.enter_context(store.turn(lambda: None))
        env = environment(settings.home, OPENAI_BASE_URL=url, SLEUTH_MODEL=ChatScript.name)
        async with over_stdio("--repo", repo, env=env, prelude=IMPATIENT) as client:
            assert len((await client.list_tools()).tools) == 7
            await persist(client, "search", "Opening the repositories", text="novel")
            text = await refusal(client, "query", code="print(1)")
            assert "Indexing repo" in text
            assert text.endswith("Indexing goes on in the background. Call again.")

            progress = []

            async def report(*notification):
                progress.append(notification)

            await client.call_tool("read", {"file": "new.py"}, progress_callback=report)
            assert progress[0][2].startswith("Indexing repo: ")

            running, text = await call(client, "ask", question="How does add_tax work?")
            assert (running["status"], "answer" in running) == ("running", False)
            assert f"Call `ask` with run_id={running['run_id']!r}" in text

            other_indexer.close()
            found = await persist(client, "search", "Not finished", text="novel")
            assert found.structured_content["hits"][0]["name"] == "new.novel"
            assert (await call(client, "ask", run_id=running["run_id"]))[0]["status"] == "running"

            held.released.set()
            done = await persist(client, "ask", "Still running", run_id=running["run_id"])
            assert done.structured_content["answer"] == CLAIM
            assert done.structured_content["conversation_id"] == running["conversation_id"]

            assert "The program was stopped" in await refusal(client, "query", code="while 1: pass")
            after = await persist(client, "query", "Not finished", code="print(6 * 7)")
            assert after.structured_content["output"] == "> 42"
