"""What a run reports as it goes. Every front shows these, and the recorder saves them."""

from collections.abc import Callable
from typing import Literal

from pydantic import BaseModel

from sleuth.judge.verdict import Verdict
from sleuth.llm.usage import Usage
from sleuth.research.approach import Specialist
from sleuth.research.replies import Analysis

Stage = Literal[
    "waiting",
    "analysis",
    "reply",
    "index",
    "opening",
    "split",
    "model",
    "program",
    "answer",
    "judge",
    "repair",
]
Intent = Literal["question", "greeting", "chitchat", "out_of_scope", "clarification"]


class Routed(BaseModel):
    """How a conversation's message was understood."""

    type: Literal["intent"] = "intent"
    intent: Intent
    needs_rag: bool
    rewritten_query: str | None = None


class BySpecialist(BaseModel):
    specialist: Specialist | None = None
    """In deep mode, whose it is. The specialists' events are interleaved."""


class Split(BaseModel):
    """The parts of a broad question, each with its specialist."""

    type: Literal["split"] = "split"
    parts: list[tuple[Specialist, str]]


class Step(BySpecialist):
    """A stage begins. After a step, any answer text streamed so far is void."""

    type: Literal["step"] = "step"
    stage: Stage
    text: str


class Progress(BaseModel):
    """How far a long step is. A total of 0 is unknown."""

    type: Literal["progress"] = "progress"
    stage: str
    done: int
    total: int


class Notice(BaseModel):
    type: Literal["notice"] = "notice"
    text: str


class Code(BySpecialist):
    """A program; or with tools, the calls, one a line."""

    type: Literal["code"] = "code"
    round: int
    code: str


class Results(BySpecialist):
    """Round 0 is the opening query."""

    type: Literal["results"] = "results"
    round: int
    text: str
    error: str | None = None


class Analysed(BySpecialist):
    type: Literal["analysis"] = "analysis"
    analysis: Analysis


class AnswerText(BaseModel):
    """More of a draft that has not been judged yet."""

    type: Literal["answer_text"] = "answer_text"
    text: str


class Judged(BaseModel):
    type: Literal["verdict"] = "verdict"
    answer: str
    verdict: Verdict


class Spent(BaseModel):
    """The total so far."""

    type: Literal["usage"] = "usage"
    usage: Usage


Ongoing = (
    Routed
    | Split
    | Step
    | Progress
    | Notice
    | Code
    | Results
    | Analysed
    | AnswerText
    | Judged
    | Spent
)
Emit = Callable[[Ongoing], None]
