"""`sleuth check`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from sleuth.cli.options import Exclude, Include, Json, Repo
from sleuth.cli.progress import progress_bar
from sleuth.cli.terminal import out, out_json, say_all
from sleuth.client import Sleuth
from sleuth.errors import UsageError

if TYPE_CHECKING:
    from sleuth.judge.review import CheckReport


def check(
    file: Annotated[str, Argument(help="Prose or Markdown, or - for standard input.")],
    repo: Repo = None,
    model: Annotated[
        str | None, Option(metavar="PROVIDER:NAME", help="The model that checks claims.")
    ] = None,
    no_model: Annotated[
        bool, Option("--no-model", help="Check only files, lines, names and quoted code.")
    ] = False,
    max_tokens: Annotated[
        int | None, Option(help="Uncached input plus output, in all.", show_default="50000")
    ] = None,
    include: Include = None,
    exclude: Exclude = None,
    verbose: Annotated[
        bool, Option("--verbose", "-v", help="Show every claim, with its evidence.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Check any text against the code. Exits with 1 if a reference or a claim fails."""
    name = "stdin" if file == "-" else file
    text = _read(file, name)
    sleuth = Sleuth(
        repo,
        model=model,
        judge_model=model,
        max_tokens=max_tokens,
        include=include,
        exclude=exclude,
    )
    own = None if file == "-" else Path(file).resolve()
    with progress_bar() as progress:
        report = sleuth.check(
            text, file=own, use_model=not no_model, evidence=verbose, progress=progress
        )
    if as_json:
        say_all(report.notes)
        out_json(report.model_dump(mode="json"))
    else:
        _print(report, name, verbose)
    if report.failed:
        raise typer.Exit(1)


def _read(file: str, name: str) -> str:
    from sleuth.index.text import UnreadableError
    from sleuth.query.attachments import CannotOpenError, TooLargeError, read_text
    from sleuth.runs.check import MAX_TEXT_CHARS, usable_text

    try:
        return usable_text(read_text(file, 4 * MAX_TEXT_CHARS))
    except CannotOpenError as error:
        raise UsageError(f"Cannot read {name}: {error}. Name a file of text.") from None
    except TooLargeError:
        raise UsageError(f"The text has over {MAX_TEXT_CHARS:,} characters. Split it.") from None
    except UnreadableError as error:
        raise UsageError(f"{name} is {error}. Give prose or Markdown.") from None


def _print(report: "CheckReport", name: str, verbose: bool) -> None:
    """As a compiler reports, so that editors and CI link each finding to its line."""
    from sleuth.query.clipping import clip

    verdict = report.verdict
    for line, claim in zip(report.lines, verdict.claims, strict=True):
        if claim.failed or (verbose and claim.status != "no_fact"):
            reason = claim.reason if claim.status != "unchecked" else ""
            out(f"{name}:{line}: {claim.status}: {reason}".rstrip(": "))
            out(f"    {clip(' '.join(claim.text.split()), 160)}")
            if claim.citations:
                out(f"    Compare: {', '.join(claim.citations)}")
    failures = sum(claim.failed for claim in verdict.claims)
    if not report.model:
        out(f"{failures or 'None'} of {len(verdict.claims)} statements had a wrong reference.")
    elif verdict.checked:
        word = "valid" if verdict.valid else "NOT VALID"
        out(f"Verdict: {word}, score {verdict.score:.2f}. {verdict.reason}")
    else:
        out(f"Verdict: not checked. {verdict.reason}")
    for note in report.notes:
        out(note)
    if report.model:
        out(f"{report.model} · {report.usage.spent:,} tokens")
