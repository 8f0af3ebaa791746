"""`sleuth impact`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sleuth.cli.attaching import input_is_piped
from sleuth.cli.options import Exclude, Include, Json, Repo
from sleuth.cli.progress import progress_bar
from sleuth.cli.terminal import out, out_json, say, say_all
from sleuth.errors import UsageError
from sleuth.settings import load_settings
from sleuth.workspace.workspace import Workspace


def impact(
    change: Annotated[
        str | None,
        Argument(
            metavar="[REV | A..B | -]",
            help="A commit, a range, or - for a diff on standard input.",
            show_default="the uncommitted work",
        ),
    ] = None,
    repo: Repo = None,
    tests: Annotated[bool, Option("--tests", help="Print only the test files to run.")] = False,
    markdown: Annotated[bool, Option("--markdown", help="Print a pull request comment.")] = False,
    coverage: Annotated[
        Path | None, Option(metavar="FILE", help="A coverage.py file with a context for each test.")
    ] = None,
    everything: Annotated[
        bool, Option("--all", help="Go on past the nearest few thousand scopes.")
    ] = False,
    include: Include = None,
    exclude: Exclude = None,
    as_json: Json = False,
) -> None:
    """Show what a change touches and breaks, and which tests to run."""
    from sleuth.workspace.impact import impact as impact_of

    if tests + markdown + as_json > 1:
        raise UsageError("Give only one of --tests, --markdown and --json.")
    rev, diff = (None, _read_diff()) if change == "-" else (change, None)
    if change is None and input_is_piped():
        say("Standard input is ignored. To read a diff from it, use `sleuth impact -`.")
    workspace = Workspace(repo, load_settings(include=include, exclude=exclude))
    with progress_bar() as progress:
        found = impact_of(
            workspace,
            rev,
            diff=diff,
            coverage=coverage,
            exhaustive=everything or tests,
            progress=progress,
        )
    if as_json:
        out_json(found.model_dump(mode="json"))
    elif not tests:
        out(found.markdown() if markdown else found.text())
    else:
        paths = [workspace.checkout().root / path for path in found.test_paths()]
        for path in filter(Path.exists, paths):
            out(_for_a_command(path))
        if gone := sum(not path.exists() for path in paths):
            say(f"Left out {gone} of the test files, which the working tree lacks.")
    say_all(found.notes)


def _for_a_command(path: Path) -> str:
    """From the current folder, and never in the shape of an option."""
    relative = os.path.relpath(path) if path.drive == Path.cwd().drive else str(path)
    return f"./{relative}" if relative.startswith(("-", "@")) else relative


def _read_diff() -> str:
    from sleuth.index.text import UnreadableError
    from sleuth.query.attachments import read_text
    from sleuth.workspace.change import MAX_DIFF_BYTES

    try:
        return read_text("-", MAX_DIFF_BYTES)
    except UnreadableError as error:
        raise UsageError(f"The diff is {error}. Name its commits instead.") from None
