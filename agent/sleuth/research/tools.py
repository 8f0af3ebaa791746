"""The query plans offered as native tools, for a model that calls better than it writes code."""

from collections.abc import Sequence
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from sleuth.errors import did_you_mean
from sleuth.llm.protocol import Tool, ToolCall, ToolResult
from sleuth.llm.text import as_data
from sleuth.query import plans
from sleuth.query.bounds import QueryError
from sleuth.query.clipping import clip
from sleuth.query.host import QueryHost
from sleuth.query.render.budget import Relevance
from sleuth.query.render.page import Showing
from sleuth.threads import in_thread

MAX_CALLS = 12
"""In one reply."""
_LEAST_CHARS = 2_500


class _Arguments(BaseModel):
    """Defaults are empty values and not None, which some providers' schemas cannot express."""

    model_config = ConfigDict(extra="forbid")

    def request(self) -> plans.Lookup | plans.RunCommand:
        raise NotImplementedError

    def display(self) -> dict[str, Any]:
        return {}


class _Search(_Arguments):
    """Find functions, classes and sections by words and meaning, with their source."""

    text: str
    top_k: int = 6
    file: str = Field("", description="Only in paths that contain this.")

    def request(self) -> plans.Lookup:
        where = plans.Filter(step="where", fields={"file": {"contains": self.file}})
        return _scopes(
            *([where] if self.file else []), plans.Search(text=self.text, top_k=self.top_k)
        )


class _Walk(_Arguments):
    steps: ClassVar[tuple[str, str]]

    name: str = Field(description="A name, or the end of a dotted one, such as Session.send.")
    calls_only: bool = False
    depth: int = 1
    candidates: bool = Field(False, description="Also guesses by name alone.")
    source: bool = Field(False, description="Whole bodies, and not just signatures and use lines.")

    def request(self) -> plans.Lookup:
        fields = self.model_dump(include={"depth", "candidates"})
        walk = plans.Traverse.model_validate({"step": self.steps[self.calls_only], **fields})
        return _scopes(plans.Named(name=self.name), walk)

    def display(self) -> dict[str, Any]:
        return {"source": self.source}


class _Dependencies(_Walk):
    """What a scope calls, uses, imports or inherits from."""

    steps = ("dependencies", "callees")


class _Consumers(_Walk):
    """What calls, uses, imports or inherits from a scope, with the line of each use."""

    steps = ("consumers", "callers")


class _Read(_Arguments):
    """Show source: a scope by its name, or lines of a file. A long class shows as an outline."""

    name: str = Field("", description="Such as Session.send. Leave it out to read a file.")
    file: str = ""
    start: int = 1
    end: int = Field(0, description="0 is the end of the file.")

    def request(self) -> plans.Lookup:
        if self.name:
            where = plans.Filter(step="where", fields={"file": {"contains": self.file}})
            return _scopes(*([where] if self.file else []), plans.Named(name=self.name))
        if not self.file:
            raise QueryError("Give a name or a file.")
        return plans.Read(file=self.file, start=self.start, end=self.end or None)


class _Grep(_Arguments):
    """Find the lines that match a regular expression."""

    pattern: str
    file: str = Field("", description="A path, a folder or a glob.")
    around: int = Field(0, ge=0, le=50, description="Lines of context.")
    tests: bool = Field(True, description="False leaves out the tests.")

    def request(self) -> plans.Lookup:
        return plans.Grep(pattern=self.pattern, file=self.file or None, tests=self.tests)

    def display(self) -> dict[str, Any]:
        return {"around": self.around}


class _Run(_Arguments):
    """Run a shell command in the lab, in a copy of the repository."""

    command: str
    seconds: int = Field(60, description="The most to wait.")

    def request(self) -> plans.RunCommand:
        return plans.RunCommand(command=self.command, seconds=self.seconds)


_ARGUMENTS: dict[str, type[_Arguments]] = {
    "search": _Search,
    "dependencies": _Dependencies,
    "consumers": _Consumers,
    "read": _Read,
    "grep": _Grep,
    "run": _Run,
}


def _tool(name: str, arguments: type[_Arguments]) -> Tool:
    schema = arguments.model_json_schema()
    for part in (schema, *schema["properties"].values()):
        del part["title"]
    return Tool(name, schema.pop("description"), schema)


TOOLS_WITH_LAB = tuple(_tool(name, arguments) for name, arguments in _ARGUMENTS.items())
TOOLS = tuple(tool for tool in TOOLS_WITH_LAB if tool.name != "run")


async def run_calls(
    host: QueryHost, calls: Sequence[ToolCall], chars: int, relevance: Relevance
) -> tuple[list[ToolResult], list[str]]:
    """A result for every call, sharing `chars`; and the errors among them."""
    results, errors = [], []
    for at, call in enumerate(calls):
        surplus = f"Only {MAX_CALLS} calls of one reply are run."
        error = await _run(host, call) if at < MAX_CALLS else surplus
        waiting = max(0, min(len(calls), MAX_CALLS) - at - 1)
        share = max(chars - waiting * _LEAST_CHARS, chars // (waiting + 1))
        text = (
            clip(error, 600) if error else await in_thread(host.take, share, call.name, relevance)
        )
        results.append(ToolResult(call, as_data(text)))
        errors += [text] if error else []
        chars -= len(text)
    return results, errors


async def _run(host: QueryHost, call: ToolCall) -> str | None:
    """Leave the call's result with the host; or say, for the model, what was wrong with it."""
    if call.name not in _ARGUMENTS:
        names = [tool.name for tool in (TOOLS_WITH_LAB if host.lab else TOOLS)]
        hint = did_you_mean(call.name, names)
        return f"There is no tool {call.name!r}.{hint} The tools: {', '.join(names)}."
    shape = _ARGUMENTS[call.name]
    try:
        arguments = shape.model_validate_json(call.arguments.strip() or "{}")
        request = arguments.request()
        if isinstance(request, plans.RunCommand):
            await host.run(request)
        else:
            receipt = await in_thread(host.look_up, request)
            host.show(Showing(receipt.rows, [receipt], **arguments.display()))
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "the arguments"
        return f"{call.name}, {where}: {problem['msg']}. It takes {', '.join(shape.model_fields)}."
    except QueryError as error:
        return str(error)
    return None


def _scopes(*steps: plans.Step) -> plans.Scopes:
    return plans.Scopes(plan=plans.Plan(steps=list(steps)))
