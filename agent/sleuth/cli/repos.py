"""`sleuth repos`: what the shared store holds."""

from dataclasses import asdict
from typing import Annotated

import typer

from sleuth.cli.options import Json
from sleuth.cli.terminal import out, out_json, say
from sleuth.settings import load_settings

app = typer.Typer(no_args_is_help=True, help="List or remove the shared store's repositories.")


@app.command("list")
def list_repositories(as_json: Json = False) -> None:
    """List this tenant's repositories."""
    from sleuth.workspace.published import stored_repositories

    stored = stored_repositories(load_settings())
    if as_json:
        out_json({"repositories": [asdict(repository) for repository in stored]})
        return
    for found in stored:
        sizes = f"{found.files:,} files, {found.scopes:,} scopes, published {found.published}"
        out(f"{found.name}  {sizes if found.published else 'unfinished, or in another format'}")
    if not stored:
        say("The store holds nothing for this tenant. Run `sleuth index` in a checkout.")


@app.command()
def remove(name: Annotated[str, typer.Argument(help="The full name, as listed.")]) -> None:
    """Delete a repository's index from the store, for everyone."""
    from sleuth.workspace.published import remove_stored

    remove_stored(name, load_settings())
    say(f"Removed {name}.")
