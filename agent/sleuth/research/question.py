"""A question as it is asked: the one request that every front makes and every runner takes."""

from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue, model_validator

from sleuth.errors import MAX_QUESTION_CHARS, UsageError, checked_text
from sleuth.query import plans
from sleuth.query.attachments import Attachments
from sleuth.query.bounds import QueryError
from sleuth.query.filters import Condition
from sleuth.research.approach import Approach, Mode


def _checked_message(text: str) -> str:
    try:
        return checked_text(text, "message")
    except UsageError as error:
        raise ValueError(str(error)) from None


def _checked_filters(filters: dict[str, JsonValue]) -> dict[str, JsonValue]:
    try:
        Condition(plans.Filter(step="where", fields=filters))
    except QueryError as error:
        raise ValueError(str(error)) from None
    return filters


def _in_order(lines: tuple[int, int]) -> tuple[int, int]:
    return min(lines), max(lines)  # a selection made upwards ends before it starts


MessageText = Annotated[
    str, Field(min_length=1, max_length=MAX_QUESTION_CHARS), AfterValidator(_checked_message)
]
Filters = Annotated[dict[str, JsonValue], AfterValidator(_checked_filters)]
Line = Annotated[int, Field(ge=1)]
LineRange = Annotated[tuple[Line, Line], AfterValidator(_in_order)]


class Question(BaseModel):
    """Queued jobs store it, so a field may be added, with a default, and none may be renamed."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    message: MessageText
    conversation_id: str | None = None
    client: str | None = Field(default=None, min_length=1, max_length=500)
    """Whose current conversation it continues, if it names none. With neither, it stands alone."""
    new_conversation: bool = Field(default=False, exclude=True)
    """Start a conversation for `client`, rather than continue the current one."""
    run_id: str | None = Field(default=None, pattern=r"^[A-Za-z0-9_.-]{1,64}$")
    mode: plans.SearchMode = "hybrid"
    alpha: float | None = Field(default=None, ge=0, le=1)
    filters: Filters = {}
    file: str | None = Field(default=None, min_length=1, max_length=4_096)
    """Open in the editor: relative to the root, absolute, or a `file:` URI."""
    selection: LineRange | None = None
    attachments: Attachments = ()
    folder: str = ""
    """Where the user stands, relative to the root. Paths in the question count from there."""
    include_debug: bool | None = None
    """None follows `debug_default`."""
    deep: bool = False
    research_mode: Mode = "code"
    ask_back: bool = False
    lab: bool | None = None
    """None follows the setting `lab`. True is refused where that is off."""
    reply_to: str | None = None
    """A run that asked back. It goes on as it began, and by default in its conversation."""

    @property
    def approach(self) -> Approach:
        return Approach(deep=self.deep, mode=self.research_mode, ask_back=self.ask_back)

    @model_validator(mode="after")
    def _selection_has_a_file(self) -> Self:
        if self.selection and not self.file:
            raise ValueError("A selection needs the file that it is in.")
        return self
