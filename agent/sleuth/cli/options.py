"""The options that several commands share."""

from typing import Annotated, Literal

from typer import Option

Repo = Annotated[
    str | None,
    Option(
        help="A folder, a git URL, or a name in the shared store.",
        show_default="the working tree around this folder",
    ),
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Include = Annotated[
    list[str] | None, Option(help="Index only what matches this gitignore pattern. Repeatable.")
]
Exclude = Annotated[
    list[str] | None, Option(help="Leave out what matches this gitignore pattern. Repeatable.")
]
SandboxChoice = Annotated[
    Literal["auto", "docker", "monty"] | None,
    Option(help="Where programs run.", show_default="Docker if it answers, else Monty"),
]
Deep = Annotated[bool, Option("--deep", help="Split a broad question between specialists.")]
ResearchMode = Annotated[
    Literal["code", "tools"], Option(help="Whether the model writes programs or calls tools.")
]
AskBack = Annotated[
    bool | None,
    Option(help="Let the model ask which thing you mean.", show_default="on a terminal"),
]
Verbose = Annotated[bool, Option("--verbose", "-v", help="Show each program and its results.")]
Lab = Annotated[
    bool | None,
    Option("--lab/--no-lab", help="Let programs run the repository's code. See `sleuth lab`."),
]
Rev = Annotated[
    str | None, Option(help="Read this commit, tag or branch in place of the working tree.")
]
With = Annotated[
    list[str] | None,
    Option("--with", metavar="REPO", help="Also read this repository, as name:path. Repeatable."),
]
