"""The `sleuth` command. Each command imports what it needs only when it runs."""

import errno
import gc
import io
import os
import signal
import sys
from importlib import import_module
from types import FrameType

from sleuth.cli.terminal import say
from sleuth.errors import SleuthError, UsageError


def __getattr__(name: str) -> object:
    """The first release had `app` here. Importing it outright would load Typer for every line."""
    if name == "app":
        return import_module("sleuth.cli.commands").app
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def _run(arguments: list[str]) -> None:
    """Hooks and editors run `sleuth index` all the time, and it mostly finds nothing to do.

    Typer, with the pydantic that it imports, would take longer than that, so a line that needs no
    parser goes without it. Anything else, and so every mistake, is left to Typer.
    """
    paths = [word for word in arguments[1:] if word != "--json"]
    if arguments[:1] == ["index"] and len(paths) <= 1 and all(map(_is_literal, paths)):
        from sleuth.cli.indexing import run_index

        run_index(paths[0] if paths else None, as_json="--json" in arguments)
    else:
        from sleuth.cli.commands import app

        app()


def _is_literal(word: str) -> bool:
    """It is no option, and has nothing that Typer expands on Windows."""
    return not word.startswith(("-", "~")) and set(word).isdisjoint("*?[%$")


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
            _run(sys.argv[1:])
        finally:
            gc.freeze()  # or exit collects them all
            sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(130)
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
