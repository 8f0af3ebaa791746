"""The list of commands. A command's module is imported only to run it or to show its help."""

import gc
from collections import UserDict
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup
from typer.main import get_group

COMMANDS = {
    "ask": "ask:ask",
    "reply": "ask:reply",
    "check": "check:check",
    "index": "graph:index",
    "search": "graph:search",
    "query": "graph:query",
    "export": "graph:export",
    "impact": "impact:impact",
    "doctor": "doctor:doctor",
    "prune": "prune:prune",
    "chat": "chat:chat",
    "serve": "serve:serve",
    "worker": "worker:worker",
    "mcp": "mcp:mcp",
    "map": "mapping:map_code",
    "eval": "evaluate:evaluate",
    "compare": "evaluate:compare",
    "stats": "evaluate:stats",
    "lab": "lab:app",
    "runs": "runs:app",
    "examples": "examples:app",
    "repos": "repos:app",
    "tenant": "tenant:app",
    "state": "state:app",
}
"""In the order of `--help`. Each is a module of this package, and a function or a `Typer` in it."""

_LONG_LIVED = ("chat", "eval", "mcp", "serve", "worker")
_LONG_LIVED_THRESHOLD = (5_000, 10, 10)
"""One search makes thousands of short-lived objects, which Python's 700 would collect again and
again. Only after 500,000 that last is everything collected."""


class _LazyGroup(TyperGroup):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.commands = _LazyCommands(COMMANDS)


class _LazyCommands(UserDict[str, Any]):
    """Holds the place of each command, until the command is first looked up."""

    def __getitem__(self, name: str) -> Any:
        if isinstance(place := self.data[name], str):
            self.data[name] = _load(name, place)
        return self.data[name]


def _load(name: str, place: str) -> object:
    module, _, attribute = place.partition(":")
    command = getattr(import_module(f"sleuth.cli.{module}"), attribute)
    parent = typer.Typer()
    if isinstance(command, typer.Typer):
        parent.add_typer(command, name=name)
    else:
        parent.command(name)(command)
    return get_group(parent).commands[name]


app = typer.Typer(
    cls=_LazyGroup, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"sleuth {version('sleuth')}")
        raise typer.Exit


@app.callback()
def _root(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Answers questions about a codebase, cites the lines, and checks the answer."""
    if context.invoked_subcommand in _LONG_LIVED:
        gc.set_threshold(*_LONG_LIVED_THRESHOLD)
