"""The commands that need no model: `index`, `search`, `query` and `export`."""

from typing import Annotated, Literal

import typer
from typer import Argument, Option

from sleuth.cli.indexing import run_index
from sleuth.cli.options import Exclude, Include, Json, Lab, Repo, Rev, SandboxChoice, With
from sleuth.cli.progress import progress_bar
from sleuth.cli.terminal import out, out_json, say, say_all
from sleuth.client import Sleuth
from sleuth.errors import SleuthError, UsageError
from sleuth.workspace.operations import MAX_PROGRAM_CHARS


def index(
    path: Annotated[str | None, Argument(help="A folder or a git URL.")] = None,
    repo: Repo = None,
    rev: Rev = None,
    embed: Annotated[
        bool, Option("--embed", help="Also embed every scope, as a shared store always does.")
    ] = False,
    include: Include = None,
    exclude: Exclude = None,
    as_json: Json = False,
) -> None:
    """Bring the index up to date, and list what was skipped."""
    if path is not None and repo is not None:
        raise UsageError("The repository is given twice. Give PATH or --repo.")
    run_index(
        repo if path is None else path,
        rev=rev,
        embed=embed,
        include=include,
        exclude=exclude,
        as_json=as_json,
    )


def search(
    text: Annotated[str, Argument(help="Words, names or a question.")],
    repo: Repo = None,
    rev: Rev = None,
    with_: With = None,
    top_k: Annotated[int, Option(help="How many hits.")] = 10,
    mode: Annotated[Literal["hybrid", "semantic", "lexical"], Option()] = "hybrid",
    include: Include = None,
    exclude: Exclude = None,
    as_json: Json = False,
) -> None:
    """Find the functions, classes and sections that best match."""
    from sleuth.query.rows import local_name, scope_fields

    sleuth = Sleuth(repo, rev=rev, with_=with_, include=include, exclude=exclude)
    with progress_bar() as progress:
        report = sleuth.search(text, top_k, mode, progress=progress)
    say_all(report.notes)
    if as_json:
        hits = [scope_fields(hit.scope, hit.score) for hit in report.hits]
        out_json({"hits": hits, "regime": report.regime, "notes": report.notes})
        return
    for hit in report.hits:
        scope = hit.scope
        out(f"{hit.score:.2f}  {scope.file}:{scope.start_line}  {scope.kind} {local_name(scope)}")
    say(f"{len(report.hits)} hits, regime {report.regime}")


def query(
    file: Annotated[str | None, Argument(help="A program, or - for standard input.")] = None,
    code: Annotated[str | None, Option("--code", "-c", help="The program itself.")] = None,
    repo: Repo = None,
    rev: Rev = None,
    with_: With = None,
    lab: Lab = None,
    sandbox: SandboxChoice = None,
    include: Include = None,
    exclude: Exclude = None,
    as_json: Json = False,
) -> None:
    """Run a query program in the sandbox, and print what it prints and shows."""
    if (file is None) == (code is None):
        raise UsageError("Give one program: a FILE, or -c CODE.")
    program = code or "" if file is None else _read_program(file)
    sleuth = Sleuth(
        repo, rev=rev, with_=with_, lab=lab, sandbox=sandbox, include=include, exclude=exclude
    )
    with progress_bar() as progress:
        report = sleuth.query(program, progress=progress)
    say_all(report.notes or [f"Ran in the {report.sandbox} sandbox."])
    if as_json:
        out_json({name: getattr(report, name) for name in ("output", "error", "sandbox", "notes")})
    elif report.output:
        out(report.output)
    if report.error:
        say(report.error)
        raise typer.Exit(1)


def export(
    repo: Repo = None,
    rev: Rev = None,
    include: Include = None,
    exclude: Exclude = None,
    as_json: Json = True,
) -> None:
    """Print every scope and edge as JSON Lines."""
    with progress_bar() as progress:
        records = Sleuth(repo, rev=rev, include=include, exclude=exclude).export(progress=progress)
    for record in records:
        out_json(record)


def _read_program(file: str) -> str:
    from sleuth.index.text import UnreadableError
    from sleuth.query.attachments import CannotOpenError, TooLargeError, read_text

    try:
        return read_text(file, 4 * MAX_PROGRAM_CHARS)
    except CannotOpenError as error:
        raise SleuthError(f"Cannot read {file}: {error}. Name a program.") from None
    except TooLargeError:
        raise UsageError(f"{file} has over {MAX_PROGRAM_CHARS:,} characters. Shorten it.") from None
    except UnreadableError as error:
        raise SleuthError(f"{file} is {error}. Name a Python program.") from None
