"""The bodies of requests and replies."""

import json
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    ValidationInfo,
    field_validator,
    model_validator,
)

from sleuth.chat.records import History, TurnResult
from sleuth.query import plans
from sleuth.query.attachments import MAX_ATTACHMENTS, Attachment
from sleuth.query.search import Regime
from sleuth.research.approach import Mode
from sleuth.research.events import Ongoing
from sleuth.research.question import MessageText
from sleuth.research.result import ContextScope, Result
from sleuth.runs.events import Cancelled, Failed, Started
from sleuth.runs.live import Status
from sleuth.state.examples import LearnedExample
from sleuth.state.runs import Mark
from sleuth.workspace.status import RepositoryState
from sleuth.workspace.workspace import MAX_OTHERS

MAX_FILTER_CHARS = 10_000


def _short(filters: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if len(json.dumps(filters)) > MAX_FILTER_CHARS:
        raise ValueError(f"As JSON they may have at most {MAX_FILTER_CHARS:,} characters")
    return filters


def _checked_email(text: str) -> str:
    email = text.strip().lower()
    if not email.isprintable() or len(email.encode()) > 254:
        raise ValueError("Write at most 254 bytes, on one line")
    return email


Line = Annotated[int, Field(ge=1, le=100_000_000)]
RepoName = Annotated[
    str | None,
    Field(max_length=400, description="A name from /api/repositories. Optional if there is one."),
]
Rev = Annotated[
    str | None,
    Field(max_length=400, description="A commit, tag or branch, in place of the working tree."),
]
Filters = Annotated[
    dict[str, JsonValue],
    AfterValidator(_short),
    Field(description="As `where` takes them.", examples=[{"file": {"contains": "src/"}}]),
]
Email = Annotated[
    Annotated[str, AfterValidator(_checked_email)] | None,
    Field(description="Keeps the conversations of users apart. It proves nothing."),
]
CompanyId = Annotated[
    Annotated[str, Field(max_length=200)] | None,
    Field(description="If given, it must be the id of the key's tenant."),
]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Selection(Body):
    start_line: Line
    end_line: Line


class SearchRequest(Body):
    query: MessageText
    repo: RepoName = None
    rev: Rev = None
    with_: list[Annotated[str, Field(max_length=400)]] | None = Field(
        None, alias="with", max_length=MAX_OTHERS, description="Names of more repositories to read."
    )
    search_type: plans.SearchMode | None = Field(None, description="`hybrid` unless given.")
    alpha: float | None = Field(None, ge=0, le=1, description="The weight of the semantic side.")
    filters: Filters | None = None


class HitsRequest(SearchRequest):
    top_k: int = Field(10, ge=1, le=plans.MAX_TOP_K)


class Hits(BaseModel):
    hits: list[ContextScope]
    regime: Regime
    notes: list[str]


class ChatRequest(SearchRequest):
    query: MessageText = Field(
        validation_alias=AliasChoices("query", "message"),
        description="It may be sent as `message` instead.",
    )
    email: Email = None
    company_id: CompanyId = None
    conversation_id: str | None = Field(
        None, max_length=64, description="If absent, the current one of `X-Client-Id`."
    )
    new_conversation: bool = Field(
        False, description="Start one with this turn. It is listed from then on."
    )
    include_debug: bool | None = Field(None, description="`debug_default` unless given.")
    file: str | None = Field(
        None, min_length=1, max_length=4_096, description="The file that is open in the editor."
    )
    selection: Selection | None = None
    attachments: list[Attachment] | None = Field(
        None, max_length=MAX_ATTACHMENTS, description="Diffs, logs or tracebacks, as text."
    )
    deep: bool = Field(False, description="Split a broad question between specialists.")
    mode: Mode = Field("code", description="Whether the model writes programs or calls tools.")
    ask_back: bool = Field(False, description="Somebody can reply, so the result may be an `ask`.")
    lab: bool | None = Field(
        None, description="Whether programs may run the code. By default, if the owner allows it."
    )
    reply_to: str | None = Field(
        None,
        max_length=64,
        description="A run that is waiting. `query` is then an option's number, or free words.",
    )

    @model_validator(mode="before")
    @classmethod
    def _has_one_text(cls, values: object) -> object:
        if not (isinstance(values, dict) and {"query", "message"} <= values.keys()):
            return values
        texts = [values[name] for name in ("query", "message") if values[name] is not None]
        if texts[:1] != texts[-1:]:
            raise ValueError("`query` and `message` are two names of one field. Send only one")
        rest = {name: value for name, value in values.items() if name != "message"}
        return rest | {"query": next(iter(texts), None)}

    @field_validator("new_conversation")
    @classmethod
    def _names_none(cls, new: bool, about: ValidationInfo) -> bool:
        if new and about.data.get("conversation_id") is not None:
            raise ValueError("Send either this or `conversation_id`")
        return new

    @field_validator("selection")
    @classmethod
    def _has_a_file(cls, selection: Selection | None, about: ValidationInfo) -> Selection | None:
        if selection and not about.data.get("file"):
            raise ValueError("A selection needs the `file` that it is in")
        return selection


class ChatResponse(TurnResult):
    query: str

    @classmethod
    def of(cls, result: Result) -> Self:
        return cls(**dict(result), query=result.question)  # a server's are all turns


class Answered(BaseModel):
    type: Literal["done"] = "done"
    result: ChatResponse


StreamEvent = Annotated[
    Started | Ongoing | Answered | Failed | Cancelled, Field(discriminator="type")
]


class NewRequest(Body):
    repo: RepoName = None
    email: Email = None
    company_id: CompanyId = None


class Success(BaseModel):
    success: Literal[True] = True


class ActiveRun(BaseModel):
    run_id: str
    query: str


class HistoryResponse(History):
    repo: str
    active_runs: list[ActiveRun] = Field(
        description="The turns that are not yet among the messages, oldest first."
    )
    unanswered: ActiveRun | None = Field(
        None, description="The last question, if its turn failed or was cancelled."
    )


class ConversationSummary(BaseModel):
    conversation_id: str
    repo: str
    title: str
    is_current: bool
    started_at: datetime
    updated_at: datetime
    total_messages: int
    active_runs: list[ActiveRun]


class ConversationList(BaseModel):
    conversations: list[ConversationSummary]


class RunResponse(BaseModel):
    run_id: str
    repo: str
    conversation_id: str | None
    query: str
    status: Status | Literal["waiting", "answered"]
    started_at: datetime
    steps: list[Ongoing] = Field(description="Its events so far, without progress and answer text.")
    result: ChatResponse | Result | None = Field(
        description="A run of `sleuth ask` has none of the fields of a conversation."
    )
    error: str | None = None
    mark: Mark | None = None


class Marking(Body):
    mark: Mark | None = Field(description="`bad` removes the run's example. Null is no mark.")


class ExampleList(BaseModel):
    examples: list[LearnedExample]


class Cleared(Success):
    removed: int


class RepositoryList(BaseModel):
    repositories: list[RepositoryState]


class Account(BaseModel):
    tenant: str | None = Field(description="Its id. Null for the server itself and its own keys.")
    name: str | None
    created_at: datetime | None = Field(description="Tells it from an earlier one with this id.")


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    version: str
    key_required: bool
    has_model: bool
    active_runs: int = Field(description="Those that this process runs itself.")


class Ready(BaseModel):
    ready: bool
    services: dict[str, Literal["ok", "unavailable"]]
    detail: str
