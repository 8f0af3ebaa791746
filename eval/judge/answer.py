"""Answers questions, and keeps what the judge made of each answer and what it cost.

    python eval/judge/answer.py QUESTIONS.jsonl OUT.jsonl [--model …] [--judge-model …]

A question has `question` and `repository`. `measure.py` reads the output.
"""

import argparse
import asyncio
import json
from collections.abc import AsyncGenerator
from contextlib import aclosing
from pathlib import Path

from sleuth.errors import SleuthError
from sleuth.llm.protocol import Model, Reply, Request, Retrying
from sleuth.research.events import Judged, Ongoing
from sleuth.research.question import Question
from sleuth.runs.execute import run_question
from sleuth.runs.services import Services
from sleuth.settings import Settings, load_settings
from sleuth.workspace.workspace import Workspace


class Counted:
    """A judge that adds up its uncached tokens, and keeps the first transcript that it is sent."""

    def __init__(self, model: Model) -> None:
        self.name, self.context_tokens, self.close = model.name, model.context_tokens, model.close
        self.spent = 0
        self.transcript: list[str] = []
        self._model = model

    async def stream(self, request: Request) -> AsyncGenerator[str | Retrying | Reply, None]:
        if (research := request.messages[:-2]) and not self.transcript:
            self.transcript = [request.system, *(message.content for message in research)]
        async with aclosing(self._model.stream(request)) as stream:
            async for item in stream:
                self.spent += item.usage.spent if isinstance(item, Reply) else 0
                yield item


async def answer(asked: dict[str, str], services: Services) -> dict[str, object]:
    models = await services.models()
    if models is None:
        raise SystemExit("No model is set.")
    judge = Counted(models[1])
    events: list[Ongoing] = []
    result = await run_question(
        Question(message=asked["question"]),
        Workspace(asked["repository"], services.settings),
        services.with_models((models[0], judge)),
        events.append,
    )
    return {
        "repository": asked["repository"],
        **result.model_dump(mode="json", exclude={"context"}),
        "drafts": [event.model_dump(mode="json") for event in events if isinstance(event, Judged)],
        "tokens": result.usage.spent,
        "judge_tokens": judge.spent,
        "transcript": judge.transcript,
    }


async def answer_all(questions: Path, out: Path, settings: Settings, at_once: int) -> None:
    slots = asyncio.Semaphore(at_once)

    async def keep(line: str) -> None:
        try:
            async with slots:
                row = await answer(json.loads(line), services)
        except SleuthError as error:
            print(f"No answer to {line[:80]}: {error}")
            return
        with out.open("a", encoding="utf-8") as file:
            print(json.dumps(row), file=file)

    async with aclosing(Services(settings)) as services:
        await asyncio.gather(*map(keep, questions.read_text(encoding="utf-8").splitlines()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--judge-model")
    parser.add_argument("--at-once", type=int, default=4)
    args = parser.parse_args()
    settings = load_settings(model=args.model, judge_model=args.judge_model)
    asyncio.run(answer_all(args.questions, args.out, settings, args.at_once))


if __name__ == "__main__":
    main()
