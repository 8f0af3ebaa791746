"""Real server processes, real clients, and a scripted model that a test can hold back."""

import asyncio
import json
import os
import re
import subprocess
import sys
import threading
import time
from contextlib import asynccontextmanager, contextmanager

from mcp import Client, StdioServerParameters

from sleuth.llm.usage import estimate_tokens
from sleuth.server.mcp.budget import MAX_TOKENS
from tests.conftest import FOREIGN
from tests.saved import runs_in

PATIENCE = 60


class Held:
    """A reply that waits to be released."""

    def __init__(self, text):
        self.text, self.asked, self.released = text, threading.Event(), threading.Event()

    def __call__(self, messages):
        self.asked.set()
        self.released.wait(PATIENCE)
        return self.text


def environment(home, **variables):
    own = {name: value for name, value in os.environ.items() if not name.startswith(FOREIGN)}
    return own | {
        "SLEUTH_HOME": str(home),
        "SLEUTH_EMBEDDING_MODEL": "none",
        "SLEUTH_SANDBOX": "monty",
        "DOCKER_HOST": f"unix://{home}/absent.sock",
        **variables,
    }


def command(*arguments, prelude=""):
    """`sleuth`, after some Python of the test's."""
    program = f"{prelude}\nfrom sleuth.cli.main import main\nmain()"
    return [sys.executable, "-P", "-c", program, *map(str, arguments)]


def over_stdio(*arguments, env, cwd=None, prelude="", mode="auto"):
    program, *rest = command("mcp", *arguments, prelude=prelude)
    return Client(StdioServerParameters(command=program, args=rest, env=env, cwd=cwd), mode=mode)


@contextmanager
def http_server(*arguments, env):
    line = command("serve", "--port", 0, *arguments)
    with subprocess.Popen(line, env=env, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = process.stderr.readline()
            url = re.search(r"http://\S+", said)
            assert url, said + process.stderr.read()
            threading.Thread(target=lambda: sys.stderr.writelines(process.stderr)).start()
            yield f"{url[0]}/mcp"
        finally:
            process.terminate()
            process.wait(PATIENCE)


@asynccontextmanager
async def in_own_task(client):
    """A client must be left in the task that entered it, and a fixture's two halves are not."""
    entered, finished = asyncio.Future(), asyncio.Event()

    async def hold():
        async with client:
            entered.set_result(client)
            await finished.wait()

    holding = asyncio.create_task(hold())
    await asyncio.wait([entered, holding], return_when=asyncio.FIRST_COMPLETED)
    try:
        yield entered.result() if entered.done() else holding.result()
    finally:
        finished.set()
        await holding


async def call(client, tool, progress=None, **arguments):
    """The fields and the text of a result that must have succeeded within the budget."""

    async def report(*notification):
        progress.append(notification)

    callback = None if progress is None else report
    result = await client.call_tool(tool, arguments, progress_callback=callback)
    (text,) = (block.text for block in result.content)
    assert not result.is_error, text
    fields = json.dumps(result.structured_content, ensure_ascii=False, separators=(",", ":"))
    assert max(estimate_tokens(text), estimate_tokens(fields)) <= MAX_TOKENS
    return result.structured_content, text


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    (text,) = (block.text for block in result.content)
    assert result.is_error, text
    assert estimate_tokens(text) <= MAX_TOKENS
    return text


async def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        await asyncio.sleep(0.05)
    return found


def latest_run(home):
    with runs_in(home) as runs:
        return runs.list()[0]
