"""What a conversation's turn gives, and the messages that it leaves."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from sleuth.judge.verdict import Citation, Verdict
from sleuth.llm.usage import Usage
from sleuth.query import plans
from sleuth.research.approach import AskBack
from sleuth.research.events import Intent
from sleuth.research.result import Result
from sleuth.research.shortlist import Shortlist
from sleuth.state.runs import Mark


class StageCost(BaseModel):
    stage: str
    seconds: float
    usage: Usage


class Retrieval(BaseModel):
    mode: plans.SearchMode
    alpha: float | None
    regime: str | None
    scopes: int
    programs: int


class Generation(BaseModel):
    """The calls that researched and wrote, without the analyzer's and the judge's."""

    model: str
    usage: Usage
    first_token_seconds: float | None
    """From the start of the turn to the first text of its answer."""


class Debug(BaseModel):
    intent: Intent
    confidence: float | None
    """None if no model classified the message."""
    reasoning: str
    rewrites: list[str]
    history_messages: int
    memory_strategy: str
    has_summary: bool
    retrieval: Retrieval | None
    generation: Generation | None
    stages: list[StageCost]
    seconds: float


class TurnResult(Result):
    conversation_id: str
    sources: list[Citation]
    """The citations; with no answer, the evidence."""
    intent: Intent = "question"
    needs_rag: bool = True
    """Whether the index was searched."""
    rewritten_query: str | None = None
    """None if the message was searched as it stood."""
    commit: str | None = None
    """The one that was checked out, or that of `revision`. None if no git checkout was read."""
    shortlist: Shortlist | None = Field(default=None, exclude_if=lambda found: found is None)
    """Unlike that of a lone question it is saved and sent, for the web page to show."""
    debug: Debug | None = None
    reply_to: str | None = None
    reply: str | None = None
    """With `reply_to`: the chosen option or the user's words. `question` is then the first one."""


class ChatMessage(BaseModel):
    role: Literal["user", "assistant"]
    content: str
    intent: Intent
    sources: list[Citation] = []
    timestamp: datetime
    run_id: str
    verdict: Verdict | None = None
    needs_rag: bool = True
    rewritten_query: str | None = None
    ask: AskBack | None = None
    reply_to: str | None = None
    waiting: bool = False
    """Its `ask` can still be replied to. This and `mark` are read from the run."""
    mark: Mark | None = None


class History(BaseModel):
    conversation_id: str | None = None
    """None if the client has no conversation yet."""
    messages: list[ChatMessage] = []
    total_messages: int = 0
    has_summary: bool = False
