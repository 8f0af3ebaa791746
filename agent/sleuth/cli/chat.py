"""`sleuth chat`."""

import sys
from typing import Annotated

import typer
from typer import Option

from sleuth.cli.options import (
    AskBack,
    Deep,
    Exclude,
    Include,
    Lab,
    Repo,
    ResearchMode,
    Rev,
    SandboxChoice,
    Verbose,
    With,
)
from sleuth.client import open_workspace
from sleuth.errors import UsageError
from sleuth.settings import load_settings


def chat(
    repo: Repo = None,
    rev: Rev = None,
    with_: With = None,
    resume: Annotated[
        bool, Option("--resume", "-r", help="Continue the latest conversation.")
    ] = False,
    conversation: Annotated[
        str | None, Option(metavar="ID", help="Continue this conversation.")
    ] = None,
    listing: Annotated[bool, Option("--list", help="List the conversations, and exit.")] = False,
    delete: Annotated[
        str | None, Option(metavar="ID", help="Delete a conversation, and exit.")
    ] = None,
    model: Annotated[
        str | None,
        Option(metavar="PROVIDER:NAME", help="anthropic, gemini, openai or ollama, and a model."),
    ] = None,
    profile: Annotated[
        str | None, Option(help="The defaults to use.", show_default="technical_documentation")
    ] = None,
    deep: Deep = False,
    mode: ResearchMode = "code",
    ask_back: AskBack = None,
    lab: Lab = None,
    sandbox: SandboxChoice = None,
    include: Include = None,
    exclude: Exclude = None,
    debug: Annotated[
        bool, Option("--debug", help="Show how each message was understood, and the times.")
    ] = False,
    verbose: Verbose = False,
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON for each turn.")] = False,
) -> None:
    """Hold a conversation about the code. Piped input is one message a line."""
    from sleuth.cli.session import Display, Session
    from sleuth.research.approach import Approach

    if sum([resume, conversation is not None, listing, delete is not None]) > 1:
        raise UsageError("Give only one of --resume, --conversation, --list and --delete.")
    settings = load_settings(
        model=model, lab=lab, sandbox=sandbox, include=include, exclude=exclude
    )
    display = Display(as_json=as_json, verbose=verbose, debug=debug or None)
    may_ask = sys.stdin.isatty() and sys.stdout.isatty() if ask_back is None else ask_back
    approach = Approach(deep=deep, mode=mode, ask_back=may_ask)
    with Session(open_workspace(repo, settings, rev, with_), profile, display, approach) as session:
        if listing:
            session.list()
        elif delete is not None:
            session.delete(delete)
        else:
            if resume or conversation is not None:
                session.resume(conversation)
            if not session.talk():
                raise typer.Exit(1)
