"""One call to the judging model: the request, and the reading of its reply."""

from typing import Literal

from pydantic import BaseModel, ValidationError, field_validator

from sleuth.judge.batches import Batch
from sleuth.llm.protocol import Message, Request
from sleuth.llm.text import as_data, read_json
from sleuth.resources import render_prompt

_TOKENS_A_CLAIM = 70


class Ruling(BaseModel):
    id: int
    status: Literal["supported", "unsupported", "contradicted", "no_fact"]
    reason: str = ""

    @field_validator("status", mode="before")
    @classmethod
    def _doubt_is_unsupported(cls, status: object) -> object:
        word = status.strip().lower().replace(" ", "_") if isinstance(status, str) else status
        return "unsupported" if word in ("unsure", "uncertain", "unclear", "partial") else word

    @field_validator("reason", mode="before")
    @classmethod
    def _as_text(cls, reason: object) -> str:
        return str(reason or "")[:400]


def request_for(batch: Batch, question: str) -> Request:
    content = render_prompt(
        "judge_claims", question=question, sources=batch.sources, checks=batch.checks, data=as_data
    )
    room = 100 + _TOKENS_A_CLAIM * len(batch.checks)
    return Request(render_prompt("judge"), (Message("user", content),), room, cache=False)


def read_rulings(reply: str) -> dict[int, Ruling]:
    """By the claim's number. What cannot be mended or validated is left out."""
    rulings: dict[int, Ruling] = {}
    pending: list[object] = [read_json(reply)]
    while pending:
        item = pending.pop()
        if isinstance(item, list):
            pending += item
        elif isinstance(item, dict) and "claims" in item:
            pending.append(item["claims"])
        else:
            try:
                ruling = Ruling.model_validate(item)
            except ValidationError:
                continue
            if ruling.id not in rulings or rulings[ruling.id].status == "supported":
                rulings[ruling.id] = ruling
    return rulings
