"""What a job's row asks for, and how one is placed. None of it needs Redis."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, TypeAdapter, model_validator

from sleuth.errors import SleuthError
from sleuth.evaluation.arms import WITHOUT_MODEL
from sleuth.research.question import MessageText, Question
from sleuth.runs.events import Started
from sleuth.runs.execute import new_run_id
from sleuth.sources import Registered
from sleuth.state.jobs import Job, Jobs

MAX_QUESTIONS = 1_000
OUTPUTS = {
    "summary.json": "application/json",
    "results.jsonl": "application/jsonl",
    "results.csv": "text/csv; charset=utf-8",
    "report.html": "text/html; charset=utf-8",
}
"""The files that an evaluation leaves, with their media types."""
_Name = Annotated[str, Field(min_length=1, max_length=1_024)]


class _Payload(BaseModel):
    version: Literal[1] = 1
    repository: Registered


class TurnPayload(_Payload):
    kind: Literal["turn"] = "turn"
    question: str
    request: Question
    rev: str | None = None
    others: list[Registered] = []


class IndexPayload(_Payload):
    kind: Literal["index"] = "index"


class BatchQuestion(BaseModel):
    """It cannot name a repository: that would be a path on the worker."""

    model_config = ConfigDict(extra="forbid")

    question: MessageText
    answer: str | None = Field(default=None, description="The reference.")
    files: list[_Name] = Field(default=[], description="Gold files, as `path` or `path:3-9`.")
    symbols: list[_Name] = []


class Batch(BaseModel):
    model_config = ConfigDict(extra="forbid")

    questions: list[BatchQuestion] = Field(min_length=1, max_length=MAX_QUESTIONS)
    arms: list[Literal["loop", "search", "closed", "deep", "tools", "asks", "learned"]] = Field(
        default=["loop"], min_length=1
    )
    use_model: bool = Field(default=True, description="False measures retrieval alone.")
    learn: bool = False
    k: int = Field(default=10, ge=1, le=200)
    max_total_tokens: int | None = Field(default=None, ge=0)

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        if not self.use_model and set(self.arms) - WITHOUT_MODEL:
            raise ValueError("Only the arms loop and search work without `use_model`")
        return self


class EvaluationPayload(_Payload):
    kind: Literal["evaluation"] = "evaluation"
    batch: Batch


class Finished(BaseModel):
    """The final event of an indexing or an evaluation."""

    type: Literal["done"] = "done"
    result: dict[str, JsonValue]


Payload = TurnPayload | IndexPayload | EvaluationPayload
_PAYLOAD: TypeAdapter[Payload] = TypeAdapter(Annotated[Payload, Field(discriminator="kind")])


def payload_of(job: Job) -> Payload:
    try:
        return _PAYLOAD.validate_python(job.payload)
    except ValueError:
        raise SleuthError("Another version of Sleuth placed this job. Upgrade all.") from None


def started_of(job: Job) -> Started:
    """Unlike `payload_of`, it is quick and cannot fail."""
    return Started(
        run_id=job.id,
        repo=job.payload["repository"]["name"],
        conversation_id=job.lane if job.kind == "turn" else None,
        query=job.payload.get("question", ""),
    )


def label_of(job: Job) -> str:
    return Registered(**job.payload["repository"]).label


def index_lane(repository: Registered) -> str:
    return f"index {repository.stored}"


def place(jobs: Jobs, payload: Payload, waits_for: int | None = None) -> Job:
    """An indexing that has not begun stands for a new one: it will see the same edits."""
    job_id = new_run_id()
    match payload:
        case TurnPayload():
            job_id = payload.request.run_id or job_id
            lane = payload.request.conversation_id or ""
        case EvaluationPayload():
            lane = "evaluations"
        case IndexPayload():
            lane = index_lane(payload.repository)
            last = jobs.latest(lane)
            if last and last.status == "queued" and last.payload == payload.model_dump():
                return last
    return jobs.add(job_id, payload.kind, lane, payload.model_dump(), waits_for)
