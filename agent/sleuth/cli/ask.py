"""`sleuth ask`."""

import sys
from collections.abc import AsyncGenerator
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from sleuth.cli.attaching import Attach, question_and_attachments
from sleuth.cli.options import (
    AskBack,
    Deep,
    Exclude,
    Include,
    Json,
    Lab,
    Repo,
    ResearchMode,
    Rev,
    SandboxChoice,
    Verbose,
    With,
)
from sleuth.cli.terminal import out, out_json, say_all
from sleuth.client import Sleuth

if TYPE_CHECKING:
    from sleuth.research.result import Result
    from sleuth.runs.events import Event


def ask(
    question: Annotated[str, Argument(help="Up to 5,000 characters; - is standard input.")],
    repo: Repo = None,
    rev: Rev = None,
    with_: With = None,
    attach: Attach = None,
    model: Annotated[
        str | None,
        Option(metavar="PROVIDER:NAME", help="anthropic, gemini, openai or ollama, and a model."),
    ] = None,
    judge_model: Annotated[
        str | None, Option(metavar="PROVIDER:NAME", help="The model that checks claims.")
    ] = None,
    deep: Deep = False,
    mode: ResearchMode = "code",
    ask_back: AskBack = None,
    lab: Lab = None,
    sandbox: SandboxChoice = None,
    max_rounds: Annotated[
        int | None, Option(help="Programs to run.", show_default="5; 12 if it is broad")
    ] = None,
    max_tokens: Annotated[
        int | None,
        Option(
            help="Uncached input plus output, in all.", show_default="50000; 120000 if it is broad"
        ),
    ] = None,
    include: Include = None,
    exclude: Exclude = None,
    everything: Annotated[
        bool, Option("--all", help="With no model, list the evidence past one screen.")
    ] = False,
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """Research a question, and print a cited, judged answer."""
    question, attachments = question_and_attachments(question, attach)
    sleuth = Sleuth(
        repo,
        rev=rev,
        with_=with_,
        model=model,
        judge_model=judge_model,
        lab=lab,
        sandbox=sandbox,
        max_rounds=max_rounds,
        max_tokens=max_tokens,
        include=include,
        exclude=exclude,
    )
    attended = sys.stdin.isatty() and sys.stdout.isatty() and not as_json
    may_ask = attended if ask_back is None else ask_back
    events = sleuth.stream(question, deep=deep, mode=mode, ask_back=may_ask, attach=attachments)
    result = _watch(events, verbose)
    if result.ask and attended:
        out(str(result.ask))
        choice = typer.prompt("A number, or your own words")
        result = _watch(sleuth.stream_reply(result.run_id, choice), verbose)
    _report(result, sleuth, as_json, everything=everything)


def reply(
    run_id: Annotated[str, Argument(metavar="ID", help="The run that asked.")],
    text: Annotated[str, Argument(help="An option's number, or your own words.")],
    repo: Repo = None,
    with_: With = None,
    model: Annotated[str | None, Option(metavar="PROVIDER:NAME")] = None,
    lab: Lab = None,
    sandbox: SandboxChoice = None,
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """Reply to the model's question, and go on with that run."""
    sleuth = Sleuth(repo, with_=with_, model=model, lab=lab, sandbox=sandbox)
    _report(_watch(sleuth.stream_reply(run_id, text), verbose), sleuth, as_json)


def _watch(stream: "AsyncGenerator[Event, None]", verbose: bool) -> "Result":
    import asyncio

    from sleuth.cli.watch import watch

    return asyncio.run(watch(stream, verbose=verbose))


def _report(result: "Result", sleuth: Sleuth, as_json: bool, *, everything: bool = False) -> None:
    from sleuth.cli.answer import print_result

    if as_json:
        say_all(result.notes)
        out_json(result.model_dump(mode="json"))
    else:
        print_result(result, sleuth.root, everything=everything)
    if result.model and result.answer is None and not result.ask:
        raise typer.Exit(1)
