"""`sleuth doctor`."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain
from typing import TYPE_CHECKING, Annotated

import typer

from sleuth.cli.options import Json, SandboxChoice
from sleuth.cli.terminal import out, out_json
from sleuth.errors import SleuthError, UsageError, needs_extra
from sleuth.settings import load_settings

if TYPE_CHECKING:
    from sleuth.cli.checks import Check


def doctor(
    name: Annotated[
        str | None, typer.Argument(help="After --model, the PROVIDER:NAME to try.")
    ] = None,
    model: Annotated[
        bool, typer.Option("--model", help="Also make one small, real call to the model.")
    ] = False,
    sandbox: SandboxChoice = None,
    as_json: Json = False,
) -> None:
    """Parse, embed and run a program on a small sample, and say what works."""
    from sleuth.cli.checks import run_checks

    if name and not model:
        raise UsageError("To try a model, write `sleuth doctor --model PROVIDER:NAME`.")
    checks = []
    for check in chain(run_checks(sandbox, name, call_model=model), _queue_checks()):
        checks.append(check)
        if not as_json:
            out(f"{check.status:8}{check.name:12}{check.detail}")
    if as_json:
        out_json({"checks": [asdict(check) for check in checks]})
    if any(check.status == "failed" for check in checks):
        raise typer.Exit(1)


def _queue_checks() -> "Iterator[Check]":
    import asyncio

    from sleuth.cli.checks import Check

    if not (settings := load_settings()).queue_url:
        return
    try:
        with needs_extra("SLEUTH_QUEUE_URL"):
            from sleuth.cluster.connection import check_queue
        asyncio.run(check_queue(settings))
        yield Check("queue", "ok", "Redis answers, and a worker is running")
    except SleuthError as error:
        yield Check("queue", "failed", str(error))
