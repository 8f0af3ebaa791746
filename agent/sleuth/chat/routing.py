"""Decides whether a message needs research, and makes a follow-up stand alone for the search.

Whatever is not clearly something else is a question.
"""

import asyncio
import re
from collections.abc import Awaitable
from typing import TypeVar

from pydantic import AliasChoices, BaseModel, Field, ValidationError, field_validator

from sleuth.chat.agents import Config
from sleuth.chat.calls import CallFailed, Calls
from sleuth.chat.memory import Memory
from sleuth.research.events import Emit, Intent, Notice

T = TypeVar("T")

MIN_CONFIDENCE = 0.7
MAX_REWRITE_CHARS = 1_000


class Route(BaseModel):
    intent: Intent = "question"
    needs_rag: bool = True
    confidence: float | None = None
    reasoning: str
    rewrites: list[str] = []
    """They differ from each other, and the closest to the user's words is first."""
    rewritten_query: str | None = None
    """The first of them, unless it only repeats the message."""

    @property
    def searches(self) -> list[str]:
        """One rewrite that changes no word would only lose the user's own quoting and case."""
        return self.rewrites if self.rewritten_query or len(self.rewrites) > 1 else []


class _Said(BaseModel):
    intent: Intent
    needs_rag: bool = True
    confidence: float = Field(ge=0, le=1)
    reasoning: str = Field("", validation_alias=AliasChoices("note", "reasoning"))

    @field_validator("intent", mode="before")
    @classmethod
    def _as_word(cls, intent: object) -> str:
        return str(intent).strip().lower().replace(" ", "_").replace("-", "_")

    @field_validator("reasoning", mode="before")
    @classmethod
    def _as_text(cls, reasoning: object) -> str:
        return str(reasoning or "")[:400]


async def route_message(
    message: str, calls: Calls, memory: Memory, history_chars: int, emit: Emit
) -> Route:
    """Classify, rewrite and bring the summary up to date, all at once. Any of them may fail."""

    async def tried(call: Awaitable[T], consequence: str) -> T | None:
        try:
            return await call
        except CallFailed as error:
            emit(Notice(text=f"{consequence} {error}"))
            return None

    route, rewrites, _ = await asyncio.gather(
        tried(_classify(calls, memory.config), "Taken as a question."),
        tried(_rewrite(calls, memory.config), "Searched as it was written."),
        tried(memory.summarise(calls, history_chars), "The summary was not brought up to date."),
    )
    route = route or Route(reasoning="The analyzer failed.")
    if rewrites and route.needs_rag:
        route.rewrites = rewrites
        route.rewritten_query = rewrites[0] if _words(rewrites[0]) != _words(message) else None
    return route


async def _classify(calls: Calls, config: Config) -> Route:
    if config.always_retrieve:
        return Route(reasoning="always_retrieve is on.")
    if calls.has_attachments:
        return Route(reasoning="A message with an attachment is a question.")
    if config.detect_intents == ["question"]:
        return Route(reasoning="No other intent is active.")
    try:
        said = _Said.model_validate(await calls.json("analyzer"))
    except ValidationError:
        raise CallFailed("The model's reply was unreadable.") from None
    if doubt := _doubt(said, config, calls.has_history):
        reasoning = f"Taken as a question, not {said.intent}: {doubt}. {said.reasoning}"
        return Route(confidence=said.confidence, reasoning=reasoning.strip())
    # A question is never answered from the model's memory, whatever the analyzer thinks.
    needs_rag = said.intent == "question" or (said.intent == "clarification" and said.needs_rag)
    return Route.model_validate(said.model_dump() | {"needs_rag": needs_rag})


def _doubt(said: _Said, config: Config, has_history: bool) -> str | None:
    if said.intent not in config.detect_intents:
        return "that intent is not active"
    if said.intent != "question" and said.confidence < MIN_CONFIDENCE:
        return "the analyzer was in doubt"
    if said.intent == "clarification" and not has_history:
        return "there is no history to clarify"
    return None


async def _rewrite(calls: Calls, config: Config) -> list[str]:
    wanted = config.query_rewriting.num_rewrites if config.query_rewriting.enabled else 0
    if wanted == 0 or (wanted == 1 and not calls.has_history):  # a first message stands alone
        return []
    said = await calls.json("rewriting")
    said = said.get("rewrites") if isinstance(said, dict) else said
    rewrites: dict[tuple[str, ...], str] = {}
    for item in said if isinstance(said, list) else [said]:
        if isinstance(item, str) and (key := _words(item)):
            rewrites.setdefault(key, " ".join(item.replace("\0", "").split())[:MAX_REWRITE_CHARS])
    if not rewrites:
        raise CallFailed("The model's reply was unreadable.")
    return list(rewrites.values())[:wanted]


def _words(text: str) -> tuple[str, ...]:
    """Texts with the same words give the same search."""
    return tuple(re.findall(r"\w+", text.casefold()))
