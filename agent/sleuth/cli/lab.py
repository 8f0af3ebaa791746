"""`sleuth lab`: the container in which a repository's own code can be run."""

import sys
from dataclasses import asdict
from typing import Annotated

import typer

from sleuth.cli.options import Json, Repo
from sleuth.cli.terminal import out, out_json, plain, say, say_all
from sleuth.client import Sleuth
from sleuth.errors import SleuthError, UsageError
from sleuth.lab.protocol import DEFAULT_SECONDS
from sleuth.settings import load_settings

app = typer.Typer(no_args_is_help=True, help="Set up and try the lab, which runs the code.")


@app.command()
def setup(
    repo: Repo = None,
    image: Annotated[
        str | None,
        typer.Option(
            help="The image to start from. It needs sh, tar and the core utilities.",
            show_default="the dev container, the Dockerfile or a stock image",
        ),
    ] = None,
    command: Annotated[
        str | None,
        typer.Option(help="What installs the dependencies.", show_default="from the manifests"),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    as_json: Json = False,
) -> None:
    """Make the repository's lab image. This runs its install scripts, with a network."""
    from sleuth.index.repository import locate
    from sleuth.lab.setup import build, network_mode, propose

    settings = load_settings()
    repository = locate(repo, settings.home)
    plan = propose(repository, settings, image, command)
    is_hosts = network_mode() == "host"
    say(f"Base:    {plan.base} ({plan.origin})")
    say(f"Install: {plan.command or 'nothing'}")
    say("Network: " + ("this machine's own, as Docker has no bridge" if is_hosts else "Docker's"))
    say_all(plan.notes)
    if not yes:
        if not sys.stdin.isatty():
            raise UsageError("A set-up runs the repository's code. Pass --yes to approve this one.")
        if not typer.confirm("This runs the repository's code with a network. Go on?", err=True):
            raise SleuthError("Nothing was set up.")
    record = build(plan, repository, settings, _progress)
    if as_json:
        out_json(record.model_dump())
    say(f"Made {record.image}. Try `sleuth lab run -- COMMAND`, or ask with --lab.")
    if settings.lab_image:
        say(f"The setting lab_image names {settings.lab_image}, which is used until you unset it.")


def _progress(text: str) -> None:
    print(plain(text.replace("\r", "")), end="", file=sys.stderr, flush=True)


@app.command()
def run(
    command: Annotated[
        list[str], typer.Argument(help="After `--`: arguments, or one string for sh.")
    ],
    repo: Repo = None,
    seconds: Annotated[float, typer.Option(help="Kill it after this long.")] = DEFAULT_SECONDS,
    as_json: Json = False,
) -> None:
    """Run a command as a program would, and exit with its status."""
    from sleuth.lab.images import some_of

    ran = Sleuth(repo).run_in_lab(command[0] if len(command) == 1 else command, seconds=seconds)
    if as_json:
        out_json(asdict(ran))
    else:
        print(plain(ran.output), end="", flush=True)
        say_all(ran.notes)
        if ran.edited:
            say(f"It changed the lab's copy of {some_of(list(ran.edited))}.")
    raise typer.Exit(ran.exit_code)


@app.command()
def status(repo: Repo = None, as_json: Json = False) -> None:
    """Say whether the lab is ready, and how it was made. Exits with 1 if it is not."""
    import asyncio

    from sleuth.index.repository import locate
    from sleuth.lab.images import read_record
    from sleuth.lab.opening import open_lab

    settings = load_settings()
    repository = locate(repo, settings.home)
    notes: list[str] = []

    async def check() -> str | None:
        lab = open_lab(repository, settings, notes.append)
        try:
            return await lab.check()
        finally:
            await lab.close()

    problem = asyncio.run(check())
    record = None if settings.lab_image else read_record(repository, settings)
    made = record.model_dump(include={"image", "base", "command"}) if record else {}
    made = made or {"image": settings.lab_image}
    if as_json:
        out_json({"ready": not problem, **made, "notes": notes})
    elif not problem:
        for name, value in made.items():
            out(f"{name.capitalize() + ':':9}{value}")
        say_all(notes)
    if problem:
        raise SleuthError(problem)


@app.command()
def remove(repo: Repo = None) -> None:
    """Delete the repository's lab image."""
    from sleuth.index.repository import locate
    from sleuth.lab import setup

    settings = load_settings()
    repository = locate(repo, settings.home)
    removed = setup.remove(repository, settings)
    say(f"Removed the lab of {repository.name}." if removed else f"{repository.name} has no lab.")
