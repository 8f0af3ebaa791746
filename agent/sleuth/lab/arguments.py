"""Checks what a program asks the lab to run. The values come from a model, as raw JSON."""

import posixpath
from dataclasses import dataclass

from sleuth.lab.protocol import DEFAULT_SECONDS, MAX_FILES, MAX_INPUT_CHARS, MAX_SECONDS, LabError

_WRITABLE = ("/work/", "/tmp/")


@dataclass(frozen=True, slots=True)
class Order:
    arguments: list[str]
    files: dict[str, str]
    """By absolute path."""
    seconds: float


def checked_order(command: object, files: object, seconds: object) -> Order:
    order = Order(_arguments(command), _files({} if files is None else files), _seconds(seconds))
    texts = [*order.arguments, *order.files, *order.files.values()]
    try:
        size = sum(len(text.encode()) for text in texts)
    except UnicodeEncodeError:
        raise LabError("The command or a file holds half of a surrogate pair.") from None
    if size > MAX_INPUT_CHARS:
        raise LabError(
            f"The command and its files take {size:,} bytes, and the limit is "
            f"{MAX_INPUT_CHARS:,}. Let a script generate large inputs."
        )
    return order


def _arguments(command: object) -> list[str]:
    if isinstance(command, str) and command.strip():
        command = ["/bin/sh", "-c", command]
    if not isinstance(command, list | tuple) or not command or command[0] == "":
        raise LabError("The command must be a string for sh, or a list of arguments.")
    if not all(isinstance(argument, str) and "\0" not in argument for argument in command):
        raise LabError("Each argument of the command must be a string with no NUL in it.")
    return list(command)


def _files(files: object) -> dict[str, str]:
    if not isinstance(files, dict) or not all(
        isinstance(text, str) for pair in files.items() for text in pair
    ):
        raise LabError('`files` must map paths to text, as in {"try.py": "print(1)"}.')
    if len(files) > MAX_FILES:
        raise LabError(f"A run can write {MAX_FILES} files, not {len(files):,}.")
    return {_place(path): text for path, text in files.items()}


def _place(path: str) -> str:
    place = posixpath.normpath(posixpath.join("/work", path))
    if not place.startswith(_WRITABLE) or path.endswith("/") or not path.isprintable():
        raise LabError(
            f"Cannot write {path[:100]!r}. Name a file relative to the repository, or under /tmp."
        )
    return place


def _seconds(seconds: object) -> float:
    if seconds is None:
        return DEFAULT_SECONDS
    if isinstance(seconds, int | float) and 0 < seconds <= MAX_SECONDS:
        return seconds
    raise LabError(f"`seconds` must be a number above 0, and at most {MAX_SECONDS:g}.")
