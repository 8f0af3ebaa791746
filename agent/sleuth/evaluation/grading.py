"""A grader model's view of an answer and of its context. It is apart from the judge."""

from typing import TypeVar

from pydantic import BaseModel, ValidationError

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


class Grader:
    """Serves one question. A reply that cannot be read gives no grade, never a wrong answer."""

    def __init__(self, model: Model, question: str) -> None:
        self._model = model
        self._question = question
        self.usage = Usage()

    async def correctness(self, reference: str, answer: str) -> Grade | None:
        return await self._ask(Grade, "grade_answer", reference=reference, answer=answer)

    async def choice(self, reference: str | None, ask: AskBack) -> str:
        """Play the user. Only a number passes, so that the reference cannot leak."""
        values = {"reference": reference, "ask": str(ask)}
        chosen = await self._ask(_Choice, "grade_choice", **values) if reference else None
        is_option = chosen and 1 <= chosen.option <= len(ask.options)
        return str(chosen.option) if chosen and is_option else "Cover each."

    async def relevance(self, scopes: list[ContextScope], sources: list[str]) -> float | None:
        texts = [clip(source, _SCOPE_CHARS) for source in sources]
        graded = await self._ask(_Relevant, "grade_context", scopes=zip(scopes, texts, strict=True))
        if graded is None:
            return None
        return len(set(graded.relevant) & set(range(1, len(scopes) + 1))) / len(scopes)

    async def _ask(self, shape: type[M], prompt: str, **values: object) -> M | None:
        content = render_prompt(prompt, question=self._question, data=as_data, **values)
        request = Request(render_prompt("grader"), (Message("user", content),), 300, cache=False)
        reply = await whole_reply(self._model, request)
        self.usage += reply.usage
        try:
            return shape.model_validate(read_json(reply.text))
        except ValidationError:
            return None
