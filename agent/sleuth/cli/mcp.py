"""`sleuth mcp`."""

from typing import Annotated

from typer import Option

from sleuth.cli.options import Lab, SandboxChoice


def mcp(
    repo: Annotated[
        list[str] | None,
        Option(
            help="A folder, a git URL, or a name in the shared store. Repeatable.",
            show_default="the working tree around this folder",
        ),
    ] = None,
    model: Annotated[
        str | None, Option(help="The model that `ask` uses.", metavar="PROVIDER:NAME")
    ] = None,
    lab: Lab = None,
    sandbox: SandboxChoice = None,
) -> None:
    """Serve an editor over the Model Context Protocol, on stdin and stdout."""
    from sleuth.server.mcp.stdio import serve

    serve(repo or [], model=model, lab=lab, sandbox=sandbox)
