"""`sleuth map`."""

from typing import Annotated

from typer import Argument

from sleuth.cli.options import Exclude, Include, Json, Repo, Rev
from sleuth.cli.progress import progress_bar
from sleuth.cli.terminal import out, out_json, say_all
from sleuth.client import Sleuth


def map_code(
    path: Annotated[str | None, Argument(help="A folder of the repository to look inside.")] = None,
    repo: Repo = None,
    rev: Rev = None,
    include: Include = None,
    exclude: Exclude = None,
    as_json: Json = False,
) -> None:
    """Show the components and how they fit together, as Markdown with a diagram."""
    sleuth = Sleuth(repo, rev=rev, include=include, exclude=exclude)
    with progress_bar() as progress:
        found = sleuth.map(path, progress=progress)
    if as_json:
        out_json(found.model_dump(mode="json"))
    else:
        out(found.markdown())
    say_all(found.notes)
