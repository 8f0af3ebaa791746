"""A diff, a log or a traceback that comes with a question."""

import re
import sys
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from sleuth.errors import UsageError
from sleuth.index.detect import SECRET, refusal_by_name
from sleuth.index.diffs import parse_diff, without_colour
from sleuth.index.masking import MASK, is_private_key, mask
from sleuth.index.text import UnreadableError, decode, too_large

MAX_ATTACHMENTS = 5
MAX_ATTACHMENT_BYTES = 1_000_000


def _citable(name: str) -> str:
    """The last part of a path, in characters that a citation can hold."""
    name = re.split(r"[/\\]", name)[-1]
    if refusal_by_name(name) == SECRET:
        raise ValueError(f"a file of this name {SECRET}")
    return re.sub(r"[^\w.-]+", "-", name)[-80:].strip("-") or "text"


def _masked(text: str) -> str:
    if len(text) > MAX_ATTACHMENT_BYTES:
        raise ValueError(f"it is {too_large(MAX_ATTACHMENT_BYTES)}")
    try:
        text = decode(without_colour(text).encode(errors="replace"))
    except UnreadableError as error:
        raise ValueError(f"it is {error}") from None
    if not text.strip():
        raise ValueError("it is empty")
    if is_private_key(text):
        raise ValueError("it is a private key")
    lines = text.split("\n")
    for file in parse_diff(text):
        if any(refusal_by_name(path or "") == SECRET for path in (file.old, file.new)):
            for at in range(file.first_line, file.last_line):
                if hunk := re.match(r"@@[^@]*@@", lines[at]):
                    lines[at] = hunk[0]
                elif lines[at].startswith(("+", "-", " ")) and lines[at][:4] not in (
                    "+++ ",
                    "--- ",
                ):
                    lines[at] = lines[at][0] + MASK
    return mask("\n".join(lines), is_code=False)[0]


class Attachment(BaseModel):
    """Masked as it is made, so that no store or model gets the original."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: Annotated[str, Field(max_length=4_096), AfterValidator(_citable)] = "text"
    """Only a label: nothing is read from it."""
    text: Annotated[str, AfterValidator(_masked)]


Attachments = Annotated[tuple[Attachment, ...], Field(max_length=MAX_ATTACHMENTS)]


class CannotOpenError(UnreadableError):
    pass


class TooLargeError(UnreadableError):
    pass


def read_text(file: str | Path, limit: int) -> str:
    """A file that the user named, or `-` for standard input. The error is the cause alone."""
    try:
        if file == "-":
            data = sys.stdin.buffer.read(limit + 1)
        else:
            with Path(file).expanduser().open("rb") as stream:
                data = stream.read(limit + 1)
    except (OSError, ValueError, RuntimeError) as error:
        raise CannotOpenError(getattr(error, "strerror", None) or "not a usable path") from None
    if len(data) > limit:
        raise TooLargeError(too_large(limit))
    return decode(data)


def read_attachment(file: str | Path) -> Attachment:
    """For the user's own machine only: a server reads no path that a client names."""
    name = "stdin" if file == "-" else str(file)
    try:
        return Attachment(name=name, text=read_text(file, MAX_ATTACHMENT_BYTES))
    except UnreadableError as error:
        cause = str(error)
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Value error, ")
    raise UsageError(f"Cannot attach {name[:200]}: {cause}. Attach the text that matters.")
