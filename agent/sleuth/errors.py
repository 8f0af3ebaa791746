"""Failures that a user can act on."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from pydantic import BaseModel

M = TypeVar("M", bound="BaseModel")

MAX_QUESTION_CHARS = 5_000


class SleuthError(Exception):
    """A failure whose message is one line that names the cause and the cure."""


class UsageError(SleuthError):
    """The request itself is wrong; the command line exits with status 2."""


class Unreachable(SleuthError):
    """A service does not answer. The same request can succeed once it is back."""


class FieldError(UsageError):
    """One field of a request is wrong."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


class NotFound(FieldError):
    """The field names something that does not exist."""


class Forbidden(FieldError):
    """The field asks for something that the server's owner has not allowed."""


class Overloaded(SleuthError):
    """Too much is running or waiting. The same request can succeed later."""


class Stopping(SleuthError):
    def __init__(self) -> None:
        super().__init__("The server is stopping. Try again once it is back.")


def checked_text(text: str, what: str, limit: int = MAX_QUESTION_CHARS) -> str:
    """A user's text, without what no store can hold. Refuses one that is empty or too long."""
    text = text.encode(errors="replace").decode().replace("\0", "").strip()
    if not text:
        raise UsageError(f"The {what} is empty. Write one.")
    if len(text) > limit:
        raise UsageError(
            f"The {what} has {len(text):,} characters, and the limit is {limit:,}. Shorten it."
        )
    return text


def validated(shape: type[M], **fields: object) -> M:
    from pydantic import ValidationError

    try:
        return shape.model_validate(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        cause = problem["msg"].removeprefix("Value error, ").rstrip(".")
        field = str(next(iter(problem["loc"]), "the request"))
        raise FieldError(field, f"Wrong value for {field}: {cause}.") from None


@contextmanager
def needs_extra(what: str, extra: str = "cluster") -> Iterator[None]:
    """Around an import of what only an extra installs."""
    try:
        yield
    except ImportError as error:
        raise SleuthError(
            f"{what} needs the package {error.name or 'psycopg'!r}. Install Sleuth with its "
            f"`{extra}` extra, as in `pip install '.[{extra}]'`."
        ) from None


def did_you_mean(wrong: str, choices: Iterable[str]) -> str:
    """A sentence, with a leading space, that names the nearest choice; empty if none is near."""
    nearest = get_close_matches(wrong, list(choices), n=1, cutoff=0.5)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""
