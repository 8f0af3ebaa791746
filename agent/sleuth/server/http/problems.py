"""The one shape of every refusal and failure, and the status that each gets."""

from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from sleuth.errors import FieldError, Forbidden, NotFound, Overloaded, SleuthError
from sleuth.runs.events import Cause, Failed, failure_of
from sleuth.runs.live import Detached
from sleuth.state.conversations import UnknownConversation
from sleuth.state.runs import NotWaitingError, UnknownRun

STATUS_OF: dict[Cause, int] = {
    "request": 422,
    "conflict": 409,
    "limit": 429,
    "model": 502,
    "unavailable": 503,
    "internal": 500,
}
_MAX_ERRORS = 20
_MEANINGS = {
    400: "The body is not JSON.",
    401: "A key is needed.",
    403: "The Host or Origin header is not allowed, or `company_id` is not the key's tenant.",
    404: "A field names something that does not exist.",
    409: "The run was cancelled or waits for no reply, or the conversation has a turn running.",
    413: "The body is too large.",
    415: "The body is not sent as application/json.",
    422: "A field is wrong.",
    429: "Too much is running, or a limit is reached. Try again after `Retry-After` seconds.",
    502: "The model's provider failed. The history is unchanged.",
    503: "The service or part that `detail` names cannot be used, or the server is stopping.",
}


class FieldProblem(BaseModel):
    field: str = Field(description="A dotted path in the body, a parameter or a header.")
    message: str


class Problem(BaseModel):
    detail: str = Field(description="One line that names the cause and the cure.")
    errors: list[FieldProblem] = []
    run_id: str | None = Field(default=None, description="Set if a run had begun.")


class Refusal(Exception):
    def __init__(
        self, status: int, problem: Problem, headers: Mapping[str, str] | None = None
    ) -> None:
        self.status = status
        self.problem = problem
        self.headers = headers

    @classmethod
    def of_fields(cls, status: int, *errors: tuple[str, str]) -> "Refusal":
        found = [
            FieldProblem(field=_sendable(field)[:200], message=_sendable(message)[:1_000])
            for field, message in errors[:_MAX_ERRORS]
        ]
        detail = " ".join(f"{each.field}: {each.message.rstrip('.')}." for each in found)
        return cls(status, Problem(detail=detail.replace("?.", "?"), errors=found))

    @classmethod
    def of_failure(cls, failed: Failed, run_id: str | None) -> "Refusal":
        wait = {"Retry-After": str(failed.retry_seconds)} if failed.retry_seconds else None
        return cls(STATUS_OF[failed.cause], Problem(detail=failed.message, run_id=run_id), wait)

    def response(self) -> JSONResponse:
        usual = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "2"}}
        body = self.problem.model_dump(exclude_none=True)
        return JSONResponse(body, self.status, self.headers or usual.get(self.status))


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Problem, "description": _MEANINGS[status]} for status in statuses}


def invalid(errors: Sequence[Mapping[str, Any]], *, skip: int = 0) -> Refusal:
    """From pydantic's errors, without the first `skip` parts of each one's place."""
    named = (
        (
            ".".join(map(str, error["loc"][skip:])) or "body",
            error["msg"].removeprefix("Value error, "),
        )
        for error in errors
    )
    return Refusal.of_fields(422, *named)


def handle_problems(app: FastAPI) -> None:
    for kind in (Refusal, RequestValidationError, HTTPException, SleuthError, Exception):
        app.add_exception_handler(kind, _respond)


async def _respond(_: Request, error: Exception) -> JSONResponse:
    return refusal_of(error).response()


def refusal_of(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case RequestValidationError():
            return invalid(error.errors(), skip=1)
        case HTTPException():
            problem = Problem(detail=f"{error.detail}. /openapi.json describes the API.")
            return Refusal(error.status_code, problem, error.headers)
        case FieldError():
            status = (
                404 if isinstance(error, NotFound) else 403 if isinstance(error, Forbidden) else 422
            )
            return Refusal.of_fields(status, (error.field, str(error)))
        case UnknownConversation():  # deleted since it was looked up
            return Refusal.of_fields(404, ("conversation_id", str(error)))
        case UnknownRun():  # likewise
            return Refusal.of_fields(404, ("run_id", str(error)))
        case NotWaitingError():
            return Refusal.of_fields(409, ("reply_to", str(error)))
        case Overloaded():
            return Refusal(429, Problem(detail=str(error)))
    run_id = error.run_id if isinstance(error, Detached) else None
    return Refusal.of_failure(failure_of(error), run_id)


def _sendable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
