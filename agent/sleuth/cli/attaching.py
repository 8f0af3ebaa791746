"""What `ask` takes from files and from standard input."""

import os
import stat
import sys
from typing import TYPE_CHECKING, Annotated

from typer import Option

from sleuth.cli.terminal import say
from sleuth.errors import MAX_QUESTION_CHARS, UsageError, checked_text

if TYPE_CHECKING:
    from sleuth.query.attachments import Attachment

Attach = Annotated[
    list[str] | None,
    Option(metavar="FILE", help="A diff, log or traceback; - is standard input. Repeatable."),
]


def question_and_attachments(
    question: str, attach: list[str] | None
) -> "tuple[str, list[Attachment]]":
    """Standard input is read only for a `-`, since scripts ask inside `while read` loops."""
    from sleuth.index.text import UnreadableError
    from sleuth.query.attachments import MAX_ATTACHMENTS, read_attachment, read_text

    files = attach or []
    readers = [question, *files].count("-")
    if readers > 1:
        raise UsageError("Standard input can be read only once. Give `-` once, and name a file.")
    if len(files) > MAX_ATTACHMENTS:
        raise UsageError(f"A question takes at most {MAX_ATTACHMENTS} attachments. Give fewer.")
    if question == "-":
        try:
            question = read_text("-", 4 * MAX_QUESTION_CHARS)
        except UnreadableError as error:
            raise UsageError(
                f"The question is {error}. To add a long text to one, use `--attach -`."
            ) from None
    checked_text(question, "question")
    if not readers and input_is_piped():
        say("Standard input is ignored. To add it to the question, use `--attach -`.")
    return question, [read_attachment(file) for file in files]


def input_is_piped() -> bool:
    try:
        mode = os.fstat(sys.stdin.fileno()).st_mode
    except (OSError, ValueError, AttributeError):  # closed, or not a real file
        return False
    return stat.S_ISFIFO(mode) or stat.S_ISREG(mode)
