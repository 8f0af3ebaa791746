"""A grader model's view of an answer and of its context. It is apart from the judge."""

from collections.abc import Sequence
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from sleuth.evaluation.rubrics import GradedPoint, Point, read_rubric
from sleuth.llm.protocol import Message, Model, Request
from sleuth.llm.text import as_data, read_json, whole_reply
from sleuth.llm.usage import Usage
from sleuth.query.clipping import clip
from sleuth.research.approach import AskBack
from sleuth.research.result import ContextScope
from sleuth.resources import render_prompt

M = TypeVar("M", bound=BaseModel)
_SCOPE_CHARS = 900


class Grade(BaseModel):
    correct: bool
    reason: str = ""


class _Relevant(BaseModel):
    relevant: list[int]


class _Choice(BaseModel):
    option: int


class _Points(BaseModel):
    points: list[str]


class _Finding(BaseModel):
    id: int
    present: bool
    reason: str = ""


class _Findings(BaseModel):
    points: list[_Finding]


class Grader:
    """Serves one question. A reply that cannot be read gives no grade, never a wrong answer."""

    def __init__(self, model: Model, question: str) -> None:
        self._model = model
        self._question = question
        self.usage = Usage()

    async def correctness(self, reference: str, answer: str) -> Grade | None:
        return await self._ask(Grade, "grade_answer", reference=reference, answer=answer)

    async def rubric_from(self, reference: str) -> tuple[Point, ...]:
        """Empty if the reply cannot be read."""
        written = await self._ask(_Points, "grade_points", 1_000, reference=reference)
        try:
            return read_rubric(written and written.points)
        except ValueError:
            return ()

    async def points(self, rubric: Sequence[Point], answer: str) -> list[GradedPoint] | None:
        """None unless the reply settles every point exactly once."""
        room = 200 + 100 * len(rubric)
        reply = await self._ask(_Findings, "grade_rubric", room, points=rubric, answer=answer)
        findings = sorted(reply.points if reply else [], key=lambda finding: finding.id)
        if [finding.id for finding in findings] != list(range(1, len(rubric) + 1)):
            return None
        return [
            GradedPoint(**dict(point), present=finding.present, reason=finding.reason)
            for point, finding in zip(rubric, findings, strict=True)
        ]

    async def choice(self, reference: str | None, ask: AskBack) -> str:
        """Play the user. Only a number passes, so that the reference cannot leak."""
        chosen = None
        if reference:
            chosen = await self._ask(_Choice, "grade_choice", reference=reference, ask=str(ask))
        is_option = chosen and 1 <= chosen.option <= len(ask.options)
        return str(chosen.option) if chosen and is_option else "Cover each."

    async def relevance(self, scopes: list[ContextScope], sources: list[str]) -> float | None:
        texts = [clip(source, _SCOPE_CHARS) for source in sources]
        graded = await self._ask(_Relevant, "grade_context", scopes=zip(scopes, texts, strict=True))
        if graded is None:
            return None
        return len(set(graded.relevant) & set(range(1, len(scopes) + 1))) / len(scopes)

    async def _ask(
        self, shape: type[M], prompt: str, room: int = 300, **values: object
    ) -> M | None:
        content = render_prompt(prompt, question=self._question, data=as_data, **values)
        request = Request(render_prompt("grader"), (Message("user", content),), room, cache=False)
        reply = await whole_reply(self._model, request)
        self.usage += reply.usage
        try:
            return shape.model_validate(read_json(reply.text))
        except ValidationError:
            return None
