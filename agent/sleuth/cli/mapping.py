"""`sleuth map`."""

import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sleuth.cli.options import Exclude, Include, Json, Repo, Rev
from sleuth.cli.progress import progress_bar
from sleuth.cli.terminal import console, out, out_json, say_all
from sleuth.client import Sleuth
from sleuth.errors import UsageError


def map_code(
    path: Annotated[str | None, Argument(help="A folder of the repository to look inside.")] = None,
    repo: Repo = None,
    rev: Rev = None,
    model: Annotated[
        str | None, Option(metavar="PROVIDER:NAME", help="The model that describes components.")
    ] = None,
    no_model: Annotated[
        bool, Option("--no-model", help="Leave out the descriptions, even if a model is set.")
    ] = False,
    markdown: Annotated[
        bool, Option("--markdown", help="Print Markdown on a terminal too, as for a file.")
    ] = False,
    link_base: Annotated[
        str,
        Option(metavar="PATH", help="From the Markdown's folder to the root, as .. for docs/."),
    ] = "",
    include: Include = None,
    exclude: Exclude = None,
    as_json: Json = False,
) -> None:
    """Show the components and how they fit together, as Markdown with a diagram."""
    if markdown and as_json:
        raise UsageError("Give only one of --markdown and --json.")
    sleuth = Sleuth(repo, rev=rev, model=model, include=include, exclude=exclude)
    with progress_bar() as progress:
        found = sleuth.map(_meant(path, sleuth.root), use_model=not no_model, progress=progress)
    if as_json:
        out_json(found.model_dump(mode="json"))
    elif markdown or not sys.stdout.isatty():
        out(found.markdown(link_base))
    else:
        from sleuth.cli.map_view import print_map

        print_map(found, None if rev else sleuth.root, console())
        found.notes.append("For Markdown with a diagram, send this to a file or add --markdown.")
    say_all(found.notes)


def _meant(path: str | None, root: Path | None) -> str | Path | None:
    """As in a shell, a path counts from the current folder if it can."""
    if path and root and os.path.lexists(path):
        here = Path(path).resolve()
        return here if here.is_relative_to(root.resolve()) else path
    return path
