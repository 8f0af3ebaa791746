"""`sleuth examples`: the programs that were learned from earlier runs."""

from dataclasses import asdict
from textwrap import indent
from typing import Annotated

import typer

from sleuth.cli.options import Json, Repo
from sleuth.cli.terminal import out, out_json, say
from sleuth.client import Sleuth

app = typer.Typer(help="List and clear a repository's learned examples.", no_args_is_help=True)


@app.command("list")
def list_examples(
    repo: Repo = None,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Show the programs.")] = False,
    as_json: Json = False,
) -> None:
    """List the examples: those marked good, then the newest."""
    found = Sleuth(repo).examples()
    if as_json:
        out_json([asdict(one) | {"learned_at": one.learned_at.isoformat()} for one in found])
        return
    for one in found:
        question = " ".join(one.question.split())[:70]
        out(f"{one.run_id}  {one.score:.2f}  {'good' * one.good:4}  {question}")
        for program in one.programs if verbose else ():
            out(indent(program, "    ") + "\n")
    if not found:
        say("Nothing has been learned about this repository yet.")


@app.command()
def clear(repo: Repo = None) -> None:
    """Forget the examples. Their runs stay."""
    count = Sleuth(repo).clear_examples()
    say(f"Removed {count} example{'s' if count != 1 else ''}.")
