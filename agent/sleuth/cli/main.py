"""The `sleuth` command. Each command imports what it needs only when it runs."""

import errno
import gc
import io
import os
import signal
import sys
from types import FrameType
from typing import Annotated

import typer

from sleuth.cli import (
    ask,
    chat,
    check,
    doctor,
    evaluate,
    examples,
    graph,
    impact,
    lab,
    mapping,
    mcp,
    prune,
    repos,
    runs,
    serve,
    state,
    tenant,
    worker,
)
from sleuth.cli.terminal import say
from sleuth.errors import SleuthError, UsageError

_LONG_LIVED = ("chat", "eval", "mcp", "serve", "worker")
_LONG_LIVED_THRESHOLD = (5_000, 10, 10)
"""One search makes thousands of short-lived objects, which Python's 700 would collect again and
again. Only after 500,000 that last is everything collected."""

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (
    ask.ask,
    ask.reply,
    check.check,
    graph.index,
    graph.search,
    graph.query,
    graph.export,
    impact.impact,
    doctor.doctor,
    prune.prune,
):
    app.command()(command)
for front in (chat.chat, serve.serve, worker.worker, mcp.mcp):
    app.command()(front)
app.command("map")(mapping.map_code)
app.command("eval")(evaluate.evaluate)
app.command()(evaluate.compare)
app.command()(evaluate.stats)
app.add_typer(lab.app, name="lab")
app.add_typer(runs.app, name="runs")
app.add_typer(examples.app, name="examples")
app.add_typer(repos.app, name="repos")
app.add_typer(tenant.app, name="tenant")
app.add_typer(state.app, name="state")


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


def _use_utf8() -> None:
    """An ASCII locale is nearly always an unset one, and Windows gives pipes an old code page."""
    is_legacy = sys.platform == "win32" and not os.environ.get("PYTHONIOENCODING")
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            unchosen = is_legacy or stream.encoding.lower() in ("ascii", "ansi_x3.4-1968")
            stream.reconfigure(encoding="utf-8" if unchosen else None, errors="replace")


def main() -> None:
    gc.set_threshold(100_000, 20, 20)  # imports make many objects and no garbage
    _use_utf8()
    signal.signal(signal.SIGTERM, _interrupt)
    try:
        try:
            app()
        finally:
            gc.freeze()  # or exit collects them all
            sys.stdout.flush()
    except SleuthError as error:
        _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or exit flushes again
        if error.errno == errno.EPIPE:
            sys.exit(1)
        cure = "Free some space." if error.errno == errno.ENOSPC else "Mend that, and try again."
        place = f": {error.filename}" if error.filename else ""
        _fail(f"{error.strerror or error}{place}. {cure}", 1)


def _interrupt(number: int, frame: FrameType | None) -> None:
    """End as on Ctrl-C, also in a background job, which ignores Ctrl-C."""
    handler = signal.getsignal(signal.SIGINT)
    (handler if callable(handler) else signal.default_int_handler)(signal.SIGINT, frame)


def _fail(message: str, status: int) -> None:
    from sleuth.llm.secrets import redact

    say(f"Error: {' '.join(redact(message).splitlines())}")
    sys.exit(status)
