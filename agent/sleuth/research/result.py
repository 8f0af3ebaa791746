"""The outcome of a question, as the Python API returns it and `ask --json` prints it."""

from typing import Any

from pydantic import BaseModel, Field

from sleuth.graph import ScopeKind
from sleuth.judge.verdict import Citation, Verdict
from sleuth.llm.usage import Usage
from sleuth.query.rows import Found, scope_fields
from sleuth.research.approach import AskBack
from sleuth.research.shortlist import Shortlist


class ContextScope(BaseModel):
    id: str
    name: str
    qualified_name: str
    kind: ScopeKind
    file: str
    start_line: int
    end_line: int
    language: str
    signature: str
    docstring: str
    decorators: list[str]
    base_names: list[str]
    is_test: bool
    score: float

    @classmethod
    def of(cls, found: Found) -> "ContextScope":
        return cls.model_validate(scope_fields(found.scope, found.score))


class Result(BaseModel):
    version: int = 1
    run_id: str = ""
    question: str
    model: str | None = None
    answer: str | None = None
    """Markdown, with what failed the judge marked. None if no model wrote one."""
    ask: AskBack | None = None
    """The model's question to the user. The run waits for a reply, and has no answer yet."""
    partial: bool = False
    """Research ended at a limit or a fault, and not because the model was done."""
    citations: list[Citation] = []
    verdict: Verdict | None = None
    context: list[ContextScope] = []
    evidence: str | None = None
    """The results of the opening query and of any round, where there is no answer."""
    shortlist: Shortlist | None = Field(default=None, exclude=True)
    """With no model, the evidence as a person is shown it."""
    iterations: int = 0
    usage: Usage = Usage()
    sandbox: str | None = None
    """The one that served the question; None if none was needed."""
    regime: str | None = None
    revision: str | None = None
    """The commit that was read in place of the working tree, if one was asked for."""
    notes: list[str] = []
    """What was skipped, cut, guessed or left unchecked."""
    programs: list[str] = Field(default=[], exclude=True)
    """Those that ran without an error."""
    lesson_question: str | None = Field(default=None, exclude=True)
    """The question as it stands alone, if its programs may be kept as an example."""
    checkpoint: dict[str, Any] | None = Field(default=None, exclude=True)
    """What a reply to `ask` goes on from. It is saved with the run, and sent to no client."""
