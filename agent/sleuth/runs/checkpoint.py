"""Where a run stood when the model asked back. A reply goes on from it, in any process."""

from dataclasses import replace
from typing import Literal

from pydantic import BaseModel, JsonValue

from sleuth.llm.protocol import Message
from sleuth.query.attachments import Attachment
from sleuth.query.plans import SearchMode
from sleuth.research.approach import Approach, Resumed
from sleuth.research.background import Background, Shown
from sleuth.research.opening import Focus
from sleuth.research.result import Result


class Checkpoint(BaseModel):
    version: Literal[1] = 1
    question: str
    approach: Approach
    messages: list[Message]
    shown: Shown
    language: str | None = None
    rewrites: list[str] = []
    """For the judge, which cannot tell what a follow-up means by itself."""
    mode: SearchMode = "hybrid"
    alpha: float | None = None
    filters: dict[str, JsonValue] = {}
    attachments: list[Attachment] = []
    folder: str = ""


def checkpoint_of(
    question: str, background: Background, messages: list[Message], shown: Shown
) -> Checkpoint:
    focus = background.focus
    return Checkpoint(
        question=question,
        approach=background.approach,
        language=background.language,
        rewrites=list(focus.rewrites[:1]),
        mode=focus.mode,
        alpha=focus.alpha,
        filters=dict(focus.filters),
        attachments=list(focus.attachments),
        folder=focus.folder,
        messages=messages,
        shown=shown,
    )


def continuation(asked: Result, reply: str) -> tuple[str, Background]:
    assert asked.ask, "only a run that asked back goes on"
    saved = Checkpoint.model_validate(asked.checkpoint)
    focus = Focus(saved.rewrites, saved.mode, saved.alpha, saved.filters)
    return saved.question, Background(
        replace(focus, attachments=saved.attachments, folder=saved.folder),
        shown=saved.shown,
        spent=asked.usage,
        approach=saved.approach,
        language=saved.language,
        resumed=Resumed(tuple(saved.messages), asked.iterations, asked.ask.chosen(reply)),
    )
