"""What the rest of Sleuth knows of the lab."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from sleuth.errors import SleuthError

Command = str | Sequence[str]
"""A list of arguments, or a string for `sh`."""

DEFAULT_SECONDS = 60.0
MAX_SECONDS = 600.0
MAX_FILES = 50
MAX_INPUT_CHARS = 100_000
"""The command and its files together, which a judge must be able to read whole."""


class LabError(SleuthError):
    """Nothing was run. The message is for the model as much as for the user."""


@dataclass(frozen=True, slots=True)
class LabRun:
    """What the host saw of one command. Its texts are masked as source is."""

    command: str
    exit_code: int
    output: str
    """Standard output and error together. A long one lacks its middle, and says so there."""
    files: dict[str, str] = field(default_factory=dict)
    """What was written before the command, by path."""
    edited: tuple[str, ...] = ()
    """The repository's files that this run or an earlier one has changed or removed."""
    seconds: float = 0.0
    notes: tuple[str, ...] = ()
    """Sentences on limits that were reached, and on what the lab lacks."""


class Lab(Protocol):
    """One container, started at first use. Its files and processes last until `close`."""

    async def run(
        self,
        command: Command,
        files: Mapping[str, str] | None = None,
        seconds: float | None = None,
    ) -> LabRun:
        """A command that fails or reaches a limit is a result. Bad arguments raise `LabError`."""

    async def check(self) -> str | None:
        """Why nothing can be run, if the engine or the image is missing. Starts no container."""

    async def describe(self) -> str:
        """What it holds and lacks, for a model. Starts no container."""

    async def close(self) -> None: ...


def command_line(command: Command) -> str:
    return command if isinstance(command, str) else shlex.join(command)
