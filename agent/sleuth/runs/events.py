"""The events that begin and end a run. `research.events` has those between."""

import logging
from typing import Annotated, Literal

from pydantic import BaseModel, Field, JsonValue, TypeAdapter

from sleuth.chat.records import TurnResult
from sleuth.errors import SleuthError, UsageError
from sleuth.llm.protocol import ModelError
from sleuth.llm.secrets import redact
from sleuth.logs import fields
from sleuth.research.events import Ongoing
from sleuth.research.result import Result
from sleuth.state.quota import OverLimit
from sleuth.state.runs import NotWaitingError

Cause = Literal["request", "conflict", "limit", "model", "unavailable", "internal"]

_log = logging.getLogger(__name__)


class Started(BaseModel):
    """The first event of every run. The run may still have to wait for its turn."""

    type: Literal["started"] = "started"
    run_id: str
    repo: str = ""
    conversation_id: str | None
    query: str = ""


class Done(BaseModel):
    type: Literal["done"] = "done"
    result: TurnResult | Result


class Failed(BaseModel):
    type: Literal["error"] = "error"
    cause: Cause
    message: str
    retry_seconds: int | None = None
    """With the cause `limit`."""


class Cancelled(BaseModel):
    type: Literal["cancelled"] = "cancelled"
    message: str = "The run was cancelled."


Final = Done | Failed | Cancelled
Event = Started | Ongoing | Final
EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="type")])


def saved_result(saved: dict[str, JsonValue]) -> Result:
    return (TurnResult if "conversation_id" in saved else Result).model_validate(saved)


def failure_of(error: BaseException, run_id: str | None = None) -> Failed:
    if not isinstance(error, SleuthError):
        _log.error("A run failed", exc_info=error, extra=fields(run_id=run_id))
        return Failed(cause="internal", message="Sleuth failed. The server's log has the details.")
    cause: Cause = "unavailable"
    if isinstance(error, ModelError):
        cause = "model"
    elif isinstance(error, NotWaitingError):
        cause = "conflict"
    elif isinstance(error, OverLimit):
        cause = "limit"
    elif isinstance(error, UsageError):
        cause = "request"
    message = redact(str(error)).encode(errors="replace").decode()
    wait = error.retry_seconds if isinstance(error, OverLimit) else None
    return Failed(cause=cause, message=message, retry_seconds=wait)
