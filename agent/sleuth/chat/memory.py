"""A conversation's history: what a turn remembers of it, adds to it, and what a client reads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Self

from sleuth.chat.agents import Config
from sleuth.chat.calls import Calls
from sleuth.chat.records import ChatMessage, History, TurnResult
from sleuth.judge.verdict import Citation
from sleuth.llm.protocol import Message
from sleuth.llm.secrets import redact, redacted_json
from sleuth.query.clipping import clip
from sleuth.research.background import Shown, Transcript
from sleuth.state.conversations import Carried, Conversations
from sleuth.state.runs import Runs

MAX_SUMMARY_CHARS = 3_000
SUMMARISED_AT_ONCE = 40
TITLE_CHARS = 100


@dataclass(slots=True)
class Memory:
    config: Config
    window: list[ChatMessage]
    unsummarised: list[ChatMessage]
    """Those that have left the window, and are not in the summary yet."""
    carried: Carried
    total_messages: int
    """Of the whole conversation, remembered or not."""

    @classmethod
    def read(cls, store: Conversations, conversation_id: str, config: Config) -> Self:
        size, summarises = config.max_history_messages, config.memory_strategy == "summary"
        total, rows, carried = store.read(conversation_id, size, unsummarised=summarises)
        messages = [ChatMessage.model_validate(row) for row in rows]
        edge = max(0, len(messages) - size)
        return cls(config, messages[edge:], messages[:edge], carried, total)

    @property
    def transcript(self) -> Transcript:
        uses_summary = self.config.memory_strategy == "summary"
        return Transcript(_said(self.window), self.carried.summary if uses_summary else "")

    @property
    def shown(self) -> Shown:
        """A model that is told nothing of earlier turns has not seen their evidence."""
        return Shown.model_validate(self.carried.evidence if self.transcript else {})

    @property
    def last_sources(self) -> list[Citation]:
        return next((message.sources for message in self.window[::-1] if message.sources), [])

    def keep(self, shown: Shown) -> None:
        self.carried = replace(self.carried, evidence=shown.model_dump(mode="json"))

    async def summarise(self, calls: Calls, chars: int) -> None:
        if older := self.unsummarised[:SUMMARISED_AT_ONCE]:
            summary = await calls.summary(Transcript(_said(older), self.carried.summary), chars)
            self.carried = replace(
                self.carried,
                summary=clip(summary, MAX_SUMMARY_CHARS),
                summarised=self.carried.summarised + len(older),
            )

    def add_turn(self, store: Conversations, result: TurnResult, began: datetime) -> None:
        """Save the turn's two messages, and what the next turn needs. This blocks."""
        asked = ChatMessage(
            role="user",
            content=result.reply or result.question,
            intent=result.intent,
            timestamp=began,
            run_id=result.run_id,
            needs_rag=result.needs_rag,
            rewritten_query=result.rewritten_query,
            reply_to=result.reply_to,
        )
        said = str(result.ask) if result.ask else result.answer
        answer = {
            "role": "assistant",
            "content": said or " ".join(["There is no answer.", *result.notes]),
            "ask": result.ask,
            "sources": result.sources,
            "verdict": result.verdict,
            "timestamp": datetime.now(UTC),
        }
        messages = [redacted_json(asked), redacted_json(asked.model_copy(update=answer))]
        carried = replace(self.carried, summary=redact(self.carried.summary))
        store.append(result.conversation_id, messages, carried, title_of(result.question))


def title_of(question: str) -> str:
    return " ".join(redact(question).split())[:TITLE_CHARS]


def read_history(store: Conversations, runs: Runs, conversation_id: str) -> History:
    """Every message. Marks and replies come later, so they are read from the runs."""
    total, rows, carried = store.read(conversation_id)
    messages = [ChatMessage.model_validate(row) for row in rows]
    answers = [message for message in messages if message.role == "assistant"]
    standings = runs.standings(message.run_id for message in answers)
    for message in answers:
        status, message.mark = standings.get(message.run_id, ("deleted", None))
        message.waiting = status == "waiting"
    return History(
        conversation_id=conversation_id,
        messages=messages,
        total_messages=total,
        has_summary=bool(carried.summary),
    )


def _said(messages: Sequence[ChatMessage]) -> list[Message]:
    return [Message(message.role, message.content) for message in messages]
