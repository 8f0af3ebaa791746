"""The server: its tools with their texts, and failures that say what to do next."""

import logging
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from importlib.metadata import version
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, InputRequiredResult, ToolAnnotations
from pydantic import ValidationError

from sleuth.errors import SleuthError, did_you_mean
from sleuth.llm.secrets import redact
from sleuth.resources import render_prompt
from sleuth.server.mcp.budget import fitted_text
from sleuth.server.mcp.tools import Started, Tools

Lifespan = Callable[[MCPServer[None]], AbstractAsyncContextManager[None]]

_log = logging.getLogger(__name__)


class Server(MCPServer[None]):
    def __init__(self, started: Started, lifespan: Lifespan | None = None) -> None:
        super().__init__(
            "sleuth",
            title="Sleuth",
            version=version("sleuth"),
            instructions=render_prompt("mcp_instructions"),
            lifespan=lifespan,
            log_level=None,
            subscriptions=False,
        )
        tools = Tools(started)
        writing = (tools.mark, tools.examples)
        for tool in (tools.ask, tools.query, tools.search, tools.read, tools.check, *writing):
            name = tool.__name__
            hints = ToolAnnotations(
                read_only_hint=tool not in writing, open_world_hint=name in ("ask", "check")
            )
            self.add_tool(tool, description=render_prompt(f"mcp_{name}"), annotations=hints)

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[None, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        await self._check_names(name, arguments)
        try:
            return await super().call_tool(name, arguments, context)
        except ToolError as error:
            raise ToolError(fitted_text(redact(_explained(error)))) from None

    async def _check_names(self, name: str, arguments: dict[str, Any]) -> None:
        """The SDK drops an unknown argument, so `start` would silently read from line 1."""
        takes = {tool.name: tool.input_schema["properties"] for tool in await self.list_tools()}
        if name not in takes:
            raise ToolError(f"There is no tool {name[:64]!r}. Use one of {', '.join(takes)}.")
        for wrong in (given[:64] for given in arguments if given not in takes[name]):
            hint = did_you_mean(wrong, takes[name])
            known = ", ".join(takes[name])
            raise ToolError(f"`{name}` has no argument {wrong!r}.{hint} It takes {known}.")


def _explained(error: ToolError) -> str:
    cause = error.__cause__
    if isinstance(cause, SleuthError):
        return str(cause).encode(errors="replace").decode()
    if isinstance(cause, ValidationError) and type(error) is ToolError:
        problems = (f"`{problem['loc'][0]}`: {problem['msg']}" for problem in cause.errors())
        return f"Wrong arguments. {'; '.join(problems)}. Mend them, and call again."
    _log.error("A tool failed", exc_info=cause or error)
    return "Sleuth failed, and the server's log has the details. Try once more, then tell the user."
