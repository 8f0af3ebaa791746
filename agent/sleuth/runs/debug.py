"""The `debug` record of a turn: how it was understood, and each stage's time and tokens."""

import time

from sleuth.chat.memory import Memory
from sleuth.chat.records import Debug, Generation, Retrieval, StageCost, TurnResult
from sleuth.chat.routing import Route
from sleuth.llm.usage import Usage
from sleuth.research.events import AnswerText, Ongoing, Spent, Step
from sleuth.research.opening import Focus


class Stopwatch:
    """Reads the stages off a run's events."""

    def __init__(self) -> None:
        self.usage = Usage()
        """The run's total so far."""
        self._stages: list[StageCost] = []
        self._first_token: float | None = None
        self._began = time.monotonic()
        self._stage_began = 0.0

    def see(self, event: Ongoing) -> None:
        now = self._lap()
        if isinstance(event, Step):
            self._stage_began = now
            self._stages.append(StageCost(stage=event.stage, seconds=0, usage=Usage()))
        elif isinstance(event, AnswerText) and self._first_token is None:
            self._first_token = now
        elif isinstance(event, Spent):
            self._stages[-1].usage += event.usage - self.usage
            self.usage = event.usage

    def debug(self, result: TurnResult, route: Route, focus: Focus, memory: Memory) -> Debug:
        retrieval = Retrieval(
            mode=focus.mode,
            alpha=focus.alpha,
            regime=result.regime,
            scopes=len(result.context),
            programs=result.iterations,
        )
        writing = (cost for cost in self._stages if cost.stage in ("model", "answer", "reply"))
        generation = Generation(
            model=result.model or "",
            usage=sum((cost.usage for cost in writing), Usage()),
            first_token_seconds=self._first_token,
        )
        return Debug(
            intent=route.intent,
            confidence=route.confidence,
            reasoning=route.reasoning,
            rewrites=route.rewrites,
            history_messages=len(memory.window) if result.model else 0,
            memory_strategy=memory.config.memory_strategy,
            has_summary=bool(memory.transcript.summary),
            retrieval=retrieval if result.needs_rag else None,
            generation=generation if result.model else None,
            seconds=self._lap(),
            stages=self._stages,
        )

    def _lap(self) -> float:
        """Bring the last stage's time up to now, and give the seconds in all."""
        now = round(time.monotonic() - self._began, 4)
        if self._stages:
            self._stages[-1].seconds = round(now - self._stage_began, 4)
        return now
